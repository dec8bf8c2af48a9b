"""A gene set test that is both self-contained and competitive."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtr

from omics_lib.design.design import Design
from omics_lib.design.groups import Contrast
from omics_lib.differential_expression.linear_model import Fit
from omics_lib.differential_expression.model_input import prepare_model_input, resolve_design
from omics_lib.differential_expression.moderation import moderate_variances
from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.enrichment.pooled_variance import compute_pooled_variance_p
from omics_lib.enrichment.set_members import (
    filter_sparse_entries,
    find_leading_edges,
    find_redundant_gene_sets,
    get_display_names,
    join_member_names,
)
from omics_lib.gene_sets import GeneSets
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.thresholds import SIGNIFICANCE_LEVEL
from omics_lib.validation import check_count

INTER_GENE_CORRELATION = 0.01  # camera's default
WINSORISED_PROPORTION = 0.005  # of each tail, so that one extreme gene does not carry a small set
MIN_SETS_TO_POOL = 100


def gene_set_test(
    x: pd.DataFrame | Rescaled,
    groups: pd.Series | Design,
    gene_sets: Mapping[str, Iterable[str]],
    *,
    reference: str | None = None,
    contrast: Contrast = None,
    blocks: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    annotation: pd.DataFrame | pd.Series | None = None,
    min_size: int = 5,
    max_size: int | None = 500,
) -> pd.DataFrame:
    """Test each gene set for up- or downregulation, using every gene and no cut-off.

    A set's P is the larger of two tests'. The self-contained test (as limma's fry) compares its mean expression with
    samples as the replicates, and so is valid under any inter-gene correlation. The competitive test (as cameraPR)
    asks whether its genes' log2 fold changes are larger in that direction than the other genes'.
    With 100 sets or more, the first test estimates a prior on the variance from all sets, which gives it power with
    few samples.

    Parameters
    ----------
    x, groups, reference, contrast, blocks, covariates
        As in :func:`differential`.
    gene_sets
        Term to genes.
    annotation
        Other names of the genes, indexed by id. The column that the sets use is chosen. Of several ids with one name,
        the most highly expressed is used.
    min_size, max_size
        Limits on the number of a term's genes that were tested.

    Returns
    -------
    DataFrame
        By term: ``name``, ``size``, ``direction`` (``"up"`` or ``"down"``), its genes' mean log2 fold change
        ``effect``, ``p_value``, ``q_value``, and the two tests' own ``self_contained_p`` and ``competitive_p``. Terms
        with ``q_value`` below 0.05 come first, then those with P below 0.05, each ranked by the competitive test.
        ``leading_edge`` lists the members up to the peak of GSEA's running sum, the largest fold change first, and
        ``genes`` those that change in the term's direction with P below 0.05, the smallest P first. If a term has P
        below 0.05 and a higher-ranked one has the same direction and shares most of the smaller one's genes,
        ``same_as`` names that one. ``.attrs`` counts the ids that were ``tested`` and those of them that ``matched`` a
        gene of some set.

    Examples
    --------
    >>> x = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 8)))
    >>> x.iloc[:20, 4:] += 2
    >>> sets = {"moved": range(20), "still": range(20, 40)}
    >>> gene_set_test(x, pd.Series(list("aaaabbbb")), sets).query("q_value < 0.05")["direction"].to_dict()
    {'moved': 'up'}
    """
    check_count("min_size", min_size)
    sets = gene_sets if isinstance(gene_sets, GeneSets) else GeneSets(gene_sets)
    data = prepare_model_input(
        x, resolve_design(x, groups, reference=reference, contrast=contrast, blocks=blocks, covariates=covariates)
    )
    fit = data.model.estimate_contrast(data.design.contrast, moderated=False)
    t, p = data.model.estimate_contrast(data.design.contrast).run_t_test()
    tested = np.flatnonzero(~np.isnan(t) & (fit.freedom > 0))
    match = sets.match(data.model.x.index[tested], annotation)
    retained = _select_highest_expressed_ids(match.names, fit.mean[tested])
    retained = retained[np.argsort(-fit.effects[tested[retained], 0], kind="stable")]
    genes, names = tested[retained], get_display_names(match.names, annotation).iloc[retained]
    terms, members = _build_membership_matrix(sets, match.indices[retained], min_size, max_size)
    effects, sizes = fit.effects[genes, 0], np.diff(members.indptr).astype(int)

    residuals, degrees_of_freedom = data.compute_independent_residuals()
    sums = members @ _standardise_effects(fit, residuals, data.model.trend_basis)[genes]
    directions, self_contained = _run_self_contained_test(sums, sizes, degrees_of_freedom)
    competitive_t, competitive = _run_competitive_test(members, effects)
    set_p = np.where(directions * competitive_t > 0, np.maximum(self_contained, competitive), 1.0)
    set_q = benjamini_hochberg(set_p)
    order = np.lexsort((-directions * competitive_t, set_p >= SIGNIFICANCE_LEVEL, set_q >= SIGNIFICANCE_LEVEL))

    by_p = np.argsort(p[genes], kind="stable")[: (p[genes] < SIGNIFICANCE_LEVEL).sum()]
    changed = members[:, by_p].tocsc().tocsr()  # the conversion sorts each row's indices in linear time
    is_concordant = np.sign(effects[by_p])[changed.indices] == np.repeat(directions, np.diff(changed.indptr))
    table = {
        "name": sets.names.array[terms],
        "size": sizes,
        "direction": pd.array(["down", "up"], dtype="str")[(directions > 0).astype(int)],
        "effect": members @ effects / sizes,
        "p_value": set_p,
        "q_value": set_q,
        "self_contained_p": self_contained,
        "competitive_p": competitive,
        "same_as": find_redundant_gene_sets(
            members, directions, order[set_p[order] < SIGNIFICANCE_LEVEL], sets.terms[terms]
        ),
        "genes": join_member_names(filter_sparse_entries(changed, is_concordant), names.iloc[by_p]),
        "leading_edge": join_member_names(find_leading_edges(members, directions, effects), names),
    }
    result = pd.DataFrame(table, sets.terms[terms]).iloc[order]
    result.attrs.update(tested=len(tested), matched=match.count)
    return result


def _select_highest_expressed_ids(names: pd.Series, means: np.ndarray) -> np.ndarray:
    highest_first = np.argsort(-means, kind="stable")
    return highest_first[~names.iloc[highest_first].duplicated().to_numpy()]


def _build_membership_matrix(
    sets: GeneSets, columns: np.ndarray, min_size: int, max_size: int | None
) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the terms within the size limits, and their members among ``columns``, where -1 is a gene in no set."""
    matched = sets.matrix.tocsc()[:, columns[columns >= 0]].tocsr()
    members = sparse.csr_array(
        (np.ones(matched.nnz), np.flatnonzero(columns >= 0)[matched.indices], matched.indptr), (len(sets), len(columns))
    )
    sizes = np.diff(members.indptr)
    terms = np.flatnonzero((sizes >= min_size) & (sizes <= min(max_size or np.inf, len(columns) - 1)))
    return terms, members[terms]


