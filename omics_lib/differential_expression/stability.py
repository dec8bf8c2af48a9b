"""The stability of a gene list when samples are left out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from omics_lib.design.design import Design
from omics_lib.design.groups import Contrast
from omics_lib.differential_expression.gene_model import GeneModel
from omics_lib.differential_expression.linear_model import AddedColumn, Fit, LeastSquares
from omics_lib.differential_expression.model_input import ModelInput, prepare_model_input, resolve_design
from omics_lib.differential_expression.moderation import moderate_variances
from omics_lib.differential_expression.multiple_testing import mask_significant_genes
from omics_lib.labels import get_natural_sort_key
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.threads import map_in_threads
from omics_lib.validation import check_count, check_probability

_OMITTED_PROPORTION, STABLE_PROPORTION = 0.2, 0.8


@dataclass(frozen=True)
class Stability:
    """What remains of a gene list when samples are left out. Fewer samples find fewer genes, even of real ones.

    Attributes
    ----------
    genes
        For each gene of the list, the strongest first: the proportion of resamples in which it is significant.
    counts
        The number of genes that each resample finds.
    left_out
        How many samples each resample lacks.
    samples
        For each sample, what the test gives without it: its ``discoveries``, and the proportion of the list that is
        ``kept``. Both are missing if the comparison cannot be made without it.
    """

    genes: pd.Series
    counts: np.ndarray
    left_out: int
    samples: pd.DataFrame

    @property
    def held(self) -> pd.Index:
        """The genes that are significant in at least 80% of resamples."""
        return self.genes.index[self.genes >= STABLE_PROPORTION]

    @property
    def leans_on(self) -> str | None:
        """The most influential sample: the one without which the fewest genes stay, if any are lost."""
        kept = self.samples["kept"]
        return kept.round(12).idxmin() if (kept < 1).any() else None

    @property
    def rests_on(self) -> str | None:
        """That sample, if losing it keeps less than half as much of the list as losing a typical one."""
        kept = self.samples["kept"]
        return self.leans_on if kept.min() < kept.median() / 2 else None

    def __repr__(self) -> str:
        text = f"{len(self.held):,} of {len(self.genes):,} genes recur in {STABLE_PROPORTION:.0%} of resamples"
        return (
            text if self.leans_on is None else f"{text}; without {self.leans_on}, {self.samples['kept'].min():.0%} stay"
        )


def list_stability(
    x: pd.DataFrame | Rescaled,
    groups: pd.Series | Design,
    *,
    q: float = 0.05,
    reference: str | None = None,
    contrast: Contrast = None,
    blocks: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    resamples: int = 50,
    seed: int = 0,
) -> Stability:
    """Repeat the moderated test without each sample in turn, and without a fifth of the samples at random.

    No sample is drawn twice, since a copy would pass for a perfect replicate. The normalisation and the precision
    weights stay those of the whole study. A gene counts as found again only if it goes the same way.

    Parameters
    ----------
    x, groups, reference, contrast, blocks, covariates
        As in :func:`differential`.
    q
        The false discovery rate that defines the list.
    resamples, seed
        The maximum number of resamples, and the seed that draws them.

    Returns
    -------
    Stability

    Examples
    --------
    >>> x = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 8)))
    >>> x.iloc[:20, 4:] += 8
    >>> len(list_stability(x, pd.Series(list("aaaabbbb"))).held)
    20
    """
    check_probability("q", q)
    check_count("resamples", resamples)
    design = resolve_design(x, groups, reference=reference, contrast=contrast, blocks=blocks, covariates=covariates)
    return measure_stability(prepare_model_input(x, design), q, resamples, seed)


def measure_stability(data: ModelInput, q: float, resamples: int, seed: int) -> Stability:
    key, model = ("stability", q, resamples, seed), data.model
    if key not in model.results:
        model.results[key] = _measure_stability_of_all_contrasts(model, q, resamples, seed)
    return next(
        result for design, result in zip(model.designs, model.results[key], strict=True) if design is data.design
    )


def _measure_stability_of_all_contrasts(model: GeneModel, q: float, resamples: int, seed: int) -> list[Stability]:
    designs, samples = model.designs, model.x.columns
    fits = [model.estimate_contrast(design.contrast) for design in designs]
    gene_lists = []
    for design, fit in zip(designs, fits, strict=True):
        genes = np.flatnonzero(mask_significant_genes(fit, q, design.min_log2_fold_change))
        gene_lists.append(genes[np.argsort(-np.abs(fit.t[genes]), kind="stable")])

    def find_genes_significant_after_refit(refits: list[Fit]) -> list[tuple[float, np.ndarray]]:
        """For each design, return the number of significant genes, and which genes of the full list recur."""
        moderated, outcomes = moderate_variances(refits[0], model.trend_basis), []
        for design, fit, genes, refit in zip(designs, fits, gene_lists, refits, strict=True):
            refit = replace(refit, variance=moderated.variance, freedom=moderated.freedom)
            is_significant = mask_significant_genes(refit, q, design.min_log2_fold_change)
            recurs = is_significant[genes] & (refit.effects[genes, 0] * fit.effects[genes, 0] > 0)
            outcomes.append((np.nan if np.isnan(refit.t).all() else is_significant.sum(), recurs))
        return outcomes

    def refit_without_samples(indices: tuple[int, ...]) -> list[Fit]:
        is_omitted = np.isin(np.arange(len(samples)), indices)[:, None]
        solution = LeastSquares(model.solution.observations.mask_values(is_omitted), model.solution.matrix)
        return [solution.estimate_contrasts(design.contrast[None]) for design in designs]

    omitted_count = max(1, min(int(_OMITTED_PROPORTION * len(samples)), designs[0].freedom // 2))
    subsets = _draw_sample_subsets(samples, omitted_count, resamples, seed)
    single = map_in_threads(find_genes_significant_after_refit, _generate_leave_one_out_fits(model, fits))
    if omitted_count == 1:
        multiple = [single[index] for (index,) in subsets]
    else:
        multiple = map_in_threads(
            lambda subset: find_genes_significant_after_refit(refit_without_samples(subset)), subsets
        )
    results = []
    for index, genes in enumerate(gene_lists):
        estimable = [outcomes[index] for outcomes in multiple if not np.isnan(outcomes[index][0])]
        recurrence = np.mean([recurs for _, recurs in estimable], axis=0) if estimable else np.nan
        rows = [
            (count, recurs.mean() if len(genes) and count >= 0 else np.nan)
            for count, recurs in (each[index] for each in single)
        ]
        results.append(
            Stability(
                genes=pd.Series(recurrence, model.x.index[genes], name="found_again", dtype=float),
                counts=np.array([count for count, _ in estimable], dtype=int),
                left_out=omitted_count,
                samples=pd.DataFrame(rows, samples, ["discoveries", "kept"]).astype({"discoveries": "Int64"}),
            )
        )
    return results


def _generate_leave_one_out_fits(model: GeneModel, fits: list[Fit]) -> Iterator[list[Fit]]:
    """Yield each design's fit without one sample, by a rank-one update."""
    solution = model.solution
    projections = [solution.project_contrast(design.contrast) for design in model.designs]

    def remove_sample_from_fit(fit: Fit, influence: np.ndarray, added: AddedColumn) -> Fit:
        fit = replace(fit, variance=added.variance, freedom=added.freedom)
        if not influence.any():  # a sample of another group informs only the variance
            return fit
        # A sample without residual information is alone in its group, and its loss leaves the contrast undefined.
        is_essential = (added.information == 0) & (influence**2 > 1e-9)
        effects = np.where(is_essential, np.nan, fit.effects[:, 0] - influence * added.coefficient)
        unscaled = fit.unscaled[:, 0, 0] + influence**2 / np.where(added.information > 0, added.information, np.inf)
        return replace(fit, effects=effects[:, None], unscaled=unscaled[:, None, None])

    for indicator in np.eye(len(solution.matrix)):
        added = solution.add_column(indicator)
        influences = (solution.equations.compute_inner_product(each, added.projection) for each in projections)
        yield [remove_sample_from_fit(fit, influence, added) for fit, influence in zip(fits, influences, strict=True)]


def _draw_sample_subsets(samples: pd.Index, size: int, max_count: int, seed: int) -> list[tuple[int, ...]]:
    """Return sets of sample indices, drawn by name so that the order of the columns cannot matter."""
    name_order = sorted(range(len(samples)), key=lambda index: get_natural_sort_key(samples[index]))
    if comb(len(samples), size) <= max_count:
        return list(combinations(name_order, size))
    rng = np.random.default_rng(seed)
    return [tuple(rng.choice(name_order, size, replace=False)) for _ in range(max_count)]
