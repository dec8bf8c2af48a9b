"""How a hybrid inherits each gene's expression (after Rapp et al. 2009)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, stdtr

from omics_lib.differential_expression.linear_model import Fit, fit_genes
from omics_lib.differential_expression.moderation import build_trend_basis, moderate_variances
from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.errors import InputError
from omics_lib.hybrids.cross import build_cross_design
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.validation import align_groups, check_probability

UNDECIDED = "undecided"
# Two patterns can both be true, as of a gene just above both parents and like the higher. The more specific one wins.
_PRECEDENCE = np.array([4, 5, 0, 2, 3, 1, 6])
_MAX_BIAS_IN_STANDARD_ERRORS = 1 / 3


@dataclass(frozen=True)
class Patterns:
    """Each gene's pattern in each hybrid.

    Attributes
    ----------
    table
        A row for each ``hybrid`` and gene: its ``pattern``; the ``p_value`` and ``q_value`` of that pattern, which are
        missing if it is undecided; whether the ``parents_differ``; and the log2 fold changes over the first parent of
        the second (``parents_effect``) and of the hybrid (``hybrid_effect``). Genes that are alike in all or undecided
        come last.
    counts
        Hybrids by patterns: how many genes.
    """

    parents: tuple[str, str]
    table: pd.DataFrame
    counts: pd.DataFrame

    def __repr__(self) -> str:
        return self.counts.T.to_string()


def hybrid_patterns(
    x: pd.DataFrame | Rescaled,
    groups: pd.Series,
    parents: Sequence[str],
    *,
    blocks: pd.Series | None = None,
    margin: float = 1.5,
    alpha: float = 0.05,
) -> Patterns:
    """Classify each gene's inheritance in each hybrid: additive, expression-level dominant, transgressive or undecided.

    Every pattern needs a significant test: a non-significant difference is no evidence of equivalence. Where the
    parents differ, significantly and by ``margin`` or more, a gene can be:

    - *between*: above one parent and below the other;
    - *additive*: between, and also within ``margin`` of their average on the linear scale;
    - *like* a parent (expression-level dominance): within ``margin`` of it, and away from that average on its side.

    Any gene can be *above both* or *below both* (transgressive), or *alike in all*, with all three within ``margin`` of
    each other. Each condition is a one-sided moderated t test, a pattern's P value is the largest of its conditions',
    and each pattern has its own false discovery rate.

    Parameters
    ----------
    x
        What :func:`rescale` returns, or genes by samples on a log2 scale. Values may be missing. Give the former for
        counts: a gene is then left undecided if unequal library sizes would bias its comparison.
    groups, parents
        Each sample's group, and the two groups that are the parents. Every other group is a hybrid.
    blocks
        Each sample's batch, to adjust for.
    margin
        The equivalence margin, as a fold change.
    alpha
        The false discovery rate.

    Returns
    -------
    Patterns

    Examples
    --------
    >>> x = pd.DataFrame(np.random.default_rng(0).normal(8, 0.1, (200, 9)))
    >>> x.iloc[0] += np.repeat([0, 3, 3], 3)
    >>> hybrid_patterns(x, pd.Series(list("aaabbbhhh")), ["a", "b"]).table.loc[0, "pattern"]
    'like b'
    """
    check_probability("alpha", alpha)
    if not margin > 1:
        raise InputError(f"margin is a fold change, so it must be above 1, not {margin}.")
    log, groups = align_groups(_mask_genes_biased_by_library_size(x, groups) if isinstance(x, Rescaled) else x, groups)
    (first, second, *hybrids), matrix = build_cross_design(groups, parents, blocks)
    identity = np.eye(matrix.shape[1])
    fit = fit_genes(log.to_numpy(dtype=float), matrix, identity[1 : 2 + len(hybrids)] - identity[0])
    fit = moderate_variances(fit, build_trend_basis(fit))
    parents_effect = fit.effects[:, 0]
    parents_differ = (benjamini_hochberg(fit.run_t_test()[1]) <= alpha) & (np.abs(parents_effect) >= np.log2(margin))
    names = ["additive", "between", f"like {first}", f"like {second}", "above both", "below both", "alike in all"]
    tables = []
    for index, hybrid in enumerate(hybrids, 1):
        p = _compute_inheritance_pattern_p(fit, index, margin)
        p[:4, ~parents_differ] = np.nan
        q = np.array([benjamini_hochberg(row) for row in p])
        significant = q <= alpha
        selected = _PRECEDENCE[significant[_PRECEDENCE].argmax(axis=0)], np.arange(len(parents_effect))
        columns = {
            "hybrid": hybrid,
            "pattern": np.where(significant[selected], np.array(names)[selected[0]], UNDECIDED),
            "p_value": np.where(significant[selected], p[selected], np.nan),
            "q_value": np.where(significant[selected], q[selected], np.nan),
            "parents_differ": parents_differ,
            "parents_effect": parents_effect,
            "hybrid_effect": fit.effects[:, index],
        }
        uninformative = ~significant[:-1].any(axis=0)
        tables.append(pd.DataFrame(columns, log.index).iloc[np.lexsort((columns["p_value"], uninformative))])
    counts = pd.DataFrame([table["pattern"].value_counts() for table in tables], pd.Index(hybrids, name="hybrid"))
    counts = counts.reindex(columns=[*names, UNDECIDED]).fillna(0).astype(int)
    return Patterns((first, second), pd.concat(tables), counts)


def _mask_genes_biased_by_library_size(x: Rescaled, groups: pd.Series) -> pd.DataFrame:
    """Return the log values, with no value for a gene whose bias differs too much between the groups.

    The log of a Poisson count with mean m is too low by about 1 / (2m), so a group with small libraries seems to
    express weak genes less.
    """
    if x.depths is None:
        return x.log
    inverse_millions, mean_cpm = (1e6 / x.depths).groupby(groups).agg(["mean", "size"]), x.linear.mean(axis=1)
    bias_range = np.ptp(inverse_millions["mean"]) / (2 * mean_cpm)
    poisson_error = np.sqrt((inverse_millions["mean"] / inverse_millions["size"]).max() / mean_cpm)
    return x.log.where(bias_range <= _MAX_BIAS_IN_STANDARD_ERRORS * poisson_error, axis=0)


def _compute_inheritance_pattern_p(fit: Fit, hybrid_index: int, margin: float) -> np.ndarray:
    """Return patterns by genes. The effects of ``fit`` are the second parent and each hybrid, over the first parent.

    An expression level is three rows: its value, and its gradient in two of those effects, for the delta method.
    """
    pair = [0, hybrid_index]
    (parents_effect, hybrid_effect), unscaled = fit.effects.T[pair], fit.unscaled.transpose(1, 2, 0)[np.ix_(pair, pair)]
    zero, one, log_margin = np.zeros_like(parents_effect), np.ones_like(parents_effect), np.log2(margin)
    first, second, hybrid = np.array([[zero, zero, zero], [parents_effect, one, zero], [hybrid_effect, zero, one]])
    with np.errstate(invalid="ignore"):  # a group may have no value for a gene
        midparent = np.array([np.logaddexp2(0, parents_effect) - 1, expit(parents_effect * np.log(2)), zero])

    def compute_t_statistic(difference: np.ndarray, threshold: float = 0) -> np.ndarray:
        variance = fit.variance * (difference[1:, None] * unscaled * difference[1:]).sum(axis=(0, 1))
        return (difference[0] - threshold) / np.sqrt(np.where(variance > 0, variance, np.nan))

    def compute_equivalence_t(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.minimum(compute_t_statistic(a - b, -log_margin), compute_t_statistic(b - a, -log_margin))

    def compute_directional_t(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Test whether the hybrid differs from ``b`` in the direction of ``a``."""
        return compute_t_statistic(np.sign(a[0] - b[0]) * (hybrid - b))

    between = compute_directional_t(midparent, first), compute_directional_t(midparent, second)
    like_first, like_second = compute_equivalence_t(hybrid, first), compute_equivalence_t(hybrid, second)
    conditions = [
        (compute_equivalence_t(hybrid, midparent), *between),
        between,
        (like_first, compute_directional_t(first, midparent)),
        (like_second, compute_directional_t(second, midparent)),
        (compute_t_statistic(hybrid - first), compute_t_statistic(hybrid - second)),
        (compute_t_statistic(first - hybrid), compute_t_statistic(second - hybrid)),
        (like_first, like_second, compute_equivalence_t(first, second)),
    ]
    return stdtr(fit.freedom, -np.array([np.min(statistics, axis=0) for statistics in conditions]))
