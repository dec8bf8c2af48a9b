"""The settings of the factorisation, and the comparison of its solvers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from omics_lib.decomposition.nmf.classes import class_agreement
from omics_lib.decomposition.nmf.fit import Factorisation, Transform, kkt_residual, nmf
from omics_lib.decomposition.nmf.mixtures import Mixtures, mixtures
from omics_lib.decomposition.nmf.solvers import Loss, sample_weighted_genes
from omics_lib.decomposition.nmf.survey import Survey

DEFAULT_SOLVER, PAPER_SOLVER = "default solver", "spectral CG"
_PREVIEW_VALUE_COUNT = 100_000


@dataclass(frozen=True)
class SolverComparison:
    """The default solver and the paper's, on one matrix.

    Attributes
    ----------
    table
        By fit: its objective, KKT residual and iterations, and how many samples it classifies as the paper's solver
        does. After the two solvers come repeats of the paper's, with other step factors and starts.
    excess_loss
        By iteration and solver: the objective over the lowest that either reached, minus 1.
    """

    table: pd.DataFrame
    excess_loss: pd.DataFrame


def select_nmf_transform(scale: str) -> Transform:
    """Return a transform that keeps the linear scale. In counts, a few abundant genes would dominate ``"none"``."""
    return "none" if scale in ("linear", "fraction") else "relative"


def select_nmf_loss(transform: Transform, solver: str) -> Loss:
    """Return the Kullback–Leibler loss on a linear scale if ``solver`` supports it, and else the Frobenius loss."""
    return "kl" if transform in ("none", "relative") and solver == "fast" else "frobenius"


def list_feasible_nmf_ranks(ranks: Iterable[int], x: pd.DataFrame) -> list[int]:
    """Return the ``ranks`` that are too low to fit ``x`` exactly, in ascending order."""
    return sorted({rank for rank in ranks if rank < min(x.shape)})


def estimate_mixtures_by_rank(survey: Survey, fit: Factorisation, linear: pd.DataFrame) -> dict[int, Mixtures]:
    """Return the proportions of ``fit`` and the survey's other ranks, for which a large matrix is thinned."""
    step = max(linear.size // _PREVIEW_VALUE_COUNT, 1)
    fits = {rank: replace(other, W=other.W.iloc[::step]) for rank, other in survey.fits.items()} | {len(fit.H): fit}
    return {rank: mixtures(fits[rank], linear.loc[fits[rank].W.index]) for rank in sorted(fits)}


def compare_nmf_solvers(x: pd.DataFrame, rank: int, *, rho: float, seed: int) -> SolverComparison:
    """Minimise the squared error with both solvers, and repeat the paper's on a weighted sample of the genes."""
    fit_as_paper = partial(nmf, rank=rank, solver="spectral_cg", rho=rho, max_rounds=1000, seed=seed)
    fits = {DEFAULT_SOLVER: nmf(x, rank, seed=seed), PAPER_SOLVER: fit_as_paper(x)}
    sketch = pd.DataFrame(sample_weighted_genes(x.to_numpy(), "frobenius"), columns=x.columns)
    repeats = {f"rho = {value}": fit_as_paper(sketch, rho=value) for value in (0.05, 0.35, 0.75)}
    repeats |= {f"another start, {number}": fit_as_paper(sketch, seed=seed + number) for number in (1, 2, 3)}
    traces, rows = pd.DataFrame({name: fit.trace for name, fit in fits.items()}).sort_index(), {}
    for name, fit in (fits | repeats).items():
        agreement = class_agreement(fit.classes, fits[PAPER_SOLVER].classes, permutations=1)
        losses = (fit.objective, kkt_residual(x, fit)) if name in fits else (np.nan, np.nan)
        rows[name] = *losses, fit.converged, fit.trace.index[-1], agreement.correct
    columns = ["objective", "kkt_residual", "converged", "rounds", "same_class"]
    table = pd.DataFrame(rows.values(), pd.Index(rows, name="fit"), columns)
    return SolverComparison(table, (traces / (traces.min(axis=None) or 1) - 1).clip(lower=0))
