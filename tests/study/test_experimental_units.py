import numpy as np
import pandas as pd
import pytest
from support import simulate_noise

import omics_lib as ol
from omics_lib.paths import DATA_DIRECTORY
from omics_lib.qc.covariates import check_samples_and_covariates, find_unmodelled_covariates


@pytest.fixture(scope="module")
def cultures():
    return ol.read_matrix(DATA_DIRECTORY / "geuvadis/counts.tsv.gz").iloc[::3, :6].add_prefix("gene ", axis=0)


@pytest.fixture(scope="module")
def lanes(cultures):
    """Three against three cell lines, each split at random into three lanes."""
    counts = np.random.default_rng(0).multinomial(cultures.to_numpy(dtype=int), [1 / 3] * 3).reshape(len(cultures), -1)
    sheet = pd.DataFrame({"group": np.repeat(["a", "b"], 9), "origin": np.repeat(range(1, 7), 3)})
    sheet = sheet.add_prefix("library", axis=0)
    return pd.DataFrame(counts, cultures.index, sheet.index), sheet


@pytest.mark.parametrize("chapter", ["your_study", "social_insects", "hybrid_fish"])
@pytest.mark.parametrize("columns", [["group", "origin"], ["group"]])
def test_lanes_are_summed(chapter, columns, lanes, cultures, load_tables):
    layer = load_tables(chapter, expression=lanes[0], samples=lanes[1][columns]).layers["expression"]
    assert np.array_equal(layer.values, cultures.sort_index())


def test_lanes_within_a_random_effect_are_summed(lanes, cultures, load_tables):
    formula = "~ group + (1 | donor)"
    study = load_tables(
        "your_study", expression=lanes[0], samples=lanes[1].rename(columns={"origin": "donor"}), formula=formula
    )
    layer = study.layers["expression"]
    assert np.array_equal(layer.values, cultures.sort_index())
    (design,) = ol.comparisons(layer.sheet, formula, covariates=layer.covariates).values()
    expected = ol.differential(study.rescale(), layer.sheet["group"]).table
    assert np.allclose(ol.differential(study.rescale(), design).table, expected)
    assert ol.assess_evidence(study.rescale(), design).permutation_test.relabellings.smallest_p == 0.1


def test_nested_column_is_the_unit_of_log_values(lanes, load_tables):
    study = load_tables(expression=ol.log_cpm(lanes[0]), samples=lanes[1])
    assert study.layers["expression"].values.shape[1] == 6


def test_empty_subject_column_keeps_lanes_and_their_list_is_unsupported(lanes, load_tables):
    study = load_tables(expression=lanes[0], samples=lanes[1], subject_column="")
    evidence = ol.assess_evidence(study.rescale(), study.layers["expression"].groups, permutations=20)
    assert evidence.permutation_test.found > 100
    assert (evidence.verdict, evidence.reason) == ("unsupported", ol.EvidenceReason.PSEUDOREPLICATION)


def test_one_culture_in_each_group_is_unsupported(lanes):
    x, sheet = lanes[0].iloc[:, 6:12], lanes[1].iloc[6:12]
    assert ol.assess_evidence(ol.rescale(x, "counts"), sheet["group"]).reason is ol.EvidenceReason.PSEUDOREPLICATION


def test_random_nested_column_merges_nothing(load_tables):
    x = ol.read_matrix(DATA_DIRECTORY / "geuvadis/counts.tsv.gz").iloc[::3, :18].add_prefix("gene ", axis=0)
    sheet = pd.DataFrame({"group": np.repeat(["a", "b"], 9), "cage": np.repeat(list("uvwxyz"), 3)}, x.columns)
    assert load_tables(expression=x, samples=sheet).layers["expression"].values.shape[1] == 18


def load_real_study(real_data, name, **parameters):
    files = {
        "expression": real_data / "tidy" / name / "counts.tsv.gz",
        "samples": real_data / "tidy" / name / "samples.tsv",
    }
    return ol.load_study("your_study", **files, **parameters)


def test_covariate_that_singles_out_flagged_samples_is_not_needed():
    x, groups = simulate_noise(1000, [8, 8])
    sheet = groups.to_frame("group").assign(day=["late"] * 2 + ["early"] * 14)
    x.iloc[:, :2] += 3 * np.random.default_rng(1).normal(size=(1000, 1))
    arguments = ol.rescale(x, "log"), ol.comparisons(sheet), sheet
    assert find_unmodelled_covariates(*arguments).most_needed == "day"
    assert find_unmodelled_covariates(*arguments, omit=x.columns[:2]).most_needed is None


def test_pasilla_keeps_its_replicates_and_needs_library_type(real_data):
    study = load_real_study(real_data, "pasilla", group_column="condition")
    layer = study.layers["expression"]
    designs = ol.comparisons(layer.sheet, groups=layer.groups)
    assert len(layer.groups) == 7
    assert find_unmodelled_covariates(study.rescale(groups=designs), designs, layer.sheet).most_needed == "type"


def test_primate_species_comparison_survives_a_missing_library(real_data):
    formula, counts = "~ individual + species * tissue + rin", []
    study = load_real_study(real_data, "primates", formula=formula)
    sheet = study.layers["expression"].sheet
    for rows in (sheet, sheet.drop("H4H")):
        designs = ol.comparisons(rows, formula, contrasts=["human vs chimpanzee", "human vs chimpanzee in liver"])
        x = ol.fit_model(study.rescale(groups=designs), designs)
        counts.append([len(ol.differential(x, design).discoveries()) for design in designs.values()])
    assert min(counts[0]) > 2500
    assert counts[1] == pytest.approx(counts[0], rel=0.1)


@pytest.mark.parametrize("is_recorded", [True, False])
def test_batch_that_nearly_coincides_with_groups_explains_flagged_labels(is_recorded):
    x, groups = simulate_noise(1000, [6, 6])
    prep = np.array(list("xxxxxyyyyyyx"))
    x.iloc[:600] += np.outer(np.resize([3, -3], 600), prep == "y")
    sheet = groups.to_frame("group").assign(prep=prep if is_recorded else list("xy") * 6)
    check, covariates = check_samples_and_covariates(ol.rescale(x, "log"), ol.comparisons(sheet), sheet)
    assert list(check.flagged.index) == list(x.columns[[5, 11]])
    assert covariates.explains_labels is is_recorded
