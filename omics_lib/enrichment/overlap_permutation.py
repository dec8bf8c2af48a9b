"""A sample permutation test of whether two assays rank the same genes highest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from omics_lib.design.design import Design
from omics_lib.design.groups import compared_groups
from omics_lib.design.permutation import compute_permutation_p, relabellings
from omics_lib.differential_expression.model_input import resolve_design
from omics_lib.enrichment.overlap import MAX_DEFAULT_SIZE, OverlapScan, compute_overlap_deficits, overlap_scan
from omics_lib.enrichment.overrepresentation import compute_log_overlap_p
from omics_lib.enrichment.rankings import Ranking, Rankings, rank_genes_under_permutations
from omics_lib.errors import InputError, format_list
from omics_lib.labels import get_levels, normalise_label
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.validation import align_labels, check_choice, check_count


@dataclass(frozen=True, repr=False)
class OverlapTest(OverlapScan):
    """An :class:`OverlapScan` whose ``scan_p`` and ``deficit_p`` also allow for permuted sample labels.

    Attributes
    ----------
    nulls
        The P of the scan with ``"genes shuffled"``, and with ``"a relabelled"``, ``"b relabelled"`` and, if they share
        subjects, ``"both relabelled"``. ``scan_p`` is the largest.
    relabelled
        Under the null with the largest P: each other permutation's overlap at each size. ``null_best_p`` holds their
        smallest ``p_value``, and the table's column ``relabelled`` their median.
    smallest_p
        The smallest ``scan_p`` that these permutations could give.
    exact
        Whether they are all that the design allows. If not, more permutations lower ``smallest_p``.
    """

    nulls: pd.Series
    relabelled: pd.DataFrame
    smallest_p: float
    exact: bool


def overlap_test(
    a: pd.DataFrame | Rescaled,
    b: pd.DataFrame | Rescaled,
    groups_a: pd.Series | Design,
    groups_b: pd.Series | Design,
    *,
    sizes: Sequence[int] | None = None,
    ranking: Ranking = "moderated",
    reference: str | None = None,
    contrast: str | None = None,
    blocks: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    subjects: pd.Series | None = None,
    genes_a: pd.Series | None = None,
    genes_b: pd.Series | None = None,
    relabel_b: bool = True,
    permutations: int = 1000,
    seed: int = 0,
) -> OverlapTest:
    """Test whether the genes that differ most between two groups are the same in two assays.

    Each layer is ranked and the overlap is scanned. Then the sample labels are permuted, and both steps are repeated.
    That keeps whatever makes the assays agree for any groups, such as genes that are noisy in both. Each layer is
    permuted alone, since the claim fails if either is noise. A column with one name in both layers is one subject, and
    such layers are also permuted jointly.

    Parameters
    ----------
    a, b
        Genes by samples on a log scale, or what :func:`rescale` returns.
    groups_a, groups_b
        Each layer's groups, or its design, such as the ``.design`` of a test. With three samples a group, P cannot
        be below 0.1.
    sizes, genes_a, genes_b
        As in :func:`overlap_scan`.
    ranking
        By a method of :func:`differential`, or ``"pca"``: by the component most associated with the groups. The
        moderated test's prior is here fitted without the labels.
    reference, contrast
        The two groups, which are the same in both layers. By default, the first two of those that both have.
    blocks, covariates
        As in :func:`differential`, for the samples of both layers.
    subjects
        Each sample's subject, if the layers name their samples differently.
    relabel_b
        False keeps the second ranking as it is, for profiles that are not replicates, such as ratios of shared arrays.
    permutations, seed
        The maximum number of permutations, the observed labels included, and the random seed.

    Returns
    -------
    OverlapTest

    Examples
    --------
    >>> a, b = (pd.DataFrame(np.random.default_rng(seed).normal(size=(500, 8))) for seed in (0, 1))
    >>> a.iloc[:20, 4:] += 8
    >>> b.iloc[:20, 4:] -= 8
    >>> groups = pd.Series(list("ccccdddd"))
    >>> overlap_test(a, b, groups, groups)
    Best at size 20: 20 shared against 0.8 expected; scan_p = 0.0286
    """
    check_choice("ranking", ranking, get_args(Ranking))
    if isinstance(groups_a, pd.Series) and isinstance(groups_b, pd.Series):
        reference, contrast = shared_groups(groups_a, groups_b, reference=reference, contrast=contrast)
    model = {"reference": reference, "contrast": contrast, "blocks": blocks, "covariates": covariates}
    design_a, design_b = resolve_design(a, groups_a, **model), resolve_design(b, groups_b, **model)
    units_a, units_b = _tabulate_permutation_units(design_a, subjects), _tabulate_permutation_units(design_b, subjects)
    if is_joint := relabel_b and units_a.index.isin(units_b.index).any():
        (columns_a, columns_b), exact = _permute_contrast_columns([units_a, units_b], permutations, seed)
    else:
        (columns_a,), exact_a = _permute_contrast_columns([units_a], permutations, seed)
        (columns_b,), exact_b = _permute_contrast_columns([units_b], permutations if relabel_b else 1, seed)
        exact = exact_a and (exact_b or not relabel_b)
    depth = MAX_DEFAULT_SIZE if sizes is None else max(sizes, default=0)
    check_count("Each size", depth)
    rankings_a = rank_genes_under_permutations(a, design_a, columns_a, ranking, depth)
    rankings_b = rank_genes_under_permutations(b, design_b, columns_b, ranking, depth)
    scan_rankings = partial(overlap_scan, sizes=sizes, genes_a=genes_a, genes_b=genes_b, seed=seed)
    scan = scan_rankings(rankings_a.observed, rankings_b.observed, permutations=max(permutations, 1000))
    lists = _cut_rankings_into_lists(rankings_a, genes_a, scan), _cut_rankings_into_lists(rankings_b, genes_b, scan)
    index_a, index_b = np.arange(len(columns_a)), np.arange(len(columns_b))
    nulls = {"a relabelled": _scan_permuted_overlaps(*lists, index_a, np.zeros_like(index_a))}
    if relabel_b:
        nulls["b relabelled"] = _scan_permuted_overlaps(*lists, np.zeros_like(index_b), index_b)
    if is_joint:
        nulls["both relabelled"] = _scan_permuted_overlaps(*lists, index_a, index_b)
    strictest = max(reversed(nulls.values()), key=lambda null: null.p_value)
    p_values = pd.Series({"genes shuffled": scan.scan_p} | {name: null.p_value for name, null in nulls.items()})
    null_overlaps = pd.DataFrame(strictest.overlaps, columns=pd.Index(scan.table["size"]))
    return OverlapTest(
        table=scan.table.assign(relabelled=null_overlaps.median().to_numpy()),
        scan_p=float(p_values.max()),
        deficit_p=max(scan.deficit_p, *(null.deficit_p for null in nulls.values())),
        ranks=scan.ranks,
        null_best_p=np.exp(-strictest.scores),
        nulls=p_values,
        relabelled=null_overlaps,
        smallest_p=max(null.smallest_p for null in nulls.values()),
        exact=exact,
    )


def shared_groups(
    groups_a: pd.Series, groups_b: pd.Series, *, reference: str | None = None, contrast: str | None = None
) -> tuple[str, str]:
    """Select one pair of groups on which to test both layers.

    Parameters
    ----------
    groups_a, groups_b
        The group of each sample in each layer.
    reference, contrast
        Either group's name, if it is chosen.

    Returns
    -------
    tuple of str
        The reference and the contrast, as :func:`compared_groups` chooses them among the groups that both layers have.
    """
    levels_a, levels_b = (get_levels(groups.dropna().astype(str)) for groups in (groups_a, groups_b))
    common = set(map(normalise_label, levels_a)) & set(map(normalise_label, levels_b))
    requested = {normalise_label(name) for name in (reference, contrast) if name is not None}
    if len(common) < 2 or (requested & set(map(normalise_label, [*levels_a, *levels_b]))) - common:
        raise InputError(
            f"Both layers must have the two groups that are compared. "
            f"One has {format_list(levels_a)}; the other {format_list(levels_b)}."
        )
    in_both = groups_a.dropna().astype(str).loc[lambda groups: groups.map(normalise_label).isin(common)]
    return compared_groups(in_both, reference=reference, contrast=contrast)


def _tabulate_permutation_units(design: Design, subjects: pd.Series | None) -> pd.DataFrame:
    """Return each sample's weight in the contrast ``column`` and its ``block``, under an id that both layers share."""
    if design.predictor is not None or design.subjects is not None:
        raise InputError(f"The overlap test compares groups of separate samples, which {design.words} does not.")
    weights = design.groups.map(design.weights).astype(float).fillna(0)
    units = pd.DataFrame({"column": weights, "block": "" if design.blocks is None else design.blocks})
    if subjects is None:
        return units
    names = align_labels(design.samples, subjects, "subject") + " / " + design.groups.map(normalise_label)
    return units.set_axis(names + " / " + names.groupby(names).cumcount().astype(str))


