"""Checks of the paper's claim that need none of its files: its arithmetic, and its procedure on random groups."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binom

import omics_lib as ol
from omics_lib.datasets.public import load_public_study
from omics_lib.papers.published import read_published_figures
from omics_lib.study.gene_annotation import annotate_genes
from omics_lib.thresholds import SIGNIFICANCE_LEVEL

PAPER_CUTOFFS = (1000, 2000)
_SPLITS = ("aabb", "abab", "abba")  # the group of each airway donor, in every division into two pairs
_MIN_TERM_SIZE = 30


@dataclass(frozen=True)
class PublishedOverlap:
    """The paper's overlaps among its ``gene_count`` genes.

    ``table`` has, by cut-off, the ``published`` overlap and that ``expected`` of independent lists of that length.
    ``max_length`` is the longest that two lists can be for the first overlap to have the published ``p_value``.
    """

    table: pd.DataFrame
    gene_count: int
    p_value: float
    max_length: int


@dataclass(frozen=True)
class RandomGroups:
    """The paper's procedure on real samples in random groups.

    Attributes
    ----------
    splits
        By split: the lists' ``overlap``, that ``expected`` of independent lists, its ``binomial_p`` and whether that
        ``is_significant``, and the numbers of ``enriched_terms`` and of significant ``gene_sets``.
    terms
        By GO term of at least 30 genes: the mean ``variance_percentile`` of its genes, its ``fold_enrichment`` over
        all splits, and the ``split_count`` in which it is enriched.
    enriched_proportions
        The proportion of those terms that is enriched in some split, in the ``"top"`` quarter by variance and the
        ``"rest"``.
    """

    splits: pd.DataFrame
    terms: pd.DataFrame
    enriched_proportions: pd.Series


def check_published_overlap() -> PublishedOverlap:
    """Compare the published overlaps with those of independent lists."""
    published = read_published_figures("vinclozolin")["value"]
    gene_count, p_value = int(published["shared_genes"]), float(published["pca_1000_p"])
    table = pd.DataFrame({"published": {size: int(published[f"pca_{size}"]) for size in PAPER_CUTOFFS}})
    table["expected"] = table.index**2 / gene_count
    overlap = table["published"].iloc[0]
    lengths = np.arange(overlap, gene_count)
    max_length = lengths[binom.sf(overlap - 1, lengths, lengths / gene_count) <= p_value].max()
    return PublishedOverlap(table, gene_count, p_value, int(max_length))


def run_paper_method_on_random_groups(list_proportion: float, *, level: float = SIGNIFICANCE_LEVEL) -> RandomGroups:
    """Follow the paper with untreated and treated airway cells as two assays, and donors in random groups.

    Each list holds ``list_proportion`` of the genes. ``level`` applies to P values and to adjusted P values.
    """
    study, go = annotate_genes(load_public_study("airway"), {}), ol.human_go()
    normalised = ol.rescale(study.layers["expression"].values, "counts")
    x, symbols = normalised.log, study.names(normalised.log.index)
    assays = [rows.index for _, rows in study.samples.sort_values("cell_line").groupby("treatment")]
    size, rows, enrichments = round(list_proportion * len(x)), {}, []
    for number, split in enumerate(_SPLITS, 1):
        groups = [pd.Series(list(split), samples) for samples in assays]
        scan = ol.overlap_scan(*(ol.pca_fe(x, labels).ranking for labels in groups), sizes=[size], permutations=1)
        terms = ol.enrich(scan.genes(size), go, background=x.index, annotation=symbols, min_size=5, max_size=500)
        enrichments.append(terms[["overlap", "expected"]].assign(split_count=terms["q_value"] < level))
        rows[number] = {
            **scan.best[["overlap", "expected", "binomial_p"]],
            "is_significant": scan.best["binomial_p"] < level,
            "enriched_terms": enrichments[-1]["split_count"].sum(),
            "gene_sets": (ol.gene_set_test(normalised, groups[0], go, annotation=symbols)["q_value"] < level).sum(),
        }
    variances = pd.concat([x[samples].var(axis=1) for samples in assays], axis=1).sum(axis=1)
    totals = pd.concat(enrichments).groupby(level=0).sum()
    terms = pd.DataFrame(
        {
            "variance_percentile": _average_over_term_genes(100 * variances.rank(pct=True).groupby(symbols).mean(), go),
            "fold_enrichment": totals["overlap"] / totals["expected"],
            "split_count": totals["split_count"],
        }
    ).dropna()
    is_top = terms["variance_percentile"] > terms["variance_percentile"].quantile(0.75)
    proportions = (terms["split_count"] > 0).groupby(is_top.map({True: "top", False: "rest"})).mean()
    return RandomGroups(pd.DataFrame.from_dict(rows, orient="index"), terms, proportions)


def _average_over_term_genes(values: pd.Series, sets: ol.GeneSets) -> pd.Series:
    """Return the mean of ``values``, which are by gene, for each term with at least ``_MIN_TERM_SIZE`` of them."""
    values = values.reindex(sets.genes)
    sizes = pd.Series(sets.matrix @ values.notna().to_numpy(dtype=float), sets.terms)
    return (sets.matrix @ values.fillna(0).to_numpy() / sizes)[sizes >= _MIN_TERM_SIZE]
