"""One matrix on a linear and on a log scale, without the genes that cannot be analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import get_args

import numpy as np
import pandas as pd

from omics_lib.design.design import Design
from omics_lib.errors import InputError, format_list
from omics_lib.preprocessing.composition import estimate_log_tmm_offsets, has_equal_totals
from omics_lib.preprocessing.counts import compute_library_sizes, find_expressed_genes
from omics_lib.preprocessing.scales import Scale
from omics_lib.validation import align_weights, check_choice, select_samples, validate_matrix

_MIN_GENES, _MIN_VALUES = 10, 3
_LARGE_GROUP, _LARGE_GROUP_PROPORTION = 10, 0.7  # filterByExpr's large.n and min.prop


@dataclass(frozen=True)
class Rescaled:
    """The usable genes. Pass it whole to a test, which then weights each value by its precision.

    Attributes
    ----------
    given, linear, log
        The values as they came, on a linear scale, and on a log scale. Missing values stay missing.
    scale
        What kind of numbers were given.
    left_out
        For each gene that was dropped, the reason, such as ``"too few values"``.
    method
        A sentence on how the scales were made.
    depths
        For counts, each sample's library size after normalising.
    coverage
        For fractions, the reads behind each, if they are known.
    """

    given: pd.DataFrame
    linear: pd.DataFrame
    log: pd.DataFrame
    scale: Scale
    left_out: pd.Series
    method: str
    depths: pd.Series | None = None
    coverage: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return self.note

    @property
    def total(self) -> int:
        """How many genes there were."""
        return len(self.given) + len(self.left_out)

    @property
    def incomplete(self) -> int:
        """How many of the genes that were kept have a missing value."""
        return int(self.given.isna().any(axis=1).sum())

    @property
    def is_mostly_filtered(self) -> bool:
        """Whether more genes were lost to missing values than were kept, or under a tenth of all were kept."""
        incomplete_count = self.left_out.isin(["too few values", "a missing value"]).sum()
        return bool(incomplete_count > len(self.log) or 10 * len(self.log) < self.total)

    @property
    def note(self) -> str:
        """What was done, in a few sentences."""
        missing = f" {self.incomplete:,} of those kept lack some values." if self.incomplete else ""
        return f"{_describe_filter(len(self.given), self.left_out)}{missing} {self.method}"

    def complete(self) -> Rescaled:
        """Return only the genes with a value in every sample, for a method that needs them, such as NMF."""
        is_complete = self.given.notna().all(axis=1)
        left_out = _check_gene_count(
            int(is_complete.sum()),
            pd.concat([self.left_out, pd.Series("a missing value", is_complete.index[~is_complete])]),
        )
        tables = {name: getattr(self, name) for name in ("given", "linear", "log", "coverage")}
        return replace(self, left_out=left_out, **{name: x[is_complete] for name, x in tables.items() if x is not None})


def rescale(
    x: pd.DataFrame,
    scale: Scale,
    *,
    min_count: float = 10,
    groups: pd.Series | Design | Mapping[str, Design] | None = None,
    tmm: bool = True,
    spike_ins: pd.DataFrame | None = None,
    coverage: pd.DataFrame | None = None,
) -> Rescaled:
    """Filter the genes and normalise the samples, on a linear and on a log scale.

    Counts become CPM and log2(CPM + 1). Linear values become log2(x + 1), and fractions become log2 odds. A gene is
    dropped if it never varies or has fewer than three values. A missing value is never filled in.

    Parameters
    ----------
    x, scale
        Genes by samples, and what kind of numbers they are: ``"counts"``, ``"linear"``, ``"log"`` or ``"fraction"``.
    min_count
        For counts, the reads that a gene needs, in a library of median size.
    groups
        Each sample's group, or the designs to be tested. A gene then needs ``min_count`` in as many samples as the
        smallest group has, as in edgeR's filterByExpr. Without them, it needs two samples.
    tmm
        Whether to correct for composition by :func:`tmm_factors`. It applies to counts, and to linear values that have
        the same total in every sample, such as TPM.
    spike_ins
        Spike-ins by samples, on the scale of ``x``. If given, the samples are scaled to equal totals of these, in
        place of any other normalising. That keeps a change that most genes share.
    coverage
        For fractions, genes by samples: the reads behind each. Tests then trust a well-read fraction more.

    Returns
    -------
    Rescaled

    Examples
    --------
    >>> x = pd.DataFrame(np.arange(24.0).reshape(12, 2))
    >>> x.iloc[0, 0] = np.nan
    >>> rescale(x, "log").note
    'Kept 11 of 12 genes, dropping 1 with too few values. The values are on a log scale already.'
    """
    check_choice("scale", scale, get_args(Scale))
    if (spike_ins is not None and scale == "fraction") or (coverage is not None and scale != "fraction"):
        raise InputError(f"Coverage is for fractions, and spike-ins for other values. These values are '{scale}'.")
    validate_matrix(x)
    if coverage is not None:
        coverage = align_weights(coverage, x, "coverage")
        x = x.where(coverage > 0)
    retained, left_out = _filter_genes(x, min_count if scale == "counts" else 0, _compute_min_expressed_samples(groups))
    if scale == "fraction":
        odds, reads = (
            np.log2((retained + 0.01) / (1.01 - retained)),
            None if coverage is None else coverage.loc[retained.index],
        )
        return Rescaled(retained, retained, odds, scale, left_out, "Their log scale is the log2 odds.", coverage=reads)
    sizes = (
        None
        if spike_ins is None
        else _compute_spike_in_factors(2**spike_ins if scale == "log" else spike_ins, x.columns)
    )
    if scale == "counts":
        depths = compute_library_sizes(retained if tmm else x, tmm=tmm and sizes is None)
        depths = depths if sizes is None else sizes * np.exp(np.log(depths).mean())
        how = ", scaled by the spike-ins" if sizes is not None else " with TMM factors" if tmm else ""
        linear, method = (
            retained * (1e6 / depths.to_numpy()),
            f"Counts became counts per million{how}, and log2(CPM + 1).",
        )
        return Rescaled(retained, linear, np.log2(linear + 1), scale, left_out, method, depths)
    method = "" if sizes is None else "The samples were scaled by the spike-ins. "
    if scale == "linear" and tmm and sizes is None and has_equal_totals(x):
        sizes, method = (
            2 ** estimate_log_tmm_offsets(retained.clip(lower=0)),
            "The samples were scaled with TMM factors. ",
        )
    if scale == "log":
        log = retained if sizes is None else retained - np.log2(sizes)
        offset = log.min(axis=None) == 0  # the mark of log2(x + 1)
        return Rescaled(
            retained, 2**log - offset, log, scale, left_out, f"{method}The values are on a log scale already."
        )
    linear, negative = retained.clip(lower=0) / (1 if sizes is None else sizes), np.count_nonzero(retained < 0)
    method += "Their log scale is log2(x + 1)."
    method += f" {negative:,} negative values were first raised to 0." if negative else ""
    return Rescaled(retained, linear, np.log2(linear + 1), scale, left_out, method)


def _compute_min_expressed_samples(groups: pd.Series | Design | Mapping[str, Design] | None) -> float:
    """Return the size of the smallest replicated group or, for a slope, the inverse of the largest leverage."""
    if groups is None:
        return 2
    if isinstance(groups, Mapping):
        return min(map(_compute_min_expressed_samples, groups.values()))
    if isinstance(groups, Design) and groups.predictor is not None:
        size = 1 / (np.linalg.qr(groups.matrix).Q ** 2).sum(axis=1).max()
    else:
        sizes = (groups.groups if isinstance(groups, Design) else groups).value_counts()
        size = min(sizes[sizes > 1], default=2)
    return max(2, min(size, _LARGE_GROUP + _LARGE_GROUP_PROPORTION * (size - _LARGE_GROUP)))


def _filter_genes(x: pd.DataFrame, min_count: float, min_samples: float) -> tuple[pd.DataFrame, pd.Series]:
    values = x.to_numpy(dtype=float)
    enough = (~np.isnan(values)).sum(axis=1) >= min(_MIN_VALUES, x.shape[1])
    varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    retained = x[enough & varies]
    dropped = {"too few values": x.index[~enough], "the same value in every sample": x.index[enough & ~varies]}
    if len(retained) and min_count:
        passes = find_expressed_genes(retained, min_count=min_count, min_samples=min_samples)
        dropped[f"{min_count:g} reads in fewer than {ceil(min_samples - 1e-9)} samples"], retained = (
            retained.index[~passes],
            retained[passes],
        )
    return retained, _check_gene_count(
        len(retained), pd.concat(pd.Series(reason, genes, "str") for reason, genes in dropped.items())
    )


def _check_gene_count(retained: int, left_out: pd.Series) -> pd.Series:
    if retained < _MIN_GENES:
        advice = "Look for a sample that is mostly blank."
        raise InputError(f"{_describe_filter(retained, left_out)} An analysis needs at least {_MIN_GENES}. {advice}")
    return left_out


def _describe_filter(retained: int, left_out: pd.Series) -> str:
    reasons = " and ".join(f"{count:,} with {reason}" for reason, count in left_out.value_counts(sort=False).items())
    return f"Kept {retained:,} of {retained + len(left_out):,} genes{f', dropping {reasons}' if reasons else ''}."


def _compute_spike_in_factors(spike_ins: pd.DataFrame, samples: pd.Index) -> pd.Series:
    """Return each sample's total of the spike-ins that all samples have, over the geometric mean of those totals."""
    validate_matrix(spike_ins, "The table of spike-ins")
    totals = select_samples(spike_ins, samples)[samples].dropna().sum()
    if len(empty := samples[totals <= 0]):
        raise InputError(f"{len(empty)} samples have no spike-ins to be scaled by: {format_list(empty)}.")
    return totals / np.exp(np.log(totals).mean())
