"""Rank selection for NMF."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cophenet, fcluster, linkage
from scipy.spatial.distance import squareform

from omics_lib.decomposition.nmf.fit import Factorisation, NmfFitter
from omics_lib.decomposition.nmf.solvers import Loss, compute_gene_losses
from omics_lib.design.permutation import shuffle_within_genes
from omics_lib.errors import InputError
from omics_lib.threads import map_in_threads
from omics_lib.validation import check_count

MIN_GAIN_RATIO, _MIN_GAIN_OVER_NULL = 1.5, 1.5
_GAIN_OFFSET = 0.01  # of the loss at rank 1. Without it, the ratio of two tiny gains could win.
_REFINEMENT_ITERATIONS = 20


@dataclass(frozen=True)
class Survey:
    """Restarts at several ranks, on the data and on a copy permuted within genes.

    Attributes
    ----------
    table
        By rank: ``cophenetic``, ``dispersion`` and ``silhouette`` of the consensus; ``explained``, the proportion of
        the loss about each gene's mean that the best fit removes; ``gain``, the log of the factor by which this rank
        cuts the loss of the rank below; ``added``, that cut as a proportion of the loss at rank 1; ``fall``, what this
        rank adds over what the next adds plus 0.01; each also ``shuffled_``; and ``supported``.
    consensus
        By rank: the proportion of restarts in which each pair of samples shares a class.
    best_rank
        The supported rank with the sharpest fall, or None when the answer is unclear.
    fits
        By rank: the best start, near enough to convergence to inspect its classes.
    """

    table: pd.DataFrame
    consensus: dict[int, pd.DataFrame]
    best_rank: int | None
    fits: dict[int, Factorisation]

    def __repr__(self) -> str:
        ranks = ", ".join(map(str, self.table.index))
        return f"Survey of ranks {ranks}: the best is {self.best_rank or 'unclear'}"


def nmf_survey(
    x: pd.DataFrame,
    ranks: Iterable[int],
    *,
    restarts: int = 30,
    loss: Loss = "frobenius",
    seed: int = 0,
    tolerance: float = 1e-3,
    max_rounds: int = 300,
) -> Survey:
    """Select the rank of an NMF: fit each rank from many starts, and find the elbow of the loss.

    In real data every rank fits better than in permuted data, and noise can be perfectly stable, so neither can choose.
    A rank is supported if it adds at least 1.5 times what the next one does, adds more than it does on permuted data,
    and gains 1.5 times as much. The sharpest fall wins. This is a heuristic, and it counts any strong pattern, a
    batch included.

    Parameters
    ----------
    x, ranks
        Genes by samples, and the ranks to try. A rank's row does not depend on the other ranks.
    restarts
        Random starts at each rank, on the data and on the permuted copy.
    loss, seed, tolerance, max_rounds
        As for :func:`nmf`.

    Returns
    -------
    Survey

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = pd.DataFrame(rng.gamma(1, size=(300, 3)).repeat(4, axis=1) + rng.uniform(size=(300, 12)))
    >>> nmf_survey(x, range(2, 6), restarts=5)
    Survey of ranks 2, 3, 4, 5: the best is 3
    """
    if restarts == 1:
        raise InputError("restarts is 1, and one restart gives no measure of stability. Use 10 or more.")
    check_count("restarts", restarts, 2)
    ranks = sorted(set(ranks))
    check_count("Each rank of a survey", ranks[0] if ranks else 0, 2)
    fitter = NmfFitter(x, loss, seed, tolerance, max_rounds)
    if ranks[-1] >= min(x.shape):
        raise InputError(
            f"Rank {ranks[-1]} needs more than {ranks[-1]} samples and genes, or it fits anything exactly. "
            f"The matrix is {x.shape[0]:,} × {x.shape[1]}."
        )
    observed = _survey_ranks(fitter, ranks, restarts)
    null_table = _survey_ranks(replace(fitter, x=shuffle_within_genes(x, seed=seed)), ranks, restarts).table
    table = observed.table.join(null_table.add_prefix("shuffled_"))
    exceeds_null = (table["explained"] > null_table["explained"]) & (table["added"] > null_table["added"])
    exceeds_null &= table["gain"] >= _MIN_GAIN_OVER_NULL * null_table["gain"]
    table["supported"] = exceeds_null & (table["fall"] >= MIN_GAIN_RATIO)
    gain_ratios = table.loc[table["supported"], "fall"]
    return replace(observed, table=table, best_rank=int(gain_ratios.idxmax()) if len(gain_ratios) else None)


def _survey_ranks(fitter: NmfFitter, ranks: list[int], restarts: int) -> Survey:
    """Return the survey of one matrix, with no rank selected."""
    values, samples, sketch = fitter.problem.values, fitter.x.columns, fitter.problem.build_sketch(fitter.loss)

    def fit_restarts_at_rank(rank: int) -> tuple[Factorisation, pd.DataFrame]:
        starts = [fitter.fit_random_start(sketch, rank, start) for start in range(restarts if rank > 1 else 1)]
        classes = np.array([start.h_for_unit_w.argmax(axis=0) for start in starts])
        consensus = pd.DataFrame((classes[:, :, None] == classes[:, None]).mean(axis=0), samples, samples)
        return fitter.refine_best_random_start(starts, _REFINEMENT_ITERATIONS), consensus

    neighbours = {1, *(rank + step for rank in ranks for step in (-1, 0, 1))} - {min(values.shape)}
    results = map_in_threads(fit_restarts_at_rank, sorted(neighbours, reverse=True))
    fits, consensus = {len(fit.H): fit for fit, _ in results}, {len(fit.H): matrix for fit, matrix in results}
    null_loss = max(compute_gene_losses(values, values.mean(axis=1, keepdims=True), fitter.loss).sum(), 1e-300)
    loss = pd.Series({rank: fit.objective for rank, fit in fits.items()})
    # Below the floor a fit is exact, and the remaining loss is the solver's tolerance.
    loss = loss.reindex(range(1, ranks[-1] + 2), fill_value=0).clip(lower=1e-6 * null_loss)
    added = (loss.shift() - loss).clip(lower=0) / loss[1]
    ordered = {rank: consensus[rank].sort_index().sort_index(axis=1).to_numpy() for rank in ranks}
    table = pd.DataFrame([score_consensus_matrix(ordered[rank], rank) for rank in ranks], pd.Index(ranks, name="rank"))
    table = table.assign(explained=1 - loss / null_loss, gain=np.log(loss.shift() / loss), added=added)
    table["fall"] = added / (added.shift(-1) + _GAIN_OFFSET)
    return Survey(table, {rank: consensus[rank] for rank in ranks}, None, {rank: fits[rank] for rank in ranks})


def score_consensus_matrix(consensus: np.ndarray, rank: int) -> dict[str, float]:
    """Return the cophenetic correlation, dispersion and mean silhouette width of a consensus matrix."""
    distances = squareform(1 - consensus, checks=False)
    tree = linkage(distances, "average")
    cophenetic = np.corrcoef(distances, cophenet(tree))[0, 1] if np.ptp(distances) and np.ptp(tree[:, 2]) else np.nan
    clusters = fcluster(tree, rank, "maxclust")
    members = clusters[:, None] == np.unique(clusters)
    neighbour_counts = members.sum(axis=0) - members
    mean_distance = (1 - consensus) @ members / neighbour_counts.clip(1)
    within, between = mean_distance[members], np.where(members, np.inf, mean_distance).min(axis=1)
    defined = (neighbour_counts[members] > 0) & np.isfinite(between)
    widths = (between[defined] - within[defined]) / np.maximum(within, between)[defined].clip(1e-300)
    dispersion = np.mean(4 * (consensus - 0.5) ** 2)
    return {"cophenetic": cophenetic, "dispersion": dispersion, "silhouette": widths.sum() / len(consensus)}
