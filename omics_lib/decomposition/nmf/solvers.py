"""The default solvers (accelerated HALS, and multiplicative updates), and the sample of genes that starts run on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import rel_entr

from omics_lib.decomposition.nmf import kernels

MapFunction = Callable[..., Iterable[tuple]]
_KL_ITERATIONS_PER_CHECK = 10
_CELLS_PER_BATCH = 400_000
Loss = Literal["frobenius", "kl"]
_SKETCH_SIZE = 512


@dataclass(frozen=True)
class Solution:
    w: np.ndarray
    h: np.ndarray
    trace: dict[int, float]  # iteration to objective
    converged: bool

    @property
    def objective(self) -> float:
        return float(self.trace[max(self.trace)])

    @property
    def h_for_unit_w(self) -> np.ndarray:
        """H for unit-norm columns of W, without which the largest factor of a sample is arbitrary."""
        return self.h * np.sqrt(np.einsum("ik,ik->k", self.w, self.w))[:, None]


@dataclass(frozen=True)
class Problem:
    """A matrix, and what any number of fits of it share."""

    values: np.ndarray

    @cached_property
    def tiles(self) -> np.ndarray:
        return kernels.split_into_gene_tiles(self.values)

    @cached_property
    def sum_of_squares(self) -> float:
        return float(np.vdot(self.tiles, self.tiles))

    @cached_property
    def scaled_tiles(self) -> tuple[np.ndarray, float]:
        """The tiles over their mean in single precision, which halves the time of a KL iteration, and that mean."""
        scale = float(self.values.mean())
        return (self.tiles / scale).astype(np.float32), scale

    @cached_property
    def _kl_divergence_constant(self) -> float:
        return float(np.vdot(self.tiles, np.log(np.where(self.tiles > 0, self.tiles, 1))) - self.tiles.sum())

    def compute_kl_divergence(self, w: np.ndarray, h: np.ndarray) -> float:
        """Return the Kullback–Leibler loss, for a tiled ``w``."""
        fitted = h.T @ w
        return max(0.0, self._kl_divergence_constant + fitted.sum() - np.vdot(self.tiles, np.log(fitted, out=fitted)))

    def build_sketch(self, loss: Loss) -> Problem:
        """Return the smaller problem on which random starts are compared."""
        return Problem(sample_weighted_genes(self.values, loss))

    def compute_kkt_denominator(self, objective: float) -> float:
        """Return the denominator of the KKT residual: the residual's norm, floored because it is 0 in an exact fit."""
        return float(np.sqrt(max(2 * objective, 1e-6 * self.sum_of_squares)))


