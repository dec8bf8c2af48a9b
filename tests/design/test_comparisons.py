import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import shuffle_table, simulate_noise

import omics_lib as ol

X, _ = simulate_noise(50, [12])
SHEET = pd.DataFrame(
    {
        "cell line": list("AABBCCDDEEFF"),
        "geno type": ["wild-type"] * 6 + ["a:b"] * 6,
        "treated": ["0", "1"] * 6,
        "dose (mg)": [0, 1, 2, 5] * 3,
        "pair": [1, 1, 2, 2, 3, 3] * 2,
        "class": ["low", "vehicle", "high"] * 4,
        "week": [1, 2, 3] * 4,
        "weight": [20, np.nan] + [22] * 10,
    },
    X.columns,
)


def estimate_effect(formula, contrast):
    (design,) = ol.comparisons(SHEET, formula, contrasts=contrast).values()
    return ol.differential(X, design).table["effect"]


def compute_cell_mean(genotype, treated):
    return X.loc[:, (SHEET["geno type"] == genotype) & (SHEET["treated"] == treated)].mean(axis=1)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("~ class", {}, ["high against vehicle", "low against vehicle"]),
        ("~ 0 + class", {"reference": "LOW"}, ["high against low", "vehicle against low"]),
        ("class", {"contrasts": ["high", "high - low"]}, ["high against vehicle", "high against low"]),
        ("~ class", {"contrasts": "low + high vs vehicle"}, ["low and high against vehicle"]),
        ("~ class", {"contrasts": "(low + high) / 2 - vehicle"}, ["high and low against vehicle"]),
        ("~ class", {"contrasts": "(high - low) - (low - vehicle)"}, ["the contrast high + vehicle − 2 × low"]),
        ("~ treated + (1 | pair)", {}, ["treated 1 against treated 0, with pair as a random effect"]),
        ("~ cell line + geno type", {}, ["a:b against wild-type, with cell line as a random effect"]),
        ("~ geno type", {"contrasts": "wild-type"}, ["wild-type against a:b"]),
        ("~ cell line + treated", {}, ["treated 1 against treated 0, allowing for cell line"]),
        ("~ log2(dose (mg) + 1)", {}, ["the change for each unit of log2(dose (mg) + 1)"]),
        ("~ C(week)", {"contrasts": "3 vs 2"}, ["week 3 against week 2"]),
        (
            "~ cell line + `geno type` * treated",
            {},
            [
                "whether the change from treated 0 to treated 1 is greater in a:b than in wild-type, "
                "allowing for cell line",
                "treated 1 against treated 0, averaged over geno type, allowing for cell line",
                "a:b against wild-type, averaged over treated, with cell line as a random effect",
            ],
        ),
        (
            "~ geno type + geno type:pair + geno type:treated",
            {"contrasts": "treated in a:b"},
            ["treated 1 against treated 0, in a:b, allowing for pair"],
        ),
    ],
)
def test_comparisons_describes_each_design(formula, options, words):
    assert [design.words for design in ol.comparisons(SHEET, formula, **options).values()] == words


def test_effects_equal_differences_of_cell_means():
    formula = "~ geno type * treated"
    in_mutant, in_wild = (
        compute_cell_mean(genotype, "1") - compute_cell_mean(genotype, "0") for genotype in ("a:b", "wild-type")
    )
    assert_allclose(estimate_effect(formula, "geno type:treated"), in_mutant - in_wild)
    assert_allclose(estimate_effect(formula, "1 vs 0 in a:b"), in_mutant)
    assert_allclose(estimate_effect(formula, "0 vs 1"), -(in_mutant + in_wild) / 2)
    assert_allclose(estimate_effect("~ dose (mg)", "dose (mg)"), np.polyfit(SHEET["dose (mg)"], X.T, 1)[0])


def test_comparisons_without_formula_matches_differential():
    options = {"blocks": SHEET["geno type"], "covariates": SHEET[["dose (mg)"]]}
    design = ol.comparisons(SHEET, groups=SHEET["class"], **options)["low vs vehicle"]
    expected = ol.differential(X, SHEET["class"], reference="vehicle", contrast="low", **options).table
    pd.testing.assert_frame_equal(ol.differential(shuffle_table(X), design).table.loc[X.index], expected)


