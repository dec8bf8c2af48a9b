"""False discovery rates."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from omics_lib.differential_expression.linear_model import Fit


def benjamini_hochberg(p_values: ArrayLike) -> np.ndarray:
    """Adjust P values for the false discovery rate. A missing value stays missing and is not counted as a test.

    Parameters
    ----------
    p_values
        One for each test.

    Returns
    -------
    ndarray
        The adjusted P values, in the same order.

    Examples
    --------
    >>> benjamini_hochberg([0.01, 0.02, np.nan])
    array([0.02, 0.02,  nan])
    """
    adjusted = np.array(p_values, dtype=float)
    tested = ~np.isnan(adjusted)
    p = adjusted[tested]
    order = np.argsort(-p)  # SciPy's version needs scipy.stats, whose import would add 0.4 s to every run
    p[order] = np.minimum.accumulate(p[order] / (np.arange(len(p), 0, -1) / len(p)))
    adjusted[tested] = p
    return adjusted


def mask_significant_genes(fit: Fit, q: float, threshold: float = 0) -> np.ndarray:
    """Return which genes have an adjusted P value below ``q``.

    Resampling calls this thousands of times, so it avoids P values: it raises the cut-off on t until the list stops
    shrinking.
    """
    if threshold:
        return benjamini_hochberg(fit.run_t_test(threshold)[1]) < q
    t = np.abs(fit.t)
    codes, freedoms = pd.factorize(fit.freedom) if np.ptp(fit.freedom) else (None, fit.freedom[:1])
    genes = np.flatnonzero(t > -stdtrit(freedoms.max(), q / 2))
    test_count = len(t) - np.count_nonzero(np.isnan(t))
    while count := len(genes):
        cutoffs = -stdtrit(freedoms, q * count / test_count / 2)
        genes = genes[t[genes] > (cutoffs if codes is None else cutoffs[codes[genes]])]
        if len(genes) == count:
            break
    is_significant = np.zeros(len(t), dtype=bool)
    is_significant[genes] = True
    return is_significant
