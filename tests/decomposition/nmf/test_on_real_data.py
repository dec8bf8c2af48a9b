"""Ranks, proportions and markers where the answer is known."""

from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import omics_lib as ol
from omics_lib.decomposition.nmf.solvers import compute_gene_losses, sample_weighted_genes


@cache
def load_linear_values(dataset):
    study = ol.load_study("hybrid_fish", dataset=dataset)
    layer = study.layers["expression"]
    return ol.rescale(layer.values, layer.scale).linear, study.samples


def fit_nmf(linear, rank):
    return ol.nmf(ol.nmf_input(linear, "relative"), rank, loss="kl", restarts=3)


@pytest.mark.parametrize(("dataset", "rank"), [("rat_mixtures", 3), ("airway", 2)])
def test_survey_selects_known_rank(dataset, rank):
    x = ol.nmf_input(load_linear_values(dataset)[0], "relative")
    assert ol.nmf_survey(x, range(2, 7), restarts=2, loss="kl").best_rank == rank


def test_survey_is_not_biased_to_largest_rank(golub):
    assert ol.nmf_survey(golub[0], range(2, 9), restarts=3, loss="kl").best_rank in (2, 3)


def test_survey_selects_no_rank_within_one_subtype(golub):
    x = golub[0].loc[:, golub[1]["subtype"] == "ALL-B"]
    assert ol.nmf_survey(ol.nmf_input(x, "none"), range(2, 7), restarts=3, loss="kl").best_rank is None


def test_mixtures_recovers_proportions_and_flags_impure_class():
    linear, sample_metadata = load_linear_values("rat_mixtures")
    truth = sample_metadata[["liver", "brain", "lung"]].astype(float)
    mixture = ol.mixtures(fit_nmf(linear, 3), linear)
    # NMF estimates proportions of the signal, and on these probes pure liver has twice that of the other tissues.
    signal = truth * linear.sum().groupby(sample_metadata["group"]).mean()[truth.columns]
    expected, actual = signal.div(signal.sum(axis=1), axis=0), mixture.shares.T.to_numpy()
    assert min((expected - actual[:, order]).abs().mean(axis=None) for order in permutations(range(3))) < 0.03
    assert mixture.impure.empty
    without_liver = linear.loc[:, truth["liver"] < 1]
    mixture = ol.mixtures(fit_nmf(without_liver, 3), without_liver)
    assert mixture.impure.tolist() == [
        mixture.shares[truth["liver"].drop(truth.index[truth["liver"] == 1]).idxmax()].idxmax()
    ]


def test_marker_genes_limits_count_and_skips_empty_class():
    linear, sample_metadata = load_linear_values("airway")
    rank_two = fit_nmf(linear, 2)
    markers = ol.marker_genes(rank_two, linear)
    assert markers["class"].value_counts().max() <= 20
    assert (
        markers.loc["ENSG00000109906", "class"] == rank_two.classes[sample_metadata["group"] == "trt"].mode()[0]
    )  # ZBTB16
    linear, _ = load_linear_values("rat_mixtures")
    rank_four = fit_nmf(linear, 4)
    assert set(ol.marker_genes(rank_four, linear)["class"]) == set(rank_four.classes) != {1, 2, 3, 4}


@pytest.mark.parametrize("loss", ["frobenius", "kl"])
def test_sketch_estimates_loss_of_full_matrix(golub, loss):
    result = ol.nmf(golub[0], 4, loss=loss)
    sketch = pd.DataFrame(sample_weighted_genes(golub[0].to_numpy(dtype=float), loss).T, golub[0].columns)
    transposed = ol.Factorisation(result.H.T, result.W.T, 0, True, result.trace, loss)
    fitted = (result.H.T @ ol.project(transposed, sketch)).to_numpy()
    assert compute_gene_losses(sketch.to_numpy(), fitted, loss).sum() == pytest.approx(result.objective, rel=0.05)
    assert ol.nmf(golub[0], 4, loss=loss, restarts=8).objective <= 1.002 * result.objective


def test_share_test_is_not_significant_for_one_class():
    proportions = pd.DataFrame(np.random.default_rng(0).dirichlet([50, 1], 12).T)
    assert ol.share_test(proportions, pd.Series(list("abc" * 4))).p_value > 0.05
