import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from support import simulate_noise

import omics_lib as ol
from omics_lib import EvidenceReason


@pytest.mark.parametrize(
    ("sizes", "gene_count", "reason", "verdict"),
    [
        ((4, 4), 0, EvidenceReason.NO_GENES, "empty"),
        ((4, 4), 3, EvidenceReason.EXCEEDS_PERMUTATIONS, "supported"),
        ((3, 3), 30, EvidenceReason.EXCEEDS_PERMUTATIONS, "supported"),
        ((3, 3), 3, EvidenceReason.SHORT_LIST, "inconclusive"),
        ((2, 2), 30, EvidenceReason.FEW_PERMUTATIONS, "inconclusive"),
        ((1, 5), 30, EvidenceReason.UNREPLICATED_GROUP, "inconclusive"),
    ],
)
def test_assess_evidence_returns_reason(sizes, gene_count, reason, verdict):
    x, groups = simulate_noise(400, sizes)
    x.iloc[:gene_count] += 10 * (groups == "b")
    evidence = ol.assess_evidence(x, groups)
    assert (evidence.reason, evidence.verdict) == (reason, verdict)


def test_short_list_without_a_stable_gene_is_inconclusive():
    x, groups = simulate_noise(400, [10, 10])
    x.iloc[0] = (np.tile([-1, 1], 10) + 2.25 * (groups == "b")) * x.stack().std()
    evidence = ol.assess_evidence(x, groups)
    assert (evidence.permutation_test.found, evidence.reason) == (1, EvidenceReason.UNSTABLE_LIST)


def test_large_changes_outweigh_a_longer_list_of_small_ones():
    x, groups = simulate_noise(2000, [3, 3])
    x.iloc[:40] += 30 * (groups == "b")
    x.iloc[40:1000] = x.iloc[40:1000] / 10 + np.array([0, 1, 1, 0, 0, 1])  # a hidden batch
    evidence = ol.assess_evidence(x, groups)
    assert evidence.permutation_test.others.max() > evidence.permutation_test.found
    assert evidence.verdict == "supported"


def test_list_that_hidden_factors_exceed_is_unsupported():
    x, groups = simulate_noise(400, [4, 4])
    x.iloc[:3] += 10 * (groups == "b")
    for index, pattern in enumerate(["01010101", "00110011", "01100110"]):
        x.iloc[100 + 40 * index : 140 + 40 * index] += 10 * np.array(list(pattern), dtype=int)
    evidence = ol.assess_evidence(x, groups)
    assert (evidence.reason, evidence.permutation_test.p_value) == (EvidenceReason.MATCHED_BY_PERMUTATIONS, 4 / 35)


def test_close_case_is_enumerated_and_independent_of_seed():
    x, groups = simulate_noise(400, [5, 5])
    x.iloc[:3] += 10 * (groups == "b")
    rng = np.random.default_rng(0)
    for start in range(100, 300, 40):
        x.iloc[start : start + 40] += 10 * rng.permutation(np.arange(10) % 2)
    tests = [ol.assess_evidence(x, groups, seed=seed).permutation_test for seed in range(3)]
    assert all(test.relabellings.exact for test in tests)
    assert len({test.p_value for test in tests}) == 1


def test_subjects_are_permuted_whole():
    x, _ = simulate_noise(400, [16])
    x += np.random.default_rng(1).normal(size=(400, 8)).repeat(2, axis=1)
    groups, animals = (
        pd.Series(np.repeat(list(labels), 16 // len(labels)), x.columns) for labels in ("ab", "stuvwxyz")
    )
    assert ol.assess_evidence(x, groups, blocks=animals).permutation_test.relabellings.possible == 70


def test_leaving_out_a_sample_under_a_random_effect_equals_a_refit():
    from omics_lib.differential_expression.linear_model import LeastSquares, Observations

    rng = np.random.default_rng(0)
    values, weights, matrix = rng.normal(size=(5, 9)), rng.uniform(1, 3, (5, 9)), np.c_[np.ones(9), rng.normal(size=9)]
    observations = Observations.from_values(values, weights).set_block_correlation(
        tuple(np.arange(9).reshape(3, 3)), 0.4
    )
    refit = LeastSquares(observations.mask_values(np.arange(9)[:, None] == 4), matrix)
    assert LeastSquares(observations, matrix).add_column(np.eye(9)[4]).variance == pytest.approx(refit.variance)


def test_fit_model_shares_one_fit_and_changes_no_result():
    x, groups = simulate_noise(300, [4, 4, 4])
    x.iloc[:30] += 2 * (groups == "c")
    normalised, designs = ol.rescale((2**x).round(), "counts"), ol.comparisons(groups.to_frame())
    fitted = ol.fit_model(normalised, designs)
    assert len(fitted.models) == 1
    for design in designs.values():
        assert_frame_equal(*(ol.differential(each, design).table for each in (fitted, normalised)))
        assert_frame_equal(*(ol.list_stability(each, design).samples for each in (fitted, normalised)))


@pytest.mark.parametrize(
    ("sizes", "sd_ratio", "by_group"), [((20, 5), 2, True), ((20, 5), 1, False), ((8, 8), 2, False)]
)
def test_auto_variance_needs_unequal_sizes_and_variances(sizes, sd_ratio, by_group):
    x, groups = simulate_noise(2000, sizes)
    x = ol.rescale((x - 8) * np.where(groups == "b", sd_ratio, 1), "log")
    result = ol.differential(x, groups)
    assert result.variance_by_group == by_group
    assert len(result.discoveries()) <= 1
    assert (len(ol.differential(x, groups, variance="pooled").discoveries()) > 20) == by_group


def test_differential_rejects_raw_counts_and_transposed_values(airway):
    counts, sheet = airway
    with pytest.raises(ol.InputError, match="rescale"):
        ol.differential(counts, sheet["group"])
    with pytest.raises(ol.InputError, match="transpose"):
        ol.differential(ol.log_cpm(counts.head(50)).T, sheet["group"])
