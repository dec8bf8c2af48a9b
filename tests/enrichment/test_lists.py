"""Enrichment, overlap and interactions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import simulate_noise

import omics_lib as ol
from omics_lib.enrichment.overrepresentation import compute_log_overlap_p

GENES = np.array([f"g{number}" for number in range(2000)])


def test_gene_outside_background_is_reported_and_excluded():
    with pytest.warns(UserWarning, match="unknown"):
        result = ol.enrich([*"abcd", "unknown"], {"term": list("abcd")}, background=list("abcdefghij"))
    assert result.loc["term", "p_value"] == pytest.approx(1 / 210)
    assert result.attrs["outside_background"] == ["unknown"]
    assert result.loc["term", "genes"] == "a, b, c, d"


@pytest.mark.parametrize(("genes", "sets"), [(["x"], {"term": ["a"]}), (["a"], {"term": ["x"]})])
def test_enrich_rejects_unmatched_ids(genes, sets):
    with pytest.raises(ol.InputError, match=r"No gene of the list|Only 0 of 3 genes"):
        ol.enrich(genes, sets, background=list("abc"))


def test_fdr_counts_every_term_within_size_limits():
    sets = {f"t{n}": GENES[10 * n : 10 * n + 10] for n in range(10)} | {"tiny": GENES[:2], "huge": GENES[:900]}
    result = ol.enrich(GENES[:5], sets, background=GENES, min_size=5, max_size=100)
    assert len(result) == 10
    assert result["q_value"].iloc[0] == pytest.approx(10 * result["p_value"].iloc[0])


def test_ids_that_share_a_symbol_count_once():
    annotation = pd.DataFrame({"other": list("vwxyz"), "symbol": list("AABCD")}, list("12345"))
    result = ol.enrich(["1", "2"], {"term": ["A"]}, background=annotation.index, annotation=annotation)
    assert result.loc["term", ["overlap", "size", "p_value"]].tolist() == [1, 1, pytest.approx(1 / 4)]


def test_empty_list_has_no_enriched_term():
    assert ol.enrich([], {"term": GENES[:9]}, background=GENES)["q_value"].tolist() == [1]


def test_overlap_counts_only_genes_in_both_rankings():
    a, b = ["only_a", "x", "x", "y", "z", "w"], ["y", "only_b", "x", "w", "z"]
    row = ol.overlap_scan(a, b, sizes=[3]).table.iloc[0]
    assert row[["genes_a", "genes_b", "overlap", "expected", "p_value"]].tolist() == pytest.approx([1, 2, 1, 0.5, 0.5])


def test_probes_map_many_to_many():
    genes = pd.Series(["x", "y", "y", "z"], ["p1", "p1", "p2", "p3"])
    scan = ol.overlap_scan(["p0", "p1", "p3", "p2"], ["z", "y", "x"], sizes=[2], genes_a=genes)
    assert scan.ranks["a"].to_dict() == {"x": 2, "y": 2, "z": 3}
    assert list(scan.genes(2)) == ["y"]


def test_permutation_p_matches_hypergeometric_p():
    rng = np.random.default_rng(0)
    table = ol.overlap_scan(rng.permutation(GENES), GENES, permutations=10_000).table
    exact = stats.hypergeom.sf(table["overlap"] - 1, len(GENES), table["size"], table["size"])
    assert_allclose(table["p_value"], exact)
    assert_allclose(table["shuffle_p"], exact, atol=0.02)


def test_scan_p_is_calibrated_unlike_minimum_p():
    rng = np.random.default_rng(0)
    scans = [ol.overlap_scan(rng.permutation(GENES), GENES, permutations=200, seed=n) for n in range(300)]
    assert np.mean([scan.scan_p < 0.05 for scan in scans]) <= 0.075
    assert np.mean([scan.table["p_value"].min() < 0.05 for scan in scans]) > 0.15


def test_overlap_is_significant_unless_explained_by_strata():
    rng = np.random.default_rng(0)
    a, b = (np.r_[rng.permutation(GENES[:600]), rng.permutation(GENES[600:])] for _ in "ab")
    assert ol.overlap_scan(a, b).scan_p < 0.001
    assert ol.overlap_scan(a, b, strata=pd.Series(np.arange(2000) < 600, GENES)).scan_p > 0.05


def test_interaction_enrichment_adjusts_for_degree():
    rng = np.random.default_rng(0)
    degree_weights = np.where(np.arange(2000) < 100, 20.0, 1.0)
    edges = pd.DataFrame(rng.choice(GENES, (8000, 2), p=degree_weights / degree_weights.sum()))
    lists = [rng.choice(GENES[:100], 30, replace=False) for _ in range(60)]
    hubs = [ol.interaction_enrichment(genes, edges, background=GENES, permutations=200) for genes in lists]
    assert min(len(result.edges) for result in hubs) > 80
    assert np.mean([result.p_value < 0.05 for result in hubs]) <= 0.1
    clique = pd.DataFrame(rng.choice(GENES[500:530], (40, 2)))
    assert ol.interaction_enrichment(GENES[500:530], pd.concat([edges, clique]), background=GENES).p_value < 0.01


def test_crossed_ratios_pair_every_control_with_every_treated_sample():
    x, groups = simulate_noise(3000, [4, 4])
    ratios, stage = ol.crossed_ratios(2**x, groups, pd.Series([True, True, False, False] * 2, x.columns))
    assert stage.tolist() == list("aaaabbbb")
    assert_allclose(ratios["s2 / s3"], 2 ** (x["s2"] - x["s3"]))
    assert (ol.differential(np.log2(ratios), stage, method="t").table["p_value"] < 0.05).mean() > 0.2


def test_peak_matrix_merges_repeated_and_absent_peaks():
    peaks = {"one": pd.Series([1.0, 3.0, 2.0], ["a", "a", "b"]), "two": pd.Series([5.0], ["a"])}
    assert_allclose(ol.peak_matrix(peaks, repeated="max", absent="drop"), [[3, 5], [2, np.nan]])
    assert_allclose(ol.peak_matrix(peaks, repeated="mean", absent="zero"), [[2, 5], [2, 0]])


def test_hypergeometric_tail_matches_scipy():
    rng = np.random.default_rng(0)
    for total in (5, 300, 60_000):
        a, b = rng.integers(0, total + 1, (2, 300))
        shared = (rng.hypergeometric(a, total - a, b) + rng.integers(-40, 40, 300)).clip(0, np.minimum(a, b))
        assert_allclose(
            np.exp(compute_log_overlap_p(shared, a, b, total)), stats.hypergeom.sf(shared - 1, total, a, b), rtol=1e-8
        )
