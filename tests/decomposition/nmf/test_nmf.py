import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.decomposition import NMF
from sklearn.metrics import silhouette_score
from support import read_reference

import omics_lib as ol
from omics_lib.decomposition.nmf.spectral_cg import solve_least_squares
from omics_lib.decomposition.nmf.survey import score_consensus_matrix


def simulate_classes(rank, genes=600, replicates=4, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.gamma(1, size=(genes, rank)).repeat(replicates, axis=1)
    return pd.DataFrame(values * rng.lognormal(0, 0.2, values.shape))


def test_golub_splits_by_leukaemia_type(golub):
    x, sample_metadata = golub
    for seed in range(3):
        assert ol.class_agreement(ol.nmf(x, 2, loss="kl", seed=seed).classes, sample_metadata["group"]).correct >= 36
    survey = ol.nmf_survey(x, [2, 3], loss="kl", restarts=20)
    assert (survey.table["cophenetic"] > 0.95).all()
    assert survey.best_rank == 2
    assert survey.table["supported"].all()


def test_swordtail_hybrid_lies_between_parents(fetched):
    layer = ol.load_study("hybrid_fish", dataset="swordtail").layers["expression"]
    h = ol.nmf(ol.rescale(layer.values, "counts").log, 2).H
    proportion = h.loc[1] / h.sum()
    parents = sorted((proportion[layer.groups == name] for name in ("X_malinche", "X_birchmanni")), key=max)
    assert proportion[layer.groups == "F1"].between(parents[0].max(), parents[1].min()).all()


@pytest.mark.parametrize(("data", "rank"), [("golub", 3), ("log golub", 4), ("simulated", 5)])
def test_default_solver_is_stationary_and_as_good_as_scikit_learn(data, rank, golub):
    x = {"golub": golub[0], "log golub": np.log2(golub[0]), "simulated": simulate_classes(5)}[data]
    fits = [ol.nmf(x, rank, seed=seed) for seed in range(10)]
    with warnings.catch_warnings(action="ignore"):
        sklearn_fits = [NMF(rank, init="random", random_state=seed).fit(x.to_numpy()) for seed in range(10)]
    assert np.median([f.objective for f in fits]) <= 1.0001 * np.median(
        [p.reconstruction_err_**2 / 2 for p in sklearn_fits]
    )
    for fit in fits:
        assert fit.converged
        assert ol.kkt_residual(x, fit) <= 1.001e-4
        assert fit.trace.is_monotonic_decreasing
        assert fit.objective == pytest.approx(((x - fit.W @ fit.H) ** 2).to_numpy().sum() / 2)


def test_kkt_residual_matches_its_definition_away_from_a_solution():
    x = simulate_classes(3)
    fit = ol.nmf(x, 3, max_rounds=2)
    w, h = fit.W.to_numpy(), fit.H.to_numpy()
    residual = w @ h - x.to_numpy()
    parts = (w, residual @ h.T / np.linalg.norm(h, axis=1)), (h, w.T @ residual)
    gradient_norm = np.hypot(*(np.linalg.norm(np.where(factor > 0, g, g.clip(max=0))) for factor, g in parts))
    assert ol.kkt_residual(x, fit) == pytest.approx(gradient_norm / np.linalg.norm(residual))
    assert not fit.converged


def test_kl_objective_is_as_good_as_scikit_learns(golub):
    sklearn_fit = NMF(3, init="random", solver="mu", beta_loss=1, random_state=0).fit(golub[0].to_numpy())
    fit = ol.nmf(golub[0], 3, loss="kl")
    fitted = fit.W @ fit.H
    assert fit.objective == pytest.approx((golub[0] * np.log(golub[0] / fitted) - golub[0] + fitted).to_numpy().sum())
    assert fit.objective <= 1.0001 * sklearn_fit.reconstruction_err_**2 / 2


@pytest.mark.parametrize("rho", [0.05, 0.65, 0.75])
def test_spectral_cg_subproblem_matches_least_squares(rho):
    rng = np.random.default_rng(0)
    a, h, start = rng.random((300, 8)), rng.random((4, 8)), rng.random((4, 300))
    exact = np.linalg.lstsq(h.T, a.T)[0]
    assert exact.min() < 0
    assert_allclose(solve_least_squares(h @ h.T, h @ a.T, start, (a**2).sum(), rho), exact, atol=5e-3)
    assert_allclose(solve_least_squares(h @ h.T, h @ a.T, start, (a**2).sum(), rho, 1e-15), exact, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"loss": "kl"}, {"solver": "spectral_cg", "max_rounds": 60}])
