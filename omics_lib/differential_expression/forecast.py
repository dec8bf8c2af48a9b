"""How many genes a larger study would find, from the distribution of true effects that this one implies."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.linalg import null_space
from scipy.special import chdtri, fdtri, ndtr, stdtrit

from omics_lib.design.design import Design
from omics_lib.design.groups import Contrast
from omics_lib.design.permutation import compute_permutation_p
from omics_lib.differential_expression.model_input import prepare_model_input, resolve_design
from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.errors import InputError
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.thresholds import MIN_LIST_LENGTH, SIGNIFICANCE_LEVEL
from omics_lib.validation import check_count, check_probability

# True effects, in standard errors of the present study, and the bins in which its t statistics are counted.
_EFFECTS = np.r_[0, np.arange(0.5, 6, 0.25), np.arange(6, 22.0)]
_BINS = np.r_[np.arange(0, 8, 0.2), np.arange(8, 20.0), np.inf]
_ITERATIONS, _NULL_PSEUDOCOUNT, _ROTATIONS, _INTERVAL_QUANTILES = 100, 10, 200, np.array([0.1, 0.9])
_BATCH_GENES = 1000
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(12)
_DEFAULT_SIZES = (3, 4, 6, 10, 15, 20, 30, 50, 100, 200, 500, 1000, 2000, 5000)
# Set on real cohorts, which docs/methods/calibration.md names.
_NULL_SCALE_WITH_SIGNAL, _NULL_SCALE_WITHOUT_SIGNAL, _BETWEEN_STUDY_SD = 0.87, 1.1, 0.2


def forecast(
    x: pd.DataFrame | Rescaled,
    groups: pd.Series | Design,
    *,
    sizes: Iterable[int] | None = None,
    q: float = 0.05,
    reference: str | None = None,
    contrast: Contrast = None,
    blocks: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    trend: bool | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Run a power analysis: the expected number of significant genes in a new study of each size.

    The new study has the same design, depth and kind of samples. If the present groups differ no more than random
    ones might, the broad differences between them count as noise, and only ``high`` supposes that they are real.

    Parameters
    ----------
    x, groups, reference, contrast, blocks, covariates, trend
        As for :func:`differential`.
    sizes
        Samples in each group, or subjects if the comparison is between subjects. For a slope, the samples in all.
        By default, the present size and up to five round sizes above it.
    q
        The false discovery rate of the list.
    seed
        Seeds the rotation test.

    Returns
    -------
    DataFrame
        By ``size``: the expected ``discoveries``, and a range from ``low`` to ``high`` that is meant to hold what about
        four new studies in five would give.

    Examples
    --------
    >>> x = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 8)))
    >>> x.iloc[:200, 4:] += 2
    >>> forecast(x, pd.Series(list("aaaabbbb")), sizes=[20])["discoveries"].round(-2).tolist()
    [200]
    """
    check_probability("q", q)
    design = resolve_design(x, groups, reference=reference, contrast=contrast, blocks=blocks, covariates=covariates)
    effective_size, present = compute_effective_group_size(design)
    sizes = [round(present), *(n for n in _DEFAULT_SIZES if n > round(present))][:6] if sizes is None else list(sizes)
    for size in sizes:
        check_count("Each size", size, minimum=2)
    model = prepare_model_input(x, design, trend=trend).model
    fit = model.estimate_contrast(design.contrast)
    t, p = fit.run_t_test(design.min_log2_fold_change)
    if not (tested := np.isfinite(t)).any():
        raise InputError("No gene varies within the groups, so there is nothing to forecast from.")
    t, freedom = np.abs(t[tested]), float(np.median(fit.freedom[tested]))
    if (key := ("forecast", tested.tobytes())) not in model.results:
        values = model.solution.observations.centred.T[tested]
        residuals = values @ null_space(design.matrix.T) / np.sqrt(fit.variance[tested, None])
        model.results[key] = values, _estimate_effective_gene_count(residuals)
    values, factors = model.results[key]

    has_signal = (benjamini_hochberg(p) < SIGNIFICANCE_LEVEL).sum() >= MIN_LIST_LENGTH or _run_rotation_test(
        values, design, seed
    ) <= SIGNIFICANCE_LEVEL
    scenarios = _build_power_scenarios(
        np.quantile(t, 0.8) / stdtrit(freedom, 0.9), factors, design.freedom, bool(has_signal)
    )

    level = 2 * q if design.min_log2_fold_change else q  # beyond a threshold, t has only one tail
    new_freedom = [freedom + design.freedom * (size - present) / (present - 1) for size in sizes]
    table = pd.DataFrame(index=pd.Index(sizes, name="size"))
    for name, (noise, strength) in scenarios.items():
        proportions = _estimate_effect_distribution(t, freedom, noise)
        table[name] = [
            _compute_expected_significant_count(
                _EFFECTS * strength * np.sqrt(size / effective_size), proportions, max(df, 1), len(t), level
            )
            for size, df in zip(sizes, new_freedom, strict=True)
        ]
    low, high = table.min(axis=1), table.max(axis=1)
    # A short list also varies as any count does.
    return table.assign(low=(low - 2 * low**0.5).clip(lower=0), high=high + 2 * high**0.5).round().astype(int)


