"""Whether and how to normalise values that are not counts, and whether spike-ins agree with the genes."""

from enum import Enum, auto

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from omics_lib.preprocessing.counts import compute_library_sizes
from omics_lib.preprocessing.scales import Scale

MIN_TRANSCRIPTOME_GENES = 200  # in a smaller panel, most genes may truly change
# In log2: the range of offsets among normalised samples, and a shift between groups that is too large to ignore.
_NORMALISED_RANGE, _GLOBAL_SHIFT = np.log2(1.2), np.log2(1.3)
_EQUAL_RANGE, _SPIKE_IN_SHIFT, _SPIKE_IN_LEVEL = np.log2(1.02), np.log2(1.5), 0.01


class Normalisation(Enum):
    NOT_NEEDED = auto()
    TMM = auto()
    AMBIGUOUS = auto()  # replicates are on one level, and most genes shift with the groups


def convert_to_linear_scale(x: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """Return non-negative linear values. A minimum of 0 marks logs as log2(x + 1)."""
    return 2**x - (x.min(axis=None) == 0) if scale == "log" else x.clip(lower=0)


def estimate_log_tmm_offsets(linear: pd.DataFrame) -> pd.Series:
    """Return the log2 of each sample's TMM-adjusted total, centred on 0."""
    offsets = np.log2(compute_library_sizes(linear, tmm=True))
    return offsets - offsets.mean()


def has_equal_totals(linear: pd.DataFrame) -> bool:
    """Return whether a transcriptome's samples have one total, as TPM and CPM do."""
    totals = linear.sum()
    return len(linear) >= MIN_TRANSCRIPTOME_GENES and bool(totals.max() < 2**_EQUAL_RANGE * totals.min())


def choose_normalisation(linear: pd.DataFrame, offsets: pd.Series, groups: pd.Series, *, is_log: bool) -> Normalisation:
    """Decide from the TMM ``offsets``: their range within ``groups``, between them, and beside the totals."""
    logs = np.log2(linear.where(linear > 0))
    logs = logs[logs.notna().mean(axis=1) > 0.8]
    means = offsets.groupby(groups).transform("mean") if groups.duplicated().any() else 0 * offsets
    within, between = np.ptp(offsets - means), np.ptp(means)
    if len(linear) < MIN_TRANSCRIPTOME_GENES:
        noise = 1.48 * (logs.sub(logs.mean(axis=1), axis=0) - offsets).abs().median(axis=None)
        return Normalisation.TMM if within > max(3 * noise, _NORMALISED_RANGE) else Normalisation.NOT_NEEDED
    # Logs are usually normalised already. Quantile normalisation, which TMM may contradict, equalises the quartiles.
    tolerance = _NORMALISED_RANGE if is_log and not has_equal_totals(linear) else _EQUAL_RANGE
    if not min(np.ptp(offsets), np.ptp(logs.quantile(0.75))) > tolerance:
        return Normalisation.NOT_NEEDED
    # A few abundant genes lower all others without lowering the total. A shift of the total may be biological.
    totals = np.log2(compute_library_sizes(linear, tmm=False))
    if within < _NORMALISED_RANGE and totals.cov(means) > means.var() / 2:
        if between > _GLOBAL_SHIFT:
            return Normalisation.AMBIGUOUS
        if is_log:
            return Normalisation.NOT_NEEDED
    return Normalisation.TMM


def find_spike_in_shift(spike_ins: pd.DataFrame, offsets: pd.Series, groups: pd.Series) -> pd.Series | None:
    """Return each group's log2 level of genes relative to spike-ins, if an ANOVA shows that these levels differ."""
    totals = spike_ins.dropna().sum()
    residual_freedom, group_freedom = len(groups) - groups.nunique(), groups.nunique() - 1
    if not (totals > 0).all() or min(residual_freedom, group_freedom) < 1:
        return None
    levels = offsets - np.log2(totals)
    means = levels.groupby(groups).transform("mean")
    f = means.var() / group_freedom / max((levels - means).var() / residual_freedom, 1e-12)
    is_shifted = np.ptp(means) > _SPIKE_IN_SHIFT and fdtrc(group_freedom, residual_freedom, f) < _SPIKE_IN_LEVEL
    return levels.groupby(groups).mean() if is_shifted else None
