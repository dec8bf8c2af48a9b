"""Illumina's background correction and quantile normalisation, using the negative controls."""

import numpy as np
import pandas as pd
from scipy.special import log_ndtr
from scipy.stats import norm, rankdata

from omics_lib.errors import InputError, format_list
from omics_lib.labels import is_member
from omics_lib.validation import select_samples, validate_matrix


def neqc(signal: pd.DataFrame, controls: pd.DataFrame, *, offset: float = 16) -> pd.DataFrame:
    """Background-correct, quantile-normalise and log2-transform bead arrays, as limma's ``neqc`` does.

    Each intensity is modelled as normal background, measured by the negative controls, plus exponential signal, and
    is replaced by the signal's expected value.

    Parameters
    ----------
    signal
        Regular probes by arrays, as raw intensities.
    controls
        Control probes by arrays, indexed by their type. Those named ``negative`` give the background.
    offset
        Added before the log, to reduce the variance of low-intensity probes.

    Returns
    -------
    DataFrame
        Like ``signal``, on a log2 scale.
    """
    regular = validate_matrix(signal)
    control = select_samples(controls, signal.columns)[signal.columns].to_numpy(dtype=float)
    values = np.vstack([regular, control])
    if np.isnan(values).any():
        arrays = signal.columns[np.isnan(values).any(axis=0)]
        raise InputError(f"neqc needs every probe on every array, and {format_list(arrays)} have missing values.")
    negative = control[controls.index.str.lower() == "negative"]
    if len(negative) < 3 or not np.ptp(negative, axis=0).all():
        raise InputError("neqc needs at least three differing controls of the type 'negative' on each array.")
    mu, sigma = negative.mean(axis=0), negative.std(axis=0, ddof=1)
    alpha = np.maximum(regular.mean(axis=0) - mu, 10)
    z = (values - mu - sigma**2 / alpha) / sigma
    corrected = sigma * (z + np.exp(norm.logpdf(z) - log_ndtr(z))) + offset
    mean_quantiles = np.sort(corrected, axis=0).mean(axis=1)
    normalised = np.interp(rankdata(corrected, axis=0), np.arange(1, len(mean_quantiles) + 1), mean_quantiles)
    return pd.DataFrame(np.log2(normalised[: len(signal)]), signal.index, signal.columns)


def probes_to_genes(x: pd.DataFrame, genes: pd.Series) -> pd.DataFrame:
    """Average each gene's probes.

    Parameters
    ----------
    x
        Probes by samples.
    genes
        Each probe's gene. Probes without one are left out.

    Returns
    -------
    DataFrame
        Genes by samples.
    """
    genes = genes[is_member(genes.index, x.index)]
    return x.loc[genes.index].groupby(genes.to_numpy()).mean().rename_axis("gene")