def _permute_contrast_columns(
    layers: Sequence[pd.DataFrame], permutations: int, seed: int
) -> tuple[list[np.ndarray], bool]:
    """Return each layer's contrast column under the same permutations, and whether they are exhaustive.

    Subjects are exchangeable only if they are in the same blocks, and are compared in the same layers.
    """
    units = pd.concat(layers, axis=1)
    columns = units[["column"]].fillna(0)
    labels, strata = (
        pd.Series(list(map(repr, table.to_numpy().tolist())), units.index)
        for table in (columns, pd.concat([columns != 0, units["block"]], axis=1))
    )
    permuted = relabellings(labels, blocks=strata, permutations=permutations, seed=seed)
    permuted_columns = [
        column[permuted.orders][:, units.index.get_indexer(layer.index)]
        for column, layer in zip(columns.to_numpy().T, layers, strict=True)
    ]
    return permuted_columns, permuted.exact


class _TopLists(NamedTuple):
    """For each ranking, the index of the first cut-off that includes each shared gene, and each cut-off's count."""

    rankings: Rankings
    first_cutoffs: np.ndarray
    counts: np.ndarray


def _cut_rankings_into_lists(rankings: Rankings, genes: pd.Series | None, scan: OverlapScan) -> _TopLists:
    shared, cutoffs, top_indices = scan.ranks.index, scan.table["size"].to_numpy(), rankings.top_indices
    genes = pd.Series(shared, shared) if genes is None else genes
    row, gene = rankings.row_ids.get_indexer(genes.index), shared.get_indexer(genes)
    retained = np.flatnonzero((row >= 0) & (gene >= 0))
    retained = retained[gene[retained].argsort()]
    by_row = np.full((len(top_indices), len(rankings.row_ids)), len(cutoffs), np.min_scalar_type(len(cutoffs)))
    np.put_along_axis(by_row, top_indices, cutoffs.searchsorted(np.arange(top_indices.shape[1]) + 1), axis=1)
    by_gene = by_row.take(row[retained], axis=1)
    if len(retained) > len(shared):  # a gene enters with its best probe
        by_gene = np.minimum.reduceat(by_gene, gene[retained].searchsorted(np.arange(len(shared))), axis=1)
    return _TopLists(rankings, by_gene, _count_genes_by_cutoff(by_gene, len(cutoffs)))


