"""The overlap test. Its false positive rate on real data is measured in calibration/families/overlap.py."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from support import shuffle_table, simulate_noise

import omics_lib as ol
from omics_lib.differential_expression.model_input import prepare_model_input
from omics_lib.enrichment.rankings import rank_genes_under_permutations

GENES = np.array([f"g{number}" for number in range(600)])


def simulate_layers(sizes=(4, 4), in_a=slice(0), in_b=slice(0)):
    (a, groups), (b, _) = simulate_noise(600, sizes), simulate_noise(600, sizes, seed=1)
    a.iloc[in_a] += 3 * (groups == "b")
    b.iloc[in_b] -= 3 * (groups == "b")
    return a, b, groups


@pytest.mark.parametrize("ranking", ["moderated", "t", "sam", "pca"])
def test_each_ranking_matches_its_method_and_detects_overlap(ranking):
    a, b, groups = simulate_layers(in_a=slice(60), in_b=slice(30, 90))
    test = ol.overlap_test(a, b, groups, groups, ranking=ranking)
    reference_result = ol.pca_fe(a, groups) if ranking == "pca" else ol.differential(a, groups, method=ranking)
    agreement = test.ranks["a"][reference_result.ranking].corr(pd.Series(range(600), reference_result.ranking))
    assert agreement > (0.99 if ranking == "moderated" else 1 - 1e-12)
    assert test.scan_p == test.smallest_p == pytest.approx(2 / 70)
    assert test.exact


@pytest.mark.parametrize("effect", [2, 4, 8, 50])
def test_large_effect_does_not_inflate_permutation_null(effect):
    _, groups = simulate_noise(1, [4, 4])
    a, b = (pd.DataFrame(np.random.default_rng(n).normal(size=(600, 8)), GENES, groups.index) for n in (0, 1))
    change = np.outer(np.arange(600) < 40, effect * (groups == "b"))
    assert ol.overlap_test(a + change, b + change, groups, groups).scan_p < 0.05


def test_permuted_ranking_matches_refit_with_weights_covariates_and_missing_values():
    x, groups = simulate_noise(600, [4, 4])
    rng = np.random.default_rng(0)
    age = pd.DataFrame({"age": rng.normal(size=8)}, x.columns)
    reads = pd.DataFrame(rng.integers(5, 200, x.shape), x.index, x.columns)
    scaled = ol.rescale(x / 16, "fraction", coverage=reads)
    test = ol.differential(scaled, groups, covariates=age, method="t")
    order = rng.permutation(8)
    column = groups.map(test.design.weights).to_numpy(dtype=float)
    rankings = rank_genes_under_permutations(scaled, test.design, np.array([column, column[order]]), "t", 50)
    weights = prepare_model_input(scaled, test.design).model.solution.observations.weights.T
    refit = ol.differential(
        scaled.log, groups.iloc[order].set_axis(x.columns), covariates=age, method="t", weights=reads * 0 + weights
    )
    assert list(rankings.row_ids[rankings.top_indices[1]]) == list(refit.ranking[:50])
    incomplete = x.mask(rng.random(x.shape) < 0.1)
    top = ol.overlap_test(incomplete, x, groups, groups).ranks["a"].nsmallest(50).index
    assert top.isin(ol.differential(incomplete, groups).ranking[:50]).sum() >= 45


def test_p_value_matches_brute_force_permutation_test():
    a, b, groups = simulate_layers((3, 3))
    b += a

    def count_overlap(labels):
        return len(ol.differential(a, labels, method="t").ranking[:99].intersection(get_top_b(labels)))

    def get_top_b(labels):
        return ol.differential(b, labels, method="t").ranking[:99]

    splits = [pd.Series(np.isin(range(6), indices), a.columns) for indices in combinations(range(6), 3)]
    expected = np.mean([count_overlap(labels) >= count_overlap(groups) for labels in splits])
    test = ol.overlap_test(a, b, groups, groups, ranking="t", sizes=[99])
    assert test.nulls["both relabelled"] == pytest.approx(expected)
    assert test.nulls["genes shuffled"] == 0.001 < test.scan_p


def test_result_is_invariant_to_sample_names_and_order():
    a, b, groups = simulate_layers()
    b += a
    expected_test = ol.overlap_test(a, b, groups, groups)
    assert ol.overlap_test(shuffle_table(a), shuffle_table(b, 1), shuffle_table(groups), groups).nulls.equals(
        expected_test.nulls
    )
    renamed = b.add_prefix("dna_"), groups, groups.add_prefix("dna_")
    assert "both relabelled" not in ol.overlap_test(a, *renamed).nulls
    subjects = pd.Series([*a.columns] * 2, [*a.columns, *renamed[0].columns])
    assert ol.overlap_test(a, *renamed, subjects=subjects).nulls.equals(expected_test.nulls)


@pytest.mark.parametrize("in_b", [slice(0), slice(60, 120)])
def test_effects_in_one_layer_or_disjoint_genes_are_not_significant(in_b):
    a, b, groups = simulate_layers(in_a=slice(60), in_b=in_b)
    assert ol.overlap_test(a, b, groups, groups).scan_p > 0.1


def test_blocks_and_fixed_layer_determine_minimum_p():
    a, b, groups = simulate_layers(in_a=slice(60), in_b=slice(60))
    pairs = pd.Series([1, 2, 3, 4] * 2, a.columns)
    assert ol.overlap_test(a, b, groups, groups, blocks=pairs).scan_p == 1 / 8
    fewer_groups = groups.iloc[1:7]
    assert ol.overlap_test(a, b.add_prefix("x"), groups, fewer_groups.add_prefix("x")).scan_p == 0.1
    assert ol.overlap_test(a, b, groups, fewer_groups, relabel_b=False).scan_p == pytest.approx(2 / 70)


def test_probes_count_once_for_their_gene():
    a, b, groups = simulate_layers(in_a=slice(60), in_b=slice(60))
    genes = pd.Series(GENES[np.arange(600) // 2], GENES)
    test = ol.overlap_test(a, b, groups, groups, genes_a=genes, genes_b=genes, sizes=[60, 600])
    assert test.table["overlap"].tolist() == [30, 300]
    assert (test.relabelled[600] == 300).all()
    assert test.scan_p == pytest.approx(2 / 70)


def test_both_layers_are_tested_on_one_pair_of_groups():
    a, b, groups = simulate_layers((4, 4, 4))
    a.iloc[:60] += 3 * (groups == "c")
    b.iloc[:60] += 3 * (groups == "c")
    assert ol.overlap_test(a, b, groups, groups[groups != "a"]).scan_p < 0.05
    with pytest.raises(ol.InputError, match="Both layers must have"):
        ol.overlap_test(a, b, groups, groups[groups != "a"], reference="a")


def test_deficit_p_detects_overlap_below_expected():
    opposite, unrelated = GENES[::-1], np.random.default_rng(0).permutation(GENES)
    assert ol.overlap_scan(GENES, opposite).deficit_p < 0.01 < ol.overlap_scan(GENES, unrelated).deficit_p


def test_best_cutoff_is_found_when_p_underflows():
    genes = [f"g{number}" for number in range(20_000)]
    scan = ol.overlap_scan(genes, genes[:1000] + genes[:999:-1], sizes=[500, 1000, 1100])
    assert (scan.table["p_value"] == 0).all()
    assert scan.best["size"] == 1000
