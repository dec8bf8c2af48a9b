"""One factorisation: the transform and validation of its input, seeded restarts, and the factors' order and scale."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd
import scipy.linalg  # noqa: F401  (loads the BLAS that the kernels call, so that threadpool_limits finds it)

from omics_lib.decomposition.nmf import kernels
from omics_lib.decomposition.nmf.solvers import Loss, MapFunction, Problem, Solution, solve_hals_nmf, solve_kl_nmf
from omics_lib.decomposition.nmf.spectral_cg import solve_spectral_cg
from omics_lib.errors import InputError, format_list
from omics_lib.threads import open_thread_pool
from omics_lib.validation import check_choice, check_count, check_probability, validate_matrix

Solver = Literal["fast", "spectral_cg"]
Transform = Literal["relative", "minmax", "log", "none"]


@dataclass(frozen=True)
class Factorisation:
    """``x ≈ W @ H``, with factors numbered from 1.

    Attributes
    ----------
    W, H
        Genes by factors, each column of length 1; and factors by samples, the largest row sum first.
    objective
        Half the sum of squared residuals, or the Kullback–Leibler divergence.
    converged
        Whether the solver met its tolerance within ``max_rounds`` iterations.
    trace
        The objective by iteration.
    """

    W: pd.DataFrame
    H: pd.DataFrame
    objective: float
    converged: bool
    trace: pd.Series
    loss: Loss

    @property
    def classes(self) -> pd.Series:
        """Each sample's largest factor in H."""
        return self.H.idxmax().rename("class")

    @property
    def shares(self) -> pd.DataFrame:
        """H with each column scaled to sum to 1. For proportions of RNA, see :func:`mixtures`."""
        return self.H / self.H.sum().clip(lower=1e-300)

    @cached_property
    def membership(self) -> pd.DataFrame:
        """Each factor's proportion of each sample's fitted value, averaged over genes."""
        w, h = self.W.to_numpy(), self.H.to_numpy()
        fitted = w @ h
        inverse = np.divide(1, fitted, out=np.zeros_like(fitted), where=fitted > 1e-12 * fitted.max())
        return self.H * (w.T @ inverse) / np.count_nonzero(inverse, axis=0).clip(1)

    def __repr__(self) -> str:
        state = "converged" if self.converged else "not converged"
        return f"Rank {len(self.H)} NMF of {len(self.W):,} × {self.H.shape[1]}: objective {self.objective:.6g}, {state}"


def nmf(
    x: pd.DataFrame,
    rank: int,
    *,
    solver: Solver = "fast",
    loss: Loss = "frobenius",
    restarts: int = 1,
    seed: int = 0,
    tolerance: float = 1e-4,
    max_rounds: int = 1000,
    rho: float = 0.65,
) -> Factorisation:
    """Non-negative matrix factorisation (NMF): approximate a matrix by a product of two non-negative matrices.

    Nothing is transformed here, and the transform decides the result: see :func:`nmf_input`.

    Parameters
    ----------
    x, rank
        Genes by samples, and the number of factors.
    solver
        ``"fast"`` is HALS with momentum, or multiplicative updates for the KL loss. ``"spectral_cg"`` is the method
        of Wan et al. 2019, with their stopping rules and the backtracking factor ``rho``.
    loss
        ``"frobenius"`` or ``"kl"`` (Kullback–Leibler).
    restarts, seed
        The best of this many random starts is kept. Start ``n`` depends only on ``seed``, ``rank`` and ``n``. The fast
        solver compares its starts on a weighted sample of the genes, and refines the best on all of them.
    tolerance, max_rounds
        For the Frobenius loss, a bound on :func:`kkt_residual`. For KL, on the relative decrease over 10 iterations.
        ``max_rounds`` is the maximum number of iterations.
    rho
        The factor by which ``"spectral_cg"`` shortens a step that is too long.

    Returns
    -------
    Factorisation

    Examples
    --------
    >>> x = pd.DataFrame({"a": [4, 0, 2], "b": [0, 3, 3], "mix": [3, 1, 2.5]})
    >>> result = nmf(x, 2)
    >>> np.allclose(result.W @ result.H, x, atol=1e-3), result.converged
    (True, True)
    """
    check_count("rank", rank)
    check_count("restarts", restarts)
    fitter = NmfFitter(x, solver=solver, loss=loss, seed=seed, tolerance=tolerance, max_iterations=max_rounds, rho=rho)
    if rank > min(x.shape):
        raise InputError(f"The rank, {rank}, exceeds the size of the matrix: {x.shape[0]:,} × {x.shape[1]}.")
    with open_thread_pool() as pool:  # parallel over starts or, if there is only one, over its genes
        if restarts == 1:
            starts = [fitter.fit_random_start(fitter.problem, rank, 0, pool.map)]
        else:
            problem = fitter.problem.build_sketch(loss) if solver == "fast" else fitter.problem
            starts = list(pool.map(lambda start: fitter.fit_random_start(problem, rank, start), range(restarts)))
        return fitter.refine_best_random_start(starts, max_rounds, pool.map)