class _NullDistribution(NamedTuple):
    """One permutation scheme. ``overlaps`` and ``scores`` (−log of the best P) omit ties with the observed labels."""

    p_value: float
    deficit_p: float
    smallest_p: float
    overlaps: np.ndarray
    scores: np.ndarray


def _scan_permuted_overlaps(a: _TopLists, b: _TopLists, index_a: np.ndarray, index_b: np.ndarray) -> _NullDistribution:
    """Scan the overlap under each pair of permutations in ``index_a`` and ``index_b``. Index 0 is the observed one."""
    pairs = np.column_stack([a.rankings.ranking_index[index_a], b.rankings.ranking_index[index_b]])
    estimable = (pairs >= 0).all(axis=1)
    r_squared = (a.rankings.r_squared[index_a] + b.rankings.r_squared[index_b])[estimable]
    distinct, inverse = np.unique(pairs[estimable], axis=0, return_inverse=True)
    joint_cutoffs = (np.maximum(a.first_cutoffs[i], b.first_cutoffs[j]) for i, j in distinct)
    overlaps = _count_genes_by_cutoff(joint_cutoffs, a.counts.shape[1])
    count_a, count_b, total = a.counts[distinct[:, 0]], b.counts[distinct[:, 1]], a.first_cutoffs.shape[1]
    scores = -compute_log_overlap_p(overlaps, count_a, count_b, total).min(axis=1)[inverse]
    deficits = compute_overlap_deficits(overlaps, count_a * count_b / total).max(axis=1)[inverse]
    is_tie = (inverse == 0) & np.isclose(r_squared, r_squared[0])
    r_squared[is_tie] = r_squared[0]
    ranks = np.unique(np.column_stack([scores, r_squared]), axis=0, return_inverse=True)[1]  # by score, then by R²
    p_value, deficit_p = compute_permutation_p(ranks[0], ranks), compute_permutation_p(deficits[0], deficits)
    return _NullDistribution(p_value, deficit_p, float(is_tie.mean()), overlaps[inverse[~is_tie]], scores[~is_tie])


def _count_genes_by_cutoff(first_cutoffs: Iterable[np.ndarray], cutoff_count: int) -> np.ndarray:
    counts = [np.bincount(row.compress(row < cutoff_count), minlength=cutoff_count) for row in first_cutoffs]
    return np.cumsum(counts, axis=1)
