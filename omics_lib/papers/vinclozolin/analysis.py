"""What only the ``vinclozolin`` notebook computes: each assay's test, and the verdict on their overlap."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import omics_lib as ol
from omics_lib.design.design import Variance
from omics_lib.enrichment.overlap import get_best_rank_by_gene, group_probes_by_gene
from omics_lib.labels import normalise_label
from omics_lib.papers.vinclozolin.claim import (
    PublishedOverlap,
    RandomGroups,
    check_published_overlap,
    run_paper_method_on_random_groups,
)
from omics_lib.thresholds import SIGNIFICANCE_LEVEL

__all__ = [
    "OverlapEvidence",
    "OverlapOutcome",
    "PublishedOverlap",
    "RandomGroups",
    "assess_overlap",
    "check_published_overlap",
    "estimate_ratio_false_positive_rate",
    "get_gene_shuffle_scan",
    "get_sample_subjects",
    "list_scan_cutoffs",
    "normalise_assay",
    "run_adaptive_test",
    "run_moderated_test",
    "run_paper_method_on_random_groups",
    "select_compared_samples",
    "tabulate_null_overlaps",
]

type GroupPair = tuple[str, str]  # the reference and the contrast


def normalise_assay(study: ol.Study, assay: str) -> ol.Rescaled:
    """Filter and normalise one assay. Peaks are first scored as ``repeated_peaks`` and ``absent_peaks`` specify."""
    layer, settings = study.layers[assay], study.settings
    if not layer.peaks:
        return study.rescale(assay, groups=layer.groups)
    values = ol.peak_matrix(layer.peaks, repeated=settings["repeated_peaks"], absent=settings["absent_peaks"])
    return ol.rescale(values, layer.scale)


def run_moderated_test(
    layer: ol.Layer, x: ol.Rescaled, pair: GroupPair, *, variance: Variance = "auto"
) -> ol.Differential:
    """Test the difference between the ``pair`` of groups or, with treatments, their interaction with treatment."""
    (reference, contrast), run_test = pair, partial(ol.differential, x, covariates=layer.covariates, variance=variance)
    if layer.is_control is None:
        return run_test(layer.groups, contrast={contrast: 1, reference: -1})
    cells, weights = ol.treatment_cells(layer.groups, layer.is_control, reference, contrast)
    test = run_test(cells, contrast=weights)
    adjustment = "".join(test.design.words.partition(", allowing for")[1:])
    design = replace(
        test.design,
        comparison=f"response in {contrast} − in {reference}",
        words=f"the response to treatment in {contrast} against that in {reference}{adjustment}",
        up=f"rise more (or fall less) with treatment in {contrast} than in {reference}",
        down=f"fall more (or rise less) with treatment in {contrast} than in {reference}",
    )
    return replace(test, design=design)


def run_adaptive_test(layer: ol.Layer, x: ol.Rescaled, pair: GroupPair) -> ol.Differential | None:
    """Run the adaptive test of the ``pair``, or with treatments that of treatment within the contrast group.

    Return None if neither group has a replicate.
    """
    reference, contrast = pair
    model: dict[str, Any]
    if layer.is_control is None:
        groups = select_compared_samples(layer.groups, pair)
        model = {"reference": reference, "contrast": contrast, "covariates": layer.covariates}
    else:
        cells, _ = ol.treatment_cells(layer.groups, layer.is_control, reference, contrast)
        groups, model = cells[layer.groups == contrast], {"reference": f"{contrast} control"}
    return ol.differential(x, groups, method="adaptive", **model) if groups.duplicated().any() else None


def select_compared_samples(groups: pd.Series, pair: GroupPair) -> pd.Series:
    """Return the labels of the samples that are in either group of ``pair``."""
    return groups[groups.map(normalise_label).isin(map(normalise_label, pair))]


def get_sample_subjects(study: ol.Study) -> pd.Series | None:
    """Return the subject of each sample of both assays, or None unless both name their subjects."""
    if any(layer.subjects is None for layer in study.layers.values()):
        return None
    return pd.concat(layer.subjects for layer in study.layers.values()).groupby(level=0).first()


def estimate_ratio_false_positive_rate(
    layer: ol.Layer, x: ol.Rescaled, pair: GroupPair, *, level: float = SIGNIFICANCE_LEVEL, seed: int = 0
) -> pd.Series:
    """Return the false positive rates of a t test on ``ratios`` and the moderated test on ``arrays``.

    Each row of ``x`` is permuted among the arrays first, so that no effect remains.
    """
    noise = ol.shuffle_within_genes(x.log, seed=seed)
    ratios, groups = ol.crossed_ratios(2**noise, layer.groups, layer.is_control)
    tests = {
        "ratios": ol.differential(np.log2(ratios), groups, method="t", reference=pair[0], contrast=pair[1]),
        "arrays": run_moderated_test(layer, ol.rescale(noise, "log"), pair),
    }
    return pd.Series({name: (test.table["p_value"].dropna() < level).mean() for name, test in tests.items()})


def select_best_probes(study: ol.Study, assay: str, test: ol.Differential) -> ol.Differential:
    """Return ``test`` with results for each gene's top-ranked probe only, so that its counts are counts of genes."""
    if study.layers[assay].genes is None:
        return test
    best_probes = study.names(test.ranking).drop_duplicates().index
    return replace(test, table=test.table.loc[best_probes].reindex(test.table.index))