def _build_power_scenarios(
    width: float, factors: float, freedom: int, has_signal: bool
) -> dict[str, tuple[float, float]]:
    """For the forecast and each end of its range: the noise in this study's t, and a factor for every effect.

    Genes move together, so in one study the noise is wider or narrower than usual in all of them at once. If the bulk
    of the statistics has a ``width`` of more than 1, that is mostly noise, as far as chance could have widened it.
    """
    narrow, wide = np.sqrt(fdtri(factors, factors * freedom, _INTERVAL_QUANTILES))
    noise = (
        np.clip(_NULL_SCALE_WITH_SIGNAL * width, narrow, wide)
        if has_signal
        else _NULL_SCALE_WITHOUT_SIGNAL * max(1, width)
    )
    effect_factor = np.exp(
        np.hypot(np.log(fdtri(factors * freedom, factors * freedom, _INTERVAL_QUANTILES[1])) / 2, _BETWEEN_STUDY_SD)
    )
    return {"discoveries": (noise, 1), "low": (max(wide, noise), 1 / effect_factor), "high": (narrow, effect_factor)}


def compute_effective_group_size(design: Design) -> tuple[float, float]:
    """The size of equal groups that would be as precise as the present ones, and their mean size."""
    if design.weights.empty:
        return (count := design.permutation_plan["unit"].nunique()), count
    sizes, squares = design.replicates, design.weights[design.weights != 0] ** 2
    return squares.sum() / (squares / sizes).sum(), max(sizes.mean(), 1.5)


def _estimate_effective_gene_count(noise: np.ndarray) -> float:
    """How many independent genes would vary as much in sum as these correlated ones do, from their residuals."""
    gram, freedom = noise.T @ noise, noise.shape[1]
    if freedom == 1:
        return 5.0  # cannot be estimated; among the lowest that real studies show
    dispersion = ((gram**2).sum() - np.trace(gram) ** 2 / freedom) / ((freedom - 1) * (freedom + 2))
    return float(np.clip((np.trace(gram) / freedom) ** 2 / max(dispersion, 1e-12), 1, len(noise)))


def _run_rotation_test(values: np.ndarray, design: Design, seed: int) -> float:
    """How often a random direction among the samples has genes that follow it as closely as they follow the effect.

    This is a rotation test, whose P can be small even where there are few permutations.
    """
    effect = np.linalg.pinv(design.matrix).T @ design.contrast
    space = null_space(design.null_matrix.T)
    draws = np.random.default_rng(seed).normal(size=(len(effect), _ROTATIONS - 1))
    directions = space.T @ np.column_stack([effect, draws[design.samples.astype(str).argsort().argsort()]])
    null_residuals = values @ space
    variance = (null_residuals**2).mean(axis=1, keepdims=True)
    null_residuals /= np.sqrt(variance + np.median(variance))
    directions, scores = (directions / np.linalg.norm(directions, axis=0)).astype(np.float32), np.zeros(_ROTATIONS)
    for genes in np.array_split(null_residuals.astype(np.float32), len(values) // _BATCH_GENES + 1):
        squares = np.square(genes @ directions)
        scores += np.einsum("ij,ij,ij->j", squares, squares, squares)
    return compute_permutation_p(scores[0], scores)


@lru_cache
def _compute_sd_quantiles(freedom: float) -> np.ndarray:
    """The ratio of an estimated to a true standard deviation, at each quadrature node."""
    return np.sqrt(chdtri(freedom, ndtr(_NODES)) / freedom)


def _compute_t_tail_probabilities(
    cuts: np.ndarray, effects: np.ndarray, freedom: float, noise: float = 1
) -> np.ndarray:
    """Cuts by effects: the chance that a gene's t passes the cut, averaged over the error of its variance."""
    scaled_cuts, effects = cuts[:, None, None] * _compute_sd_quantiles(freedom), effects[:, None]
    return (ndtr((effects - scaled_cuts) / noise) + ndtr((-effects - scaled_cuts) / noise)) @ _WEIGHTS / _WEIGHTS.sum()


def _estimate_effect_distribution(t: np.ndarray, freedom: float, noise: float) -> np.ndarray:
    """The share of genes with each true effect that best explains the statistics, by expectation–maximisation."""
    counts = np.histogram(t[t > 0], _BINS)[0]  # t is 0 within a fold change threshold, and those genes are null
    likelihood = -np.diff(_compute_t_tail_probabilities(_BINS, _EFFECTS, freedom, noise), axis=0) + 1e-300
    proportions = np.r_[len(_EFFECTS), np.ones(len(_EFFECTS) - 1)]
    for _ in range(_ITERATIONS):
        proportions = proportions * (counts / (likelihood @ proportions) @ likelihood)
        proportions[0] += _NULL_PSEUDOCOUNT
    proportions[0] += np.count_nonzero(t == 0)
    return proportions / proportions.sum()


def _compute_expected_significant_count(
    effects: np.ndarray, proportions: np.ndarray, freedom: float, genes: int, q: float
) -> int:
    """Benjamini and Hochberg's rule, applied to the expected distribution of P values."""
    proportion = 1.0
    for _ in range(200):
        proportion, before = (
            (
                _compute_t_tail_probabilities(-stdtrit(freedom, [q * proportion / 2]), effects, freedom) @ proportions
            ).item(),
            proportion,
        )
        if (before - proportion) * genes < 0.05 or proportion * genes < 0.5:
            break
    return round(proportion * genes)
