"""Stored results of R packages, written by tests/reference/make.R."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import read_reference

import omics_lib as ol
from omics_lib.decomposition.nmf.survey import score_consensus_matrix


@pytest.fixture(scope="module")
def log_counts(airway):
    return np.log2(airway[0][airway[0].sum(axis=1) >= 100] + 1)


def assert_matches_reference(result, name):
    expected = read_reference(name)
    assert_allclose(result.table.loc[expected.index, expected.columns], expected, rtol=1e-6, atol=1e-12)


def test_tmm_matches_edger(airway):
    counts = airway[0]
    assert_allclose(ol.tmm_factors(counts), read_reference("tmm")["all"], rtol=1e-6)
    assert_allclose(ol.tmm_factors(counts[counts.sum(axis=1) >= 100]), read_reference("tmm")["kept"], rtol=1e-6)


def test_scores_match_prcomp_up_to_sign(airway, log_counts):
    expected = read_reference("prcomp")
    actual = ol.pca_fe(log_counts, airway[1]["group"]).scores.loc[expected.index].to_numpy()
    assert_allclose(actual * np.sign((actual * expected.to_numpy()).sum(axis=0)), expected, atol=1e-8, rtol=0)


def test_moderated_test_matches_limma(airway, log_counts):
    sample_metadata = airway[1]
    dose = pd.DataFrame({"dose": [3, 1, 4, 1, 5, 9, 2, 6]}, sample_metadata.index)
    for name, options in {
        "limma_plain": {},
        "limma_paired_trend": {"blocks": sample_metadata["cell_line"], "trend": True},
        "limma_covariate": {"covariates": dose},
    }.items():
        assert_matches_reference(
            ol.differential(log_counts, sample_metadata["group"], reference="untrt", **options), name
        )


def test_interaction_contrast_matches_limma(airway, log_counts):
    stage = pd.Series(["early"] * 4 + ["late"] * 4, log_counts.columns)
    cells, weights = ol.treatment_cells(stage, airway[1]["group"] == "untrt", "early", "late")
    assert_matches_reference(ol.differential(log_counts, cells, contrast=weights), "limma_interaction")


def test_f_test_matches_limma(golub):
    assert_matches_reference(ol.differential(np.log2(golub[0]), golub[1]["subtype"]), "limma_three_groups")


def test_missing_cells_match_limma():
    x = read_reference("limma_missing_input")
    result = ol.differential(x, pd.Series(list("aaabbb"), x.columns), trend=True)
    assert_matches_reference(result, "limma_missing")
    assert result.table.iloc[0].isna().all()  # its second group is wholly missing


@pytest.mark.parametrize("case", ["airway", "few_genes", "paired", "golub"])
def test_sam_matches_samr(case, airway, golub, log_counts):
    x, sample_metadata = (np.log2(golub[0]), golub[1]) if case == "golub" else (log_counts, airway[1])
    options = {"reference": "ALL" if case == "golub" else "untrt", "permutations": 10}
    blocks = sample_metadata["cell_line"] if case == "paired" else None
    result = ol.differential(
        x[:400] if case == "few_genes" else x, sample_metadata["group"], method="sam", blocks=blocks, **options
    )
    expected = read_reference(f"sam_{case}")
    assert result.s0 == pytest.approx(expected["s0"].iloc[0], rel=1e-8)
    assert_allclose(result.table.loc[expected.index, "statistic"], expected["d"], rtol=1e-8, atol=1e-12)


def test_enrichment_matches_fisher_test_and_p_adjust():
    expected = read_reference("fisher")
    sets = {
        row.Index: [*range(row.overlap), *range(100, 100 + row.size - row.overlap)] for row in expected.itertuples()
    }
    result = ol.enrich(range(100), sets, background=range(2000))
    assert_allclose(result.loc[expected.index, expected.columns], expected, rtol=1e-8)


@pytest.mark.parametrize("kind", ["noise", "one_tail", "heavy", "two_tails", "unit"])
def test_false_discovery_rates_match_fdrtool(kind):
    expected = read_reference("fdrtool").query("kind == @kind")
    columns = ["q_value", "local_fdr"]
    assert_allclose(ol.empirical_fdr(expected["score"])[columns], expected[columns], atol=1e-3, rtol=0)


def test_neqc_matches_limma():
    beads = read_reference("neqc_input").set_index("status")
    regular = beads.loc["regular"].reset_index(drop=True)
    assert_allclose(ol.neqc(regular, beads.drop("regular")), read_reference("neqc"), atol=1e-6, rtol=0)


def test_consensus_measures_match_r_nmf():
    actual, expected = (
        score_consensus_matrix(read_reference("consensus_input").to_numpy(), 3),
        read_reference("consensus").iloc[0],
    )
    assert_allclose([actual[name] for name in expected.index], expected, rtol=1e-8)