class OverlapOutcome(StrEnum):
    """How many genes two rankings share, compared with permuted labels."""

    EXCESS = "more than chance"
    POSSIBLE_EXCESS = "perhaps more than chance"  # above every permutation, of too few for a test
    DEFICIT = "fewer than chance"
    CHANCE = "no more than chance"


@dataclass(frozen=True)
class OverlapEvidence:
    """The ``outcome`` of the permutation ``test`` of an overlap, and whether its design ``can_be_significant``."""

    outcome: OverlapOutcome
    test: ol.OverlapTest
    can_be_significant: bool

    @property
    def verdict(self) -> ol.Verdict:
        """Whether the data support the claim that both assays select the same genes."""
        verdicts = {
            OverlapOutcome.EXCESS: ol.Verdict.SUPPORTED,
            OverlapOutcome.POSSIBLE_EXCESS: ol.Verdict.INCONCLUSIVE,
        }
        return verdicts.get(self.outcome, ol.Verdict.UNSUPPORTED)


def assess_overlap(test: ol.OverlapTest, *, level: float = SIGNIFICANCE_LEVEL) -> OverlapEvidence:
    """Judge an overlap by its permutation test, at the significance ``level``."""
    if test.scan_p <= level:
        outcome = OverlapOutcome.EXCESS
    elif test.nulls["genes shuffled"] <= level and test.scan_p <= test.smallest_p < 1:
        outcome = OverlapOutcome.POSSIBLE_EXCESS
    else:
        outcome = OverlapOutcome.DEFICIT if test.deficit_p <= level else OverlapOutcome.CHANCE
    return OverlapEvidence(outcome, test, test.smallest_p <= level)


def list_scan_cutoffs(study: ol.Study, tests: Mapping[str, ol.Differential]) -> list[int] | None:
    """Return the cut-offs to scan: the parameter ``sizes``, where None means the default, and ``top`` if it is set."""
    sizes, top = study.settings["sizes"], study.settings["top"]
    if not top:
        return sizes
    genes_a, genes_b = (layer.genes for layer in study.layers.values())
    ranked_a, ranked_b = (test.ranking for test in tests.values())
    scan = ol.overlap_scan(ranked_a, ranked_b, sizes=sizes, genes_a=genes_a, genes_b=genes_b, permutations=1)
    return sorted({*scan.table["size"], top})


def get_gene_shuffle_scan(test: ol.OverlapTest) -> ol.OverlapScan:
    """Return the scan within ``test``, with the ``scan_p`` that shuffling genes gives."""
    table = test.table.drop(columns="relabelled")
    return ol.OverlapScan(table, test.nulls["genes shuffled"], test.deficit_p, test.ranks, test.null_best_p)


def tabulate_null_overlaps(test: ol.OverlapTest) -> pd.DataFrame:
    """Return by cut-off the ``overlap``, and the ``median`` and middle 90% (``low``, ``high``) of permuted labels.

    If the design allows no permutation, all three are the overlap of independent lists.
    """
    table, quantiles = test.table.set_index("size"), {"low": 0.05, "median": 0.5, "high": 0.95}
    null = {name: test.relabelled.quantile(level).fillna(table["expected"]) for name, level in quantiles.items()}
    return table[["overlap"]].assign(**null)


def tabulate_shared_genes(
    study: ol.Study, scan: ol.OverlapScan, cutoff: int, tests: Mapping[str, ol.Differential]
) -> pd.DataFrame:
    """Return the genes in the top ``cutoff`` of both rankings, with their rank and q value in each assay.

    An assay whose profiles share arrays has no valid q value, and gets no such column.
    """
    table = scan.ranks.loc[scan.genes(cutoff)].set_axis(["expression_rank", "methylation_rank"], axis=1)
    for assay, layer in study.layers.items():
        if not layer.shares_arrays:
            q_values = group_probes_by_gene(tests[assay].table["q_value"], layer.genes).min()
            table[f"{assay}_q_value"] = q_values.reindex(table.index)
    return table.rename_axis("gene")


def tabulate_gene_fold_changes(study: ol.Study, tests: Mapping[str, ol.Differential]) -> pd.DataFrame:
    """Return genes by assays: the log2 fold change of each gene's top-ranked row."""
    effects = {}
    for assay, test in tests.items():
        ranks = get_best_rank_by_gene(test.ranking, study.layers[assay].genes).sort_index()
        effects[assay] = test.table.loc[test.ranking[ranks - 1], "effect"].set_axis(ranks.index)
    return pd.DataFrame(effects).dropna()