def solve_hals_nmf(
    problem: Problem, h: np.ndarray, tolerance: float, max_iterations: int, map_batches: MapFunction = map
) -> Solution:
    """Alternate coordinate descent on W and H, with momentum on H.

    An iteration that momentum makes worse is reverted, so the objective never rises. The tiles are summed in the same
    few batches whether or not ``map_batches`` runs them in parallel, so the result is the same.
    """
    a = problem.tiles
    w, trial_w = np.zeros((2, len(a), len(h), kernels.TILE_SIZE))
    batch_count = int(np.clip(2 * (a.size // _CELLS_PER_BATCH), 1, 8))
    batches = [slice(len(a) * n // batch_count, len(a) * (n + 1) // batch_count) for n in range(batch_count)]
    map_batches = map_batches if batch_count > 1 else map
    sweeps = 3 if h.shape[1] < 64 else 6  # sweeps are cheap beside a pass over many samples

    def update_w_batch(batch: slice) -> tuple:
        return kernels.update_w_frobenius(a[batch], trial_h, w[batch], trial_w[batch], sweeps)

    trial_h, unaccelerated_h, trace, objective, momentum = h, h, {}, np.inf, 0.5
    for iteration in range(1, max_iterations + 1):
        wa, ww, violation = map(sum, zip(*map_batches(update_w_batch, batches), strict=True))
        trial_objective = max(0.0, (problem.sum_of_squares + np.vdot(ww @ trial_h - 2 * wa, trial_h)) / 2)
        if trial_objective > objective and trial_h is not unaccelerated_h:
            trial_h, momentum = unaccelerated_h, momentum / 2
            continue
        w, trial_w, h, objective = trial_w, w, trial_h, trial_objective
        trace[iteration] = objective
        violation += kernels.compute_kkt_violation(h, wa, ww)
        if converged := np.sqrt(violation) <= tolerance * problem.compute_kkt_denominator(objective):
            break
        previous, unaccelerated_h = unaccelerated_h, h.copy()
        kernels.run_coordinate_descent(unaccelerated_h, wa, ww, 30)
        extrapolation = momentum * (unaccelerated_h - previous)
        trial_h = np.maximum(unaccelerated_h + extrapolation, 0) if iteration > 1 else unaccelerated_h
        momentum += (1 - momentum) * 0.1
    return Solution(kernels.join_gene_tiles(w, len(problem.values)), h, trace, bool(converged))


def solve_kl_nmf(
    problem: Problem, h: np.ndarray, tolerance: float, max_iterations: int, *, warm_start: bool = False
) -> Solution:
    """Multiplicative updates with momentum, until 10 iterations lower the divergence by under ``tolerance`` of it.

    If momentum makes those iterations worse, they are reverted and it is halved. With ``warm_start``, ``h`` is near the
    solution, and W starts from least squares so as not to perturb it.
    """
    a, scale = problem.scaled_tiles
    rounding_error = 1e-12 * scale * problem.values.size
    h = np.maximum(h / h.mean(), 1e-3 if warm_start else 0).astype(np.float32)
    w = np.ones((len(a), len(h), kernels.TILE_SIZE), np.float32)
    if warm_start:
        min_w = 0.01 * a.sum(axis=1, keepdims=True) / h.sum() + kernels.MIN_ENTRY  # a zero could never grow
        w = np.maximum(np.linalg.pinv(h.T, rcond=1e-4) @ a, min_w)
    h_step, w_step = np.ones_like(h), np.ones_like(w)
    trace, objective, momentum, converged = {}, np.inf, 0.7, False
    for start in range(0, max_iterations, _KL_ITERATIONS_PER_CHECK):
        trial_w, trial_h, stop = w.copy(), h.copy(), min(start + _KL_ITERATIONS_PER_CHECK, max_iterations)
        kernels.run_kl_iterations(a, trial_h, trial_w, h_step, w_step, momentum * (np.arange(start, stop) > 1))
        trial_objective = problem.compute_kl_divergence(trial_w, scale * trial_h.astype(float))
        if trial_objective > objective + rounding_error:
            momentum /= 2
            continue
        converged = objective - trial_objective <= tolerance * trial_objective + rounding_error
        w, h, objective = trial_w, trial_h, trial_objective
        trace[stop] = objective
        if converged:
            break
    w = kernels.join_gene_tiles(w, len(problem.values)).astype(float)
    w[w < 100 * kernels.MIN_ENTRY] = 0
    return Solution(w, scale * h.astype(float), trace, bool(converged))


def compute_gene_losses(values: np.ndarray, fitted: np.ndarray, loss: Loss) -> np.ndarray:
    cells = (values - fitted) ** 2 / 2 if loss == "frobenius" else rel_entr(values, fitted) - values + fitted
    return cells.sum(axis=1)


def sample_weighted_genes(values: np.ndarray, loss: Loss) -> np.ndarray:
    """Return weighted rows whose loss, for any H, estimates that of the whole matrix.

    Given H, the loss is a sum over genes. Genes are sampled systematically, with probability proportional to their loss
    at rank 1, and weighted by the inverse probability. The result is deterministic and independent of row order.
    """
    if len(values) <= _SKETCH_SIZE:
        return values
    losses = compute_gene_losses(values, np.outer(values.sum(axis=1), values.sum(axis=0) / values.sum()), loss)
    order = np.argsort(-losses, kind="stable")
    losses = losses[order].clip(1e-9 * losses.max() + 1e-300)
    # If the first n genes have probability 1, the rest share the remaining draws. The lowest threshold is consistent.
    threshold = (np.cumsum(losses[::-1])[::-1][:_SKETCH_SIZE] / np.arange(_SKETCH_SIZE, 0, -1)).min()
    probabilities = np.minimum(losses / threshold, 1)
    sampled = np.searchsorted(np.cumsum(probabilities), np.arange(_SKETCH_SIZE) + 0.5)
    return values[order[sampled]] / probabilities[sampled, None] ** (0.5 if loss == "frobenius" else 1)
