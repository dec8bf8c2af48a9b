"""What read counts need before any other method: a filter, TMM factors and log CPM."""

import numpy as np
import pandas as pd

from omics_lib.errors import InputError, format_list
from omics_lib.validation import validate_matrix


def expressed(counts: pd.DataFrame, *, min_count: float = 10, min_samples: int = 2) -> pd.DataFrame:
    """Return the genes that reach ``min_count``, scaled to a library of median size, in at least ``min_samples``.

    Parameters
    ----------
    counts
        Genes by samples. A missing count stays missing.
    min_count, min_samples
        The reads that a gene needs, and in how many samples.

    Returns
    -------
    DataFrame
        The rows of ``counts`` that pass.
    """
    return counts[find_expressed_genes(counts, min_count=min_count, min_samples=min_samples)]


def find_expressed_genes(counts: pd.DataFrame, *, min_count: float, min_samples: float) -> np.ndarray:
    values = _validate_counts(counts)
    sizes = _compute_total_reads(values)
    return (values * (np.median(sizes) / sizes) >= min_count).sum(axis=1) >= min_samples - 1e-9


def tmm_factors(counts: pd.DataFrame) -> pd.Series:
    """Return normalisation factors by the trimmed mean of M values, as edgeR defines them. Their product is 1.

    Each sample is compared with the one whose upper quartile is most typical. The outer 30% of log ratios and 5% of
    abundances are trimmed, and the rest are averaged by their precision.

    Parameters
    ----------
    counts
        Genes by samples. A missing count stays missing.

    Returns
    -------
    Series
        By sample: what to multiply its library size by.
    """
    values = _validate_counts(counts)
    values, sizes = np.nan_to_num(values[(values > 0).any(axis=1)]), _compute_total_reads(values)
    quartiles = np.quantile(values, 0.75, axis=0) / sizes
    typicality = -np.abs(quartiles - quartiles.mean()) if np.median(quartiles) else np.sqrt(values).sum(axis=0)
    samples, typical = np.ascontiguousarray(values.T), typicality.argmax()
    pairs = zip(samples, sizes, strict=True)
    log_factors = np.array([_compute_trimmed_log_ratio(*pair, samples[typical], sizes[typical]) for pair in pairs])
    return pd.Series(2 ** (log_factors - log_factors.mean()), counts.columns, name="tmm")


def cpm(counts: pd.DataFrame, *, tmm: bool = True) -> pd.DataFrame:
    """Return counts per million, of library sizes corrected by TMM unless ``tmm`` is false.

    Parameters
    ----------
    counts
        Genes by samples. A missing count stays missing.
    tmm
        Whether to correct the library sizes by :func:`tmm_factors`.

    Returns
    -------
    DataFrame
        Like ``counts``.
    """
    return counts * (1e6 / compute_library_sizes(counts, tmm=tmm).to_numpy())


def compute_library_sizes(counts: pd.DataFrame, *, tmm: bool) -> pd.Series:
    return pd.Series(_compute_total_reads(_validate_counts(counts)), counts.columns) * (
        tmm_factors(counts) if tmm else 1
    )


def log_cpm(counts: pd.DataFrame, *, tmm: bool = True) -> pd.DataFrame:
    """Return log2(CPM + 1), which is never negative.

    Parameters
    ----------
    counts
        Genes by samples. A missing count stays missing.
    tmm
        Whether to correct the library sizes by :func:`tmm_factors`.

    Returns
    -------
    DataFrame
        Like ``counts``. Adding 1 shrinks the fold changes of rare genes, so test what :func:`rescale` returns instead.

    Examples
    --------
    >>> log_cpm(pd.DataFrame({"a": [0, 3, 999_997], "b": [0, 6, 1_999_994]})).round(2).to_numpy()[:2]
    array([[0., 0.],
           [2., 2.]])
    """
    return np.log2(cpm(counts, tmm=tmm) + 1)


def _validate_counts(counts: pd.DataFrame) -> np.ndarray:
    values = validate_matrix(counts, "The count matrix")
    if len(negative := counts.index[(values < 0).any(axis=1)]):
        raise InputError(f"Counts cannot be negative, as they are in {len(negative):,} genes: {format_list(negative)}.")
    if len(empty := counts.columns[~(values > 0).any(axis=0)]):
        raise InputError(f"{len(empty)} samples have no reads: {format_list(empty)}. Exclude them.")
    return values


def _compute_total_reads(values: np.ndarray) -> np.ndarray:
    """Return each sample's reads, scaled up for the proportion that its missing genes usually hold."""
    is_observed = ~np.isnan(values)
    if is_observed.all():
        return values.sum(axis=0)
    gene_means = np.nansum(values, axis=1) / is_observed.sum(axis=1).clip(1)
    return np.nansum(values, axis=0) * gene_means.sum() / (gene_means @ is_observed)


def _compute_trimmed_log_ratio(sample: np.ndarray, size: float, reference: np.ndarray, reference_size: float) -> float:
    is_observed = (sample > 0) & (reference > 0)
    proportion, reference_proportion = sample[is_observed] / size, reference[is_observed] / reference_size
    ratio = np.log2(proportion / reference_proportion)
    if not (np.abs(ratio) >= 1e-6).any():
        return 0.0
    is_retained = _mask_values_within_trim(ratio, 0.3) & _mask_values_within_trim(
        np.log2(proportion) + np.log2(reference_proportion), 0.05
    )
    variance = (1 - proportion) / sample[is_observed] + (1 - reference_proportion) / reference[is_observed]
    return float(np.average(ratio[is_retained], weights=1 / variance[is_retained])) if is_retained.any() else 0.0


def _mask_values_within_trim(values: np.ndarray, trim: float) -> np.ndarray:
    """Return which values survive trimming at both ends. Tied values share their mean rank."""
    ordered, trim_count = np.sort(values), int(len(values) * trim)
    low, high = ordered[trim_count], ordered[-trim_count - 1]

    def is_rank_within_trim(value: float) -> bool:
        rank = (ordered.searchsorted(value) + 1 + ordered.searchsorted(value, side="right")) / 2
        return bool(trim_count + 1 <= rank <= len(values) - trim_count)

    return (values >= low if is_rank_within_trim(low) else values > low) & (
        values <= high if is_rank_within_trim(high) else values < high
    )