def test_design_names_its_columns():
    design, _ = ol.comparisons(SHEET, "~ treated + log(week)", blocks=SHEET["geno type"]).values()
    assert (design.changed, set(design.columns)) == (("log(week)",), {"geno type", "treated", "week"})
    assert design.among(X.columns[2:]).sheet.index.equals(X.columns[2:])


@pytest.mark.parametrize("form", ["~ {}", "~ treated + I({})", "~ C({})", "~ {{{}}}", "~ `{}`", "~ log({})"])
def test_formula_never_runs_code(form, tmp_path):
    code = f"open('{tmp_path / 'ran'}', 'w')"
    for options in ({"formula": form.format(code)}, {"formula": "~ treated", "contrasts": form.format(code)[2:]}):
        with pytest.raises(ol.InputError):
            ol.comparisons(SHEET, **options)
    assert not (tmp_path / "ran").exists()


def test_column_named_like_code_is_only_a_name():
    assert list(ol.comparisons(SHEET.rename(columns={"week": "exit(1/0)"}), "~ exit(1/0)")) == ["exit(1/0)"]


@pytest.mark.parametrize(
    ("formula", "contrasts", "message"),
    [
        ("~ week + class", None, "'class' cannot be told apart from that of 'week'"),
        ("~ class * cell line", None, "'class' and 'cell line' cannot be told apart, since no sample has class"),
        ("~ class * C(dose (mg))", None, "12 samples are too few"),
        ("~ weight", None, "no value of 'weight': s2"),
        ("~ treatd", None, "Did you mean 'treated'?"),
        ("~ treated +", None, "cannot be read"),
        ("~ treated + (week | pair)", None, "(1 | subject)"),
        ("~ pair + treated + (1 | pair)", None, "both a fixed and a random"),
        ("~ week + week^2", None, "such as a square"),
        ("~ log(dose (mg))", None, "write log(dose (mg) + 1)"),
        ("~ week", "3 vs 1", "write C(week)"),
        ("~ class", "vehicle", "'vehicle' is the reference"),
        ("~ class", "(low + high) - vehicle", "must add up to 0"),
        ("~ class", "(low * high) - vehicle", "cannot be read"),
        ("~ class + treated", "low vs 1", "no one column has the levels low, 1"),
        ("~ pair + C(week)", "2 vs 1", "could be of pair, week"),
    ],
)
def test_comparisons_rejects_invalid_design(formula, contrasts, message):
    with pytest.raises(ol.InputError, match=re.escape(message)):
        ol.comparisons(SHEET, formula, contrasts=contrasts)


@pytest.mark.parametrize(
    ("reference", "other"),
    [
        ("uninfected", "infected"),
        ("NonInfected", "Infected"),
        ("non-treated", "drug"),
        ("Vehicle_24h", "Drug_24h"),
        ("siCtrl", "siBRCA1"),
        ("WT_control", "KO_control"),
        ("wild type", "knockout"),
        ("day2", "day10"),
    ],
)
def test_comparisons_chooses_control_as_reference(reference, other):
    sheet = pd.DataFrame({"group": [reference, other] * 3})
    assert list(ol.comparisons(sheet, "~ group")) == [f"{other} vs {reference}"]


def test_ordered_categorical_keeps_its_reference():
    stages = pd.Series(
        pd.Categorical(["young", "control"] * 6, ["young", "control"], ordered=True), X.columns, name="group"
    )
    for formula in (None, "~ group"):
        assert list(ol.comparisons(stages.to_frame(), formula)) == ["control vs young"]
    assert ol.differential(X, stages).comparison == "control − young"


def test_subjects_with_one_sample_each_drop_out_of_the_model():
    sheet = pd.DataFrame({"donor": list("abcdef"), "group": list("xxxyyy")})
    (design,) = ol.comparisons(sheet, "~ donor + group").values()
    assert (design.formula, design.freedom) == ("~ group", 4)


def test_reported_names_are_valid_contrasts():
    sheet = pd.DataFrame({"strain": ["wt", "mut"] * 6, "minute": np.repeat([0, 15, 30], 4)})
    names = [*ol.comparisons(sheet, "~ strain * C(minute)"), "mut vs wt in minute 15"]
    assert list(ol.comparisons(sheet, "~ strain * C(minute)", contrasts=names)) == names
