"""The inner loops of NMF, compiled.

Matrices are transposed and cut into tiles of genes, ``[tile, sample or factor, gene]``. One tile fits in the
processor's cache, so each iteration reads the data from memory once, and every inner loop runs along genes.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numba import njit

TILE_SIZE = 256
MIN_ENTRY = np.float32(1e-12)


def compile_with_numba(function: Callable[..., Any], *, fastmath: bool = False) -> Any:
    """Compile with numba, and cache the result on disk if possible."""
    dispatcher = njit(nogil=True, fastmath=fastmath, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the package directory nor the home directory is writable
        dispatcher.enable_caching()
    return dispatcher


_compile_fastmath = partial(compile_with_numba, fastmath=True)
# A helper that is compiled on its own rounds one way when fresh, and another way from the cache.
_compile_inline = njit(inline="always")


def split_into_gene_tiles(values: np.ndarray) -> np.ndarray:
    """Tile a matrix with genes in rows. The padding genes are zero, and so change no fit."""
    padded = np.pad(values, [(0, -len(values) % TILE_SIZE), (0, 0)])
    return np.ascontiguousarray(padded.reshape(-1, TILE_SIZE, values.shape[1]).transpose(0, 2, 1), dtype=float)


def join_gene_tiles(tiles: np.ndarray, gene_count: int) -> np.ndarray:
    return tiles.transpose(0, 2, 1).reshape(-1, tiles.shape[1])[:gene_count]


@_compile_fastmath
def _subtract_weighted_rows(out: np.ndarray, start: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> None:
    """out = start − weights @ rows, three rows at a time, since loads and stores cost more than the arithmetic."""
    last = len(rows) - 1
    for first in range(0, len(rows), 3):
        a, b, c = rows[first], rows[min(first + 1, last)], rows[min(first + 2, last)]
        u = weights[first]
        v = weights[first + 1] if first < last else 0.0
        w = weights[first + 2] if first + 1 < last else 0.0
        if first:
            for i in range(len(out)):
                out[i] -= u * a[i] + v * b[i] + w * c[i]
        else:
            for i in range(len(out)):
                out[i] = start[i] - (u * a[i] + v * b[i] + w * c[i])


@_compile_fastmath
def run_coordinate_descent(x: np.ndarray, target: np.ndarray, gram: np.ndarray, sweeps: int) -> None:
    """Coordinate descent, in place, on <x, gram x> / 2 − <target, x> with x non-negative."""
    negative_gradient = np.empty(x.shape[1])
    for _ in range(sweeps):
        for k in range(len(x)):
            _subtract_weighted_rows(negative_gradient, target[k], gram[k], x)
            row, inverse = x[k], 1 / gram[k, k] if gram[k, k] > 0 else 0.0
            for i in range(len(row)):
                row[i] = max(row[i] + negative_gradient[i] * inverse, 0.0)


@_compile_fastmath
def compute_kkt_violation(x: np.ndarray, target: np.ndarray, gram: np.ndarray) -> float:
    """Return the squared projected gradient of <x, gram x> / 2 − <target, x>, invariant to the factors' scale."""
    total, negative_gradient = 0.0, np.empty(x.shape[1])
    for k in range(len(x)):
        _subtract_weighted_rows(negative_gradient, target[k], gram[k], x)
        squares, row = 0.0, x[k]
        for i in range(len(row)):
            projected = negative_gradient[i] if row[i] > 0 else max(negative_gradient[i], 0.0)
            squares += projected * projected
        total += squares / gram[k, k] if gram[k, k] > 0 else 0.0
    return total


@_compile_fastmath
def update_w_frobenius(a: np.ndarray, h: np.ndarray, w: np.ndarray, new_w: np.ndarray, sweeps: int) -> tuple:
    """Write the updated W to ``new_w``. Return W'A, W'W and its KKT violation."""
    gram, wa, ww, violation = h @ h.T, np.zeros_like(h), np.zeros((len(h), len(h))), 0.0
    for tile in range(len(a)):
        x, target = new_w[tile], h @ a[tile]
        for k in range(len(h)):
            for i in range(TILE_SIZE):
                x[k, i] = w[tile, k, i]
        run_coordinate_descent(x, target, gram, sweeps)
        violation += compute_kkt_violation(x, target, gram)
        wa += x @ a[tile].T
        ww += x @ x.T
    return wa, ww, violation


@_compile_inline
def _divide_by_fitted_values(a: np.ndarray, h_transposed: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    """A / WH for one tile."""
    np.dot(h_transposed, w, out)
    for sample in range(len(a)):
        for i in range(TILE_SIZE):
            out[sample, i] = a[sample, i] / out[sample, i]


@_compile_inline
def _apply_multiplicative_update(
    x: np.ndarray, step: np.ndarray, numerator: np.ndarray, denominator: np.ndarray, momentum: float
) -> None:
    """Apply a multiplicative step with momentum. Entries are floored, because a zero could never grow."""
    one, half, momentum32 = np.float32(1), np.float32(0.5), np.float32(momentum)
    for k in range(len(x)):
        inverse = one / denominator[k]
        for i in range(x.shape[1]):
            step[k, i] = numerator[k, i] * inverse * (one + momentum32 * min(max(step[k, i] - one, -half), half))
            x[k, i] = max(x[k, i] * step[k, i], MIN_ENTRY)


@_compile_fastmath
def run_kl_iterations(
    a: np.ndarray, h: np.ndarray, w: np.ndarray, h_step: np.ndarray, w_step: np.ndarray, momenta: np.ndarray
) -> None:
    """For each momentum, one multiplicative update of W and then of H, in place and in single precision."""
    quotient, w_numerator, tile_numerator = np.empty_like(a[0]), np.empty_like(w[0]), np.empty_like(h)
    for momentum in momenta:
        h_sums, h_transposed, h_numerator = h.sum(axis=1), h.T.copy(), np.zeros_like(h)
        w_sums = np.zeros_like(h_sums)
        for tile in range(len(a)):
            _divide_by_fitted_values(a[tile], h_transposed, w[tile], quotient)
            np.dot(h, quotient, w_numerator)
            _apply_multiplicative_update(w[tile], w_step[tile], w_numerator, h_sums, momentum)
            _divide_by_fitted_values(a[tile], h_transposed, w[tile], quotient)
            np.dot(w[tile], quotient.T, tile_numerator)
            h_numerator += tile_numerator
            for k in range(len(h)):
                w_sums[k] += w[tile, k].sum()
        _apply_multiplicative_update(h, h_step, h_numerator, w_sums, momentum)