def _standardise_effects(fit: Fit, residuals: np.ndarray, trend_basis: np.ndarray | None) -> np.ndarray:
    """Return each gene's effect and then its residuals, divided by its moderated SD under the null model."""
    effect = fit.effects[:, 0] / np.sqrt(np.where(fit.unscaled[:, 0, 0] > 0, fit.unscaled[:, 0, 0], np.nan))
    null_variance = (fit.variance * fit.freedom + effect**2) / (fit.freedom + 1)
    null_fit = moderate_variances(
        replace(fit, variance=null_variance, freedom=(fit.freedom + 1) * ~np.isnan(null_variance)), trend_basis
    )
    return np.column_stack([effect, residuals]) / np.sqrt(null_fit.variance)[:, None]


def _run_self_contained_test(
    sums: np.ndarray, sizes: np.ndarray, degrees_of_freedom: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sign and P of each set's summed effect, tested against its summed residuals."""
    effect, variance = sums[:, 0], ((sums[:, 1:] ** 2).sum(axis=1) / degrees_of_freedom).clip(1e-12)
    if len(sums) >= MIN_SETS_TO_POOL:
        return np.sign(effect), compute_pooled_variance_p(effect, variance, degrees_of_freedom, np.log(sizes))
    return np.sign(effect), 2 * stdtr(degrees_of_freedom, -np.abs(effect) / np.sqrt(variance))


def _run_competitive_test(members: sparse.csr_array, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return t and P for the difference between each set's winsorised ``effects`` and those of all other genes."""
    values = effects.clip(*np.quantile(effects, [WINSORISED_PROPORTION, 1 - WINSORISED_PROPORTION]))
    gene_count, sizes = len(values), np.diff(members.indptr)
    other_counts, degrees_of_freedom = gene_count - sizes, max(gene_count - 2, 1)
    difference = (members @ values / sizes - values.mean()) * gene_count / other_counts
    squares = values.var() * gene_count - difference**2 * sizes * other_counts / gene_count
    unscaled_variance = (1 + (sizes - 1) * INTER_GENE_CORRELATION) / sizes + 1 / other_counts
    t = difference / np.sqrt(squares.clip(1e-100) / degrees_of_freedom * unscaled_variance)
    return t, 2 * stdtr(degrees_of_freedom, -np.abs(t))
