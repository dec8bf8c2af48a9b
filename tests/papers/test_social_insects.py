"""The analysis of the social insects chapter."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import simulate_noise

import omics_lib as ol
from calibration.wasps import SUBSAMPLE_SIZES, store_wasp_results
from omics_lib.papers.social_insects import analysis


def test_select_outliers_under_permutations_matches_pca_fe_on_permuted_labels():
    x, groups = simulate_noise(2000, [4, 4])
    x += np.random.default_rng(1).standard_t(2, x.shape)
    table = analysis.select_outliers_under_permutations(partial(ol.pca_fe, x, groups), 100).table
    codes = ol.relabellings(groups).codes
    assert len(table) == 70 - 2
    assert table["outliers"].nunique() > 1
    for index, row in table.iloc[::9].iterrows():
        expected = ol.pca_fe(x, pd.Series(codes[index], x.columns))
        assert (row["outliers"], row["component"]) == (len(expected.outliers), expected.search.best)
        assert row["group_p"] == pytest.approx(expected.group_p)


@pytest.mark.parametrize("components", [[3], [2, 3]])
def test_select_outliers_under_permutations_keeps_fixed_components(components):
    x, groups = simulate_noise(2000, [4, 4])
    x += np.random.default_rng(1).standard_t(2, x.shape)
    select = partial(ol.pca_fe, x, groups, components=components)
    table = analysis.select_outliers_under_permutations(select, 20).table
    assert set(table["component"]) <= set(components)
    assert set(table["outliers"]) == set(table["shared"]) == {len(select().outliers)}


def test_outlier_rule_selects_genes_in_real_null_data_unlike_moderated_test():
    study = ol.load_study("social_insects", dataset="geuvadis")
    samples = study.samples.query("group == 'female'").index[:10]
    normalised = ol.rescale(study.layers["expression"].values[samples], "counts")
    groups = pd.Series(list("ababababab"), samples)
    outlier_counts = analysis.select_outliers_under_permutations(partial(ol.pca_fe, normalised.log, groups), 40).table[
        "outliers"
    ]
    discovery_counts = ol.relabelled_discoveries(normalised, groups, permutations=41).others
    assert outlier_counts.median() > 10
    assert (discovery_counts > 0).mean() <= 0.15


def test_pooled_tests_are_anticonservative_unlike_by_sample():
    x, groups = simulate_noise(300, [4, 4])
    x += np.array([0.5, -0.3, 0.4, -0.2, -0.4, 0.3, -0.5, 0.1])  # a sample effect on every gene
    p = ol.pooled_tests(x, groups == "a")
    assert p["t"] == pytest.approx(
        stats.ttest_ind(x.iloc[:, :4].stack(), x.iloc[:, 4:].stack(), equal_var=False).pvalue
    )
    assert p[["t", "wilcoxon", "ks"]].max() < 1e-6 < 0.3 < p["by_sample"]


def test_run_pooled_tests_uses_source_assays_without_singleton_groups():
    study = ol.load_study("social_insects")
    x, m = (layer.values for layer in study.layers.values())
    groups = [layer.groups for layer in study.layers.values()]
    selections = {"expression PCA": ol.pca_fe(x, groups[0]), "tensor": ol.tensor_fe(x, m, *groups)}
    table = analysis.run_pooled_tests(study, selections, {"expression": x, "methylation": m})
    assert [row[:3] for row in table.index] == [
        ("expression PCA", "expression", "queen against worker"),
        ("tensor", "expression", "queen against worker"),
        ("tensor", "methylation", "queen against worker"),
    ]
    assert table["by_sample"].iloc[0] < 0.001


@pytest.mark.parametrize(
    ("sizes", "effect", "verdict", "min_p", "is_design_limit"),
    [
        ([3, 3], 3, ol.Verdict.INCONCLUSIVE, 0.1, True),
        ([4, 4], 3, ol.Verdict.SUPPORTED, 2 / 70, True),
        ([4, 4], 0, ol.Verdict.UNSUPPORTED, 2 / 70, True),
        ([48, 48], 3, ol.Verdict.SUPPORTED, 0.001, False),
    ],
)
def test_assess_group_association_reports_verdict_and_min_p(sizes, effect, verdict, min_p, is_design_limit):
    x, groups = simulate_noise(300, sizes)
    x.iloc[:50] += effect * (groups == "b")
    evidence = analysis.assess_group_association(ol.pca_fe(x, groups).search)
    assert (evidence.verdict, evidence.is_design_limit) == (verdict, is_design_limit)
    assert evidence.min_p == pytest.approx(min_p)


def test_stored_wasp_results_match_recomputation(fetched, tmp_path):
    """If the methods have changed on purpose, update the stored tables with `python -m calibration.wasps`."""
    store_wasp_results(tmp_path, SUBSAMPLE_SIZES[:1])  # the other sizes run the same code
    for name, stored in vars(analysis.load_wasp_results()).items():
        expected = stored[:1] if name == "subsamples" else stored
        actual = ol.read_result(tmp_path / f"{name}.tsv")
        pd.testing.assert_frame_equal(actual, expected, rtol=1e-5, check_dtype=False)


def test_sample_check_tests_categorical_covariates(fetched):
    study = ol.load_study("social_insects", dataset="termite")
    check = analysis.check_assay_samples(study, "expression", study.rescale())
    assert check.suspects == {"sex": {"rAF2": "male"}}
