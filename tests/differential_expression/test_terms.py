"""F tests, comparisons side by side, batch removal and sample sizes. tests/reference/terms.R writes R's results."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import read_reference

import omics_lib as ol
from omics_lib.paths import DATA_DIRECTORY

SHEET = read_reference("designs_sheet")
SHEET = SHEET.assign(hour=SHEET["site"].map({"x": 0, "y": 1, "z": 6}), batch=SHEET["site"])


@pytest.fixture(scope="module")
def normalised():
    counts = ol.read_matrix(DATA_DIRECTORY / "geuvadis/counts.tsv.gz")[SHEET.index]
    return ol.rescale(np.log2(counts[counts.sum(axis=1) >= 50] + 1), "log")


def simulate_values(*effects):
    """Return noise with 50 genes added for each vector of sample effects."""
    values = np.random.default_rng(0).normal(8, 0.3, (1000, len(SHEET)))
    values[: 50 * len(effects)] += np.repeat(np.array(effects, dtype=float), 50, axis=0)
    return pd.DataFrame(values, columns=SHEET.index)


def assert_matches_limma(table, term):
    expected = read_reference("term_tests").query("term == @term").set_index("gene")[["f_statistic", "p_value"]]
    assert_allclose(table.loc[expected.index, expected.columns], expected, rtol=1e-6)


def test_term_tests_match_limma(normalised):
    tests = ol.run_term_tests(normalised, ol.comparisons(SHEET, "~ genotype * C(hour)"))
    assert set(tests.index.unique("term")) == {"hour", "genotype:hour"}
    for term in tests.index.unique("term"):
        assert_matches_limma(tests.loc[term], term)


def test_two_groups_have_no_term_test(normalised):
    assert ol.run_term_tests(normalised, ol.comparisons(SHEET, "~ genotype")).empty


def test_lack_of_fit_matches_limma(normalised):
    test = ol.run_lack_of_fit_test(normalised, ol.comparisons(SHEET, "~ genotype + hour"))
    assert_matches_limma(test.table, "lack of fit")


@pytest.mark.parametrize(("profile", "is_nonlinear"), [(SHEET["hour"] / 2, False), (3 * (SHEET["hour"] == 1), True)])
def test_transient_response_is_nonlinear(profile, is_nonlinear):
    test = ol.run_lack_of_fit_test(simulate_values(profile), ol.comparisons(SHEET, "~ hour"))
    assert test.is_nonlinear is is_nonlinear
    assert list(test.designs) == ["hour 1 vs hour 0", "hour 6 vs hour 0"]


@pytest.mark.parametrize(
    ("is_changed", "expected"),
    [
        (SHEET["treatment"] == "treated", []),
        (
            (SHEET["treatment"] == "treated") & (SHEET["genotype"] == "ko"),
            ["treated vs control in ko", "treated vs control in wt", "ko vs wt in control", "ko vs wt in treated"],
        ),
    ],
)
def test_simple_effects_need_an_interaction(is_changed, expected):
    designs = ol.comparisons(SHEET, "~ genotype * treatment")
    assert list(ol.select_simple_effects(simulate_values(3 * is_changed), designs)) == expected


def test_simple_effects_cover_every_pair_of_three_levels():
    x = simulate_values(3 * ((SHEET["site"] == "y") & (SHEET["genotype"] == "ko")))
    names = ol.select_simple_effects(x, ol.comparisons(SHEET, "~ genotype * site"))
    assert [name for name in names if name.endswith("in wt")] == ["y vs x in wt", "z vs x in wt", "z vs y in wt"]


def build_simple_effects():
    contrasts = ["treatment in genotype=wt", "treatment in genotype=ko"]
    return ol.comparisons(SHEET, "~ genotype * treatment", contrasts=contrasts).values()


def test_effect_comparison_matches_limma(normalised):
    expected = read_reference("effect_comparison")
    table = ol.compare_effects(normalised, *build_simple_effects())
    assert_allclose(table.loc[expected.index, expected.columns], expected, rtol=1e-6)


def test_effect_patterns_need_the_interaction():
    is_treated, is_ko = SHEET["treatment"] == "treated", SHEET["genotype"] == "ko"
    in_wt, in_ko = 3 * (is_treated & ~is_ko), 3 * (is_treated & is_ko)
    x = simulate_values(in_wt + in_ko, in_wt - in_ko, in_wt, in_ko, 0.5 * is_treated)
    table = ol.compare_effects(x, *build_simple_effects())
    most_common = table["pattern"].groupby(table.index // 50).agg(lambda patterns: patterns.mode()[0])
    assert list(most_common[:4]) == ["both", "opposite", "first only", "second only"]
    weak = table.iloc[200:250]
    in_one_list = weak[(weak["first_q_value"] < 0.05) != (weak["second_q_value"] < 0.05)]
    assert len(in_one_list) > 10
    assert (in_one_list["pattern"] == "undecided").mean() > 0.8


def test_batch_removal_matches_limma(normalised):
    expected = read_reference("remove_batch_effect")
    (design,) = ol.comparisons(SHEET, "~ batch + genotype", contrasts="genotype").values()
    difference = ol.remove_batch_effects(normalised, design).loc[expected.index] - expected
    assert_allclose(difference.std(axis=1), 0, atol=1e-7)  # limma centres the batches, and we centre the samples
    assert_allclose(ol.remove_batch_effects(normalised, design).mean(axis=1), normalised.log.mean(axis=1))


def test_subject_removal_keeps_the_effect_between_subjects():
    x = ol.rescale(simulate_values(3 * (SHEET["genotype"] == "ko")), "log")
    (design,) = ol.comparisons(SHEET, "~ animal + genotype * treatment", contrasts="genotype:treatment").values()
    means = ol.remove_batch_effects(x, design).iloc[:50].mean().groupby(SHEET["genotype"]).mean()
    assert means["ko"] - means["wt"] == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(("sd", "fold_change", "power", "size"), read_reference("power_t_test").to_numpy().tolist())
def test_sample_size_matches_power_t_test(sd, fold_change, power, size):
    pilot = pd.DataFrame(np.tile([-sd, 0, sd], (100, 2)))  # every gene has exactly this SD
    result = ol.differential(pilot, pd.Series(list("aaabbb")), method="t")
    assert ol.estimate_sample_size(result, fold_change=fold_change, power=power) == size