def test_every_solver_recovers_classes_in_a_fixed_scale_and_order(options):
    x = simulate_classes(3)
    x.iloc[0] = 0
    fit = ol.nmf(x, 3, restarts=3, **options)
    assert ol.class_agreement(fit.classes, pd.Series(np.arange(12) // 4)).correct == 12
    assert fit.membership.idxmax().tolist() == fit.classes.tolist()
    assert_allclose(np.linalg.norm(fit.W, axis=0), 1)
    assert_allclose(fit.membership.sum(), 1)
    assert fit.H.sum(axis=1).is_monotonic_decreasing
    assert_allclose(ol.project(fit, x), fit.H, atol=0.02 * fit.H.max(axis=None))


@pytest.mark.parametrize("options", [{}, {"loss": "kl"}, {"solver": "spectral_cg", "max_rounds": 20}])
def test_factors_are_finite_for_rank_deficient_data(options):
    fit = ol.nmf(pd.DataFrame(np.outer(np.arange(30), [1, 2, 3, 4.0])), 3, **options)
    assert np.isfinite(fit.W).all(axis=None)
    assert np.isfinite(fit.H).all(axis=None)


@pytest.mark.parametrize(
    ("value", "cells", "message"), [(-1, 1, "negative"), (np.nan, 1, "missing"), (0, 600, "zero in every")]
)
def test_nmf_rejects_invalid_matrix(value, cells, message):
    x = simulate_classes(2)
    x.iloc[:cells, 0] = value
    with pytest.raises(ol.InputError, match=message):
        ol.nmf(x, 2)


@pytest.mark.parametrize("rank", [2, 4, 5])
def test_survey_recovers_true_rank(rank):
    assert ol.nmf_survey(simulate_classes(rank), range(2, 8), restarts=8).best_rank == rank


def test_survey_selects_no_rank_in_noise():
    for seed in range(3):
        x = pd.DataFrame(np.random.default_rng(seed).lognormal(size=(600, 12)))
        assert ol.nmf_survey(x, range(2, 6), restarts=8).best_rank is None


@pytest.mark.parametrize("loss", ["frobenius", "kl"])
def test_survey_selects_no_rank_in_permuted_golub(golub, loss):
    assert ol.nmf_survey(ol.shuffle_within_genes(golub[0], seed=5), [2, 3, 4], restarts=6, loss=loss).best_rank is None


def test_survey_row_is_independent_of_other_ranks_and_thread_count(monkeypatch):
    full_survey = ol.nmf_survey(simulate_classes(3), [2, 3, 4, 5], restarts=4)
    monkeypatch.setattr("omics_lib.threads.process_cpu_count", lambda: 1)
    assert_frame_equal(
        ol.nmf_survey(simulate_classes(3), [4], restarts=4).table, full_survey.table.loc[[4]], check_exact=True
    )


def test_survey_rejects_one_restart():
    with pytest.raises(ol.InputError, match="one restart"):
        ol.nmf_survey(simulate_classes(2), [2], restarts=1)


def test_silhouette_matches_scikit_learn():
    consensus = (
        read_reference("consensus_input").to_numpy() + np.equal.outer(np.arange(15) % 3, np.arange(15) % 3)
    ) / 2
    expected = silhouette_score(1 - consensus, np.arange(15) % 3, metric="precomputed")
    assert score_consensus_matrix(consensus, 3)["silhouette"] == pytest.approx(expected)


def test_held_out_misclassifies_only_low_quality_replicates():
    study = ol.load_study("hybrid_fish")
    layer = study.layers["expression"]
    x = layer.values.iloc[:3000]
    training = ol.training_samples(np.log2(x), layer.groups, layer.replicates)
    fit = ol.nmf(ol.nmf_input(x[training], "minmax"), 6, restarts=4)
    agreement = ol.class_agreement(*ol.held_out(x, fit, layer.groups, "minmax"), match=None)
    assert set(layer.replicates[training]) == {"L2"}
    assert set(agreement.missed) == set(study.truth["poor"])


def test_marker_genes_are_class_specific():
    x = simulate_classes(3) + 1
    x.iloc[:5] = [10.0] * 4 + [0.0] * 8
    fit = ol.nmf(x, 3)
    assert set(ol.marker_genes(fit).index[:5]) == set(range(5))
    assert ol.highly_expressed(fit, share=0.01).loc[range(5), fit.classes[0]].all()


def test_only_majority_matching_maps_several_classes_to_one_group():
    classes, groups = pd.Series([1, 1, 2, 2, 3, 3]), pd.Series(list("aaaabb"))
    assert ol.class_agreement(classes, groups).correct == 4
    assert ol.class_agreement(classes, groups, match="majority").missed.empty