def kkt_residual(x: pd.DataFrame, result: Factorisation) -> float:
    """Compute the Karush–Kuhn–Tucker (KKT) residual of the Frobenius loss, which is 0 at a stationary point.

    It is the norm of the projected gradient relative to that of the residual. The gradient of each column of W is
    divided by the norm of its row of H, and conversely.

    Parameters
    ----------
    x, result
        The matrix, and its factorisation.

    Returns
    -------
    float
    """
    w, h = np.array(result.W.T, order="C"), np.array(result.H, order="C")
    values = x.loc[result.W.index, result.H.columns].to_numpy(dtype=float)
    residual = w.T @ h - values
    violation = sum(kernels.compute_kkt_violation(u, v @ a, v @ v.T) for u, v, a in [(w, h, values.T), (h, w, values)])
    return float(np.sqrt(violation) / Problem(values).compute_kkt_denominator(np.vdot(residual, residual) / 2))


def validate_non_negative(x: pd.DataFrame) -> np.ndarray:
    values = validate_matrix(x)
    if not (minimum := values.min()) >= 0:
        kind, advice = ("negative", "Transform first") if minimum < 0 else ("missing", "Drop them")
        genes = x.index[(values < 0 if minimum < 0 else np.isnan(values)).any(axis=1)]
        raise InputError(f"NMF cannot use {kind} values, as in {len(genes):,} genes: {format_list(genes)}. {advice}.")
    return values


@dataclass
class NmfFitter:
    """Fits one matrix at any rank and from any start."""

    x: pd.DataFrame
    loss: Loss
    seed: int
    tolerance: float
    max_iterations: int
    solver: Solver = "fast"
    rho: float = 0.65

    def __post_init__(self) -> None:
        check_choice("solver", self.solver, get_args(Solver))
        check_choice("loss", self.loss, get_args(Loss))
        check_count("max_rounds", self.max_iterations)
        check_probability("rho", self.rho)
        if self.solver == "spectral_cg" and self.loss == "kl":
            raise InputError("The spectral_cg solver minimises only the Frobenius loss. Use the fast solver for KL.")
        self.problem = Problem(validate_non_negative(self.x))
        if len(empty := self.x.columns[~self.problem.values.any(axis=0)]):
            raise InputError(f"NMF cannot fit a sample that is zero in every gene: {format_list(empty)}. Exclude it.")

    def fit_random_start(self, problem: Problem, rank: int, start: int, map_batches: MapFunction = map) -> Solution:
        rng = np.random.default_rng([self.seed, rank, start])

        def draw_initial_weights(
            ids: pd.Index,
        ) -> np.ndarray:  # assigned by id, so that input order cannot matter
            return np.abs(rng.normal(size=(len(ids), rank)))[ids.argsort().argsort()]

        h = np.ascontiguousarray(draw_initial_weights(self.x.columns).T)
        if self.solver == "spectral_cg":
            return solve_spectral_cg(problem, draw_initial_weights(self.x.index), h, self.rho, self.max_iterations)
        if self.loss == "kl":
            return solve_kl_nmf(problem, h, self.tolerance, self.max_iterations)
        return solve_hals_nmf(problem, h, self.tolerance, self.max_iterations, map_batches)

    def refine_best_random_start(
        self, starts: list[Solution], iterations: int, map_batches: MapFunction = map
    ) -> Factorisation:
        """Continue the best start on all genes if it fitted only the sketch, and then order and scale its factors."""
        solution = min(starts, key=lambda start: start.objective)
        if len(solution.w) < len(self.x) and self.loss == "kl":
            solution = solve_kl_nmf(self.problem, solution.h, self.tolerance, iterations, warm_start=True)
        elif len(solution.w) < len(self.x):
            solution = solve_hals_nmf(self.problem, solution.h, self.tolerance, iterations, map_batches)
        h, norms = solution.h_for_unit_w, np.sqrt(np.einsum("ik,ik->k", solution.w, solution.w))
        order = np.argsort(-h.sum(axis=1), kind="stable")
        w = solution.w @ np.diag(1 / np.where(norms > 0, norms, 1))[:, order]
        factors = pd.RangeIndex(1, len(h) + 1, name="factor")
        return Factorisation(
            W=pd.DataFrame(w, self.x.index, factors, copy=False),
            H=pd.DataFrame(h[order], factors, self.x.columns),
            objective=solution.objective,
            converged=solution.converged,
            trace=pd.Series(solution.trace, name="objective").rename_axis("round"),
            loss=self.loss,
        )


def nmf_input(x: pd.DataFrame, transform: Transform, *, like: pd.DataFrame | None = None) -> pd.DataFrame:
    """Transform non-negative values on a linear scale, dropping the genes that do not vary.

    Parameters
    ----------
    x
        Genes by samples.
    transform
        ``"relative"`` divides each gene by its mean plus the median gene's, so that a few abundant genes do not decide
        the fit and weakly expressed ones do not add noise. Like ``"none"``, it keeps the scale on which RNA mixes.
        ``"minmax"`` scales each gene to run from 0 to 1, and ``"log"`` takes log2(x + 1).
    like
        Take the genes, their means and their ranges from this matrix, as new samples need.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> nmf_input(pd.DataFrame([[2, 4, 10], [5, 5, 5]]), "minmax").to_numpy()
    array([[0.  , 0.25, 1.  ]])
    """
    check_choice("transform", transform, get_args(Transform))
    reference = x if like is None else like
    values = validate_non_negative(reference)
    minimum, ranges = values.min(axis=1), np.ptp(values, axis=1)
    x = x.loc[reference.index[ranges > 0]]
    if transform == "minmax":
        return x.sub(minimum[ranges > 0], axis=0).div(ranges[ranges > 0], axis=0).clip(0, 1)
    if transform == "relative":
        means = values.mean(axis=1)[ranges > 0]
        return x.div(means + np.median(means), axis=0)
    return np.log2(x + 1) if transform == "log" else x
