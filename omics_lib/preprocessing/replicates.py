"""Technical replicates, recognised by counts that differ only by Poisson variation."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

# At about 1,000 reads, a biological CV of 0.022 raises the dispersion index from 1 to 1.5.
_TARGET_COUNT, _GENE_COUNT, _MIN_GENES = 1000, 500, 100
_POISSON_RANGE, _BIOLOGICAL_DISPERSION = (0.5, 1.5), 3


def group_technical_replicates(counts: pd.DataFrame, groups: pd.Series) -> pd.Series:
    """Return a code for each sample, which the technical replicates within a group share.

    A pair is technical if its dispersion index is near 1 while that of the study's typical gene is not. A copy of a
    sample has an index of 0, and is left to the sample check.
    """
    values = counts[groups.index].dropna().to_numpy(dtype=float)
    values = values[
        np.argsort(np.abs(np.log(values.mean(axis=1).clip(1) / _TARGET_COUNT)), kind="stable")[:_GENE_COUNT]
    ]
    sizes, unique = values.sum(axis=0), pd.Series(range(len(groups)), groups.index)
    if len(values) < _MIN_GENES or not sizes.all():
        return unique
    roots = 2 * np.sqrt(values / sizes)  # a Poisson count then has variance 1 / size
    products = roots.T @ roots
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    dispersion = squares / len(values) / (1 / sizes[:, None] + 1 / sizes)
    codes = pd.factorize(groups)[0]
    is_replicate = (codes[:, None] == codes) & (dispersion > _POISSON_RANGE[0])
    is_technical = is_replicate & (dispersion < _POISSON_RANGE[1])
    if is_technical.any(axis=1).mean() < 0.5:  # one pair of cultures can be as alike as lanes
        return unique
    if (biological := dispersion[is_replicate & ~is_technical]).size:
        is_clear = np.median(biological) > _BIOLOGICAL_DISPERSION
    else:  # each group may be one culture, but shallow libraries would look the same
        gene_dispersions = (roots - np.average(roots, axis=1, weights=sizes)[:, None]) ** 2 @ sizes / (len(sizes) - 1)
        is_clear = np.median(values) > _TARGET_COUNT / 2 and np.median(gene_dispersions) > _POISSON_RANGE[1]
    return pd.Series(connected_components(is_technical)[1], groups.index) if is_clear else unique
