"""Alternating least squares by spectral conjugate gradients, then clipping (Wan et al. 2019)."""

import numpy as np

from omics_lib.decomposition.nmf.kernels import compile_with_numba
from omics_lib.decomposition.nmf.solvers import Problem, Solution

Vector = np.ndarray
_DELTA1, _DELTA2, _ETA = 0.4, 1e-4, 1e-3
_MAX_STEPS = 10_000


def solve_spectral_cg(problem: Problem, w: np.ndarray, h: np.ndarray, rho: float, max_iterations: int) -> Solution:
    """Clipping an unconstrained solution does not solve the non-negative problem, so the objective may rise."""
    a, w, trace = problem.values, np.ascontiguousarray(w.T), {}
    ha, hh = h @ a.T, h @ h.T
    threshold = 1e-11 * np.hypot(np.linalg.norm(hh @ w - ha), np.linalg.norm(w @ w.T @ h - w @ a))
    for iteration in range(1, max_iterations + 1):
        w = np.maximum(solve_least_squares(hh, ha, w, problem.sum_of_squares, rho), 0)
        wa, ww = w @ a, w @ w.T
        h = np.maximum(solve_least_squares(ww, wa, h, problem.sum_of_squares, rho), 0)
        ha, hh = h @ a.T, h @ h.T
        trace[iteration] = max(0.0, (problem.sum_of_squares + np.vdot(ww, hh)) / 2 - np.vdot(wa, h))
        h_norm = _compute_projected_gradient_norm(h, ww @ h - wa)  # cheap, and usually over the threshold by itself
        if h_norm < threshold and np.hypot(h_norm, _compute_projected_gradient_norm(w, hh @ w - ha)) < threshold:
            return Solution(w.T, h, trace, converged=True)
    return Solution(w.T, h, trace, converged=False)


def _compute_projected_gradient_norm(x: np.ndarray, gradient: np.ndarray) -> float:
    return float(np.linalg.norm(gradient * ((x > 0) | (gradient < 0))))


def solve_least_squares(
    gram: np.ndarray, target: np.ndarray, start: np.ndarray, sum_of_squares: float, rho: float, tolerance: float = 1e-7
) -> np.ndarray:
    """Minimise (sum_of_squares + <X, gram X>) / 2 − <target, X> without constraints.

    Along each eigenvector of ``gram``, every gradient and direction is a multiple of the first gradient. The steps are
    taken on those few multiples, which gives the same iterates at a cost that does not grow with the genes.
    """
    gradient = gram @ start
    gradient -= target
    objective = (sum_of_squares + np.vdot(gradient, start) - np.vdot(target, start)) / 2
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    metric, cross = ((x @ gradient.T @ eigenvectors * eigenvectors).sum(axis=0) for x in (gradient, start))
    shift = _run_cg_iterations(eigenvalues, metric.clip(0), cross, np.vdot(start, start), objective, rho, tolerance)
    step = (eigenvectors * shift) @ eigenvectors.T @ gradient
    return np.add(step, start, out=step)


@compile_with_numba
def _run_cg_iterations(
    eigenvalues: Vector, metric: Vector, cross: Vector, squares: float, objective: float, rho: float, tolerance: float
) -> Vector:
    """Return the shift from a start whose sum of ``squares`` is given. g is the gradient, and d the direction."""

    def dot(a: Vector, b: Vector) -> float:
        total = 0.0
        for k in range(len(a)):
            total += a[k] * b[k] * metric[k]
        return total

    shift, g = np.zeros(len(eigenvalues)), np.ones(len(eigenvalues))
    d, gg, start_squares = -g, dot(g, g), squares
    for _ in range(_MAX_STEPS):
        gram_d = eigenvalues * d
        slope, curvature, dd = dot(g, d), dot(d, gram_d), dot(d, d)
        if gg < tolerance**2 or not slope < 0:
            break
        step = 1.0  # the objective is quadratic, so the line search needs only these three numbers
        while step > 1e-300 and slope + step * curvature / 2 > _DELTA1 * slope - _DELTA2 * step * dd:
            step *= rho
        decrease = -step * (slope + step * curvature / 2)
        s, y, last_g, last_gg, last_squares = step * d, step * gram_d, g, gg, squares
        shift, g, objective = shift + s, g + y, objective - decrease
        gg, squares = dot(g, g), start_squares + 2 * np.dot(cross, shift) + dot(shift, shift)
        if decrease < tolerance * abs(objective) and abs(squares - last_squares) < tolerance * last_squares:
            break
        dy, dg, gy, gs = dot(d, y), dot(d, g), dot(g, y), dot(g, s)
        c = dy - dg * gy / gg
        if c > _ETA * last_gg:
            theta, beta = (dy - dg * gs / gg) / c, (gy - gs) / c
        else:
            theta, beta = (dy - dg * dot(g, last_g) / gg) / last_gg, gy / last_gg
        d = beta * d - theta * g
        if not dot(g, d) < 0:  # the formula can point uphill, where no step would be accepted
            d = -g
    return shift
