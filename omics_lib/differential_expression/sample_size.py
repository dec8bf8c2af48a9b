"""The sample size that a stated fold change and power need."""

from bisect import bisect_left

import numpy as np
from scipy.special import nctdtr, stdtrit

from omics_lib.differential_expression.differential import Differential
from omics_lib.differential_expression.forecast import compute_effective_group_size
from omics_lib.errors import InputError
from omics_lib.validation import check_probability

_SIZES = range(2, 10_000)


def estimate_sample_size(
    result: Differential, *, fold_change: float = 2, power: float = 0.8, q: float = 0.05, proportion: float = 0.05
) -> int | None:
    """Estimate the samples a group that a new study needs, if its genes vary as those of a pilot study do.

    Each gene is tested at the level α that gives the false discovery rate ``q``, where α (1 − proportion) (1 − q) =
    q × proportion × power. Power is that of the t test, averaged over the genes' standard errors.

    Parameters
    ----------
    result
        The pilot study's test. For a slope, the size is the total, and the change is over the variable's range.
    fold_change, power
        The change to detect, and the proportion of the genes with that change that should be significant.
    q, proportion
        The false discovery rate, and the proportion of all genes that are assumed to change.

    Returns
    -------
    int or None
        None if 10,000 would not be enough.
    """
    for name, value in {"power": power, "q": q, "proportion": proportion}.items():
        check_probability(name, value)
    if not fold_change > 1:
        raise InputError(f"fold_change must be above 1, not {fold_change}.")
    design, errors = result.design, result.error.dropna()
    if errors.empty:
        raise InputError("No gene has a standard error, so there is nothing to estimate a sample size from.")
    effective_size, size = compute_effective_group_size(design)
    effect = np.log2(fold_change) / (1 if design.predictor is None else np.ptp(design.predictor))
    signal = max(effect - design.min_log2_fold_change, 0) / np.quantile(errors, np.arange(0.01, 1, 0.02))
    alpha = min(q * proportion * power / ((1 - q) * (1 - proportion)), 1)

    def compute_power(new_size: int) -> float:
        freedom = design.freedom * (new_size - 1) / (size - 1)
        critical = stdtrit(freedom, 1 - alpha / 2)
        return 1 - np.nan_to_num(nctdtr(freedom, signal * np.sqrt(new_size / effective_size), critical)).mean()

    index = bisect_left(_SIZES, power, key=compute_power)
    return _SIZES[index] if index < len(_SIZES) else None
