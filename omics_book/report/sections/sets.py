"""The gene set test."""

import re
from collections.abc import Callable, Mapping

import pandas as pd

from omics_book import plotting
from omics_book.report.formatting import format_count, join_names
from omics_book.report.report import Report
from omics_book.report.sections.comparisons import show_first_comparison
from omics_book.report.svg import Drawing
from omics_lib.enrichment.collections import select_significant_sets, select_top_sets
from omics_lib.enrichment.set_test import INTER_GENE_CORRELATION, MIN_SETS_TO_POOL, WINSORISED_PROPORTION

Terms = Mapping[tuple[str, str], pd.DataFrame]  # by comparison and collection

_DRAWN_SETS, _MAX_TABLE_ROWS = 8, 2000
_HEADINGS = {
    "name": "gene set",
    "direction": "direction",
    "q_value": "adjusted P",
    "leading_edge": "genes",
    "effect": "mean log2 fold change",
    "size": "size",
    "same_as": "redundant with",
}


def show_gene_set_tests(
    report: Report, terms: Terms, q: float, draw_barcode: Callable[[str, str, pd.DataFrame], Drawing] | None = None
) -> None:
    """Show each collection's results. ``draw_barcode`` takes a comparison, a collection and the sets to draw."""
    comparisons, collections = (list(dict.fromkeys(names)) for names in zip(*terms, strict=True))
    report.show_table(
        f"The number of gene sets with an adjusted P value below {q:g}, and the top-ranked of those in each direction.",
        pd.DataFrame([_summarise_gene_sets(table, q) for table in terms.values()], _build_collection_index(terms)),
    )
    caption = (
        "The top-ranked sets of {}, with their numbers of genes, less those that are redundant with a higher one. "
        f"A filled marker has an adjusted P value below {q:g}."
    )
    if draw_barcode:
        caption += " In the barcode plot, each bar is one of the set's genes."
    for index, collection in enumerate(collections):

        def plot_top_sets(comparison: str, collection: str = collection) -> tuple[Drawing, ...]:
            top_sets = select_top_sets(terms[comparison, collection], _DRAWN_SETS)
            barcode = [draw_barcode(comparison, collection, top_sets)] if draw_barcode else []
            return plotting.plot_term_dots(top_sets, q=q), *barcode

        name = f"gene_sets_collection_{index + 1}" if index else "gene_sets"
        keys = dict(zip(comparisons, comparisons, strict=True))
        show_first_comparison(report, caption.format(collection), name, keys, plot_top_sets)
    _show_gene_set_table(report, terms)
    first_comparison = pd.concat([terms[comparisons[0], name] for name in collections])
    report.record_metrics(gene_sets=len(select_significant_sets(first_comparison, q)))
    report.record_method("gene sets", _describe_gene_set_method(collections))


def show_gene_set_summary(report: Report, comparison: str, terms: Mapping[str, pd.DataFrame], q: float) -> None:
    """Show one comparison's sets in a sentence, with the rest collapsed. ``terms`` is by collection."""
    combined = pd.concat(terms.values())
    report.show_text(
        f"The gene set test finds {len(select_significant_sets(combined, q)):,} of {format_count(combined, 'set')} "
        f"(adjusted P < {q:g}).",
        describe_top_sets(combined, q, 3),
    )
    with report.collapse("Every gene set"):
        show_gene_set_tests(report, {(comparison, collection): table for collection, table in terms.items()}, q)


def describe_top_sets(terms: pd.DataFrame, q: float, max_count: int) -> str:
    """Name the top-ranked significant sets in each direction."""
    names = {direction: _join_top_set_names(terms, q, direction, max_count) for direction in ("up", "down")}
    return " ".join(f"{direction.title()}regulated gene sets: {text}." for direction, text in names.items() if text)


def _join_top_set_names(terms: pd.DataFrame, q: float, direction: str, max_count: int) -> str:
    significant = select_significant_sets(terms, q)
    top_sets = select_top_sets(significant[significant["direction"] == direction], max_count)
    return "; ".join(re.sub(r"^(BP|MF|CC): ", "", name) for name in top_sets["name"])  # without GO's branch


def _build_collection_index(terms: Terms) -> pd.Index:
    index = pd.MultiIndex.from_tuples(terms, names=["comparison", "collection"])
    return index.droplevel("comparison") if len(index.unique("comparison")) == 1 else index


def _summarise_gene_sets(terms: pd.DataFrame, q: float) -> dict[str, object]:
    significant = select_significant_sets(terms[["name", "direction", "q_value", "same_as"]], q)
    return {
        "sets tested": len(terms),
        **{direction: int((significant["direction"] == direction).sum()) for direction in ("up", "down")},
        **{
            f"top-ranked, {direction}": _join_top_set_names(significant, q, direction, 1)
            for direction in ("up", "down")
        },
    }


def _show_gene_set_table(report: Report, terms: Terms) -> None:
    """Show the top rows of each table, which keeps the page small, and save all rows."""
    row_count, keys = max(_MAX_TABLE_ROWS // len(terms), _DRAWN_SETS), _build_collection_index(terms)
    top_sets = pd.concat([table.head(row_count) for table in terms.values()], keys=keys, names=[*keys.names, "term"])
    report.show_table(
        f"The top-ranked sets, up to {row_count:,} for each comparison and collection. The genes are a set's leading "
        "edge: the members that account for its change, the largest fold change first.",
        top_sets[list(_HEADINGS)].rename(columns=_HEADINGS),
        front=[*keys.names[:-1], *_HEADINGS.values()],
    )
    all_sets = pd.concat(terms, names=["comparison", "collection"])
    report.save_table("gene_sets", all_sets, "The file has every set, with the P values of both tests.")


def _describe_gene_set_method(collections: list[str]) -> str:
    return (
        f"Gene sets of 5 to 500 tested genes ({join_names(collections)}) were tested under the same linear model; of "
        "several ids for one gene, the most highly expressed was used. For a self-contained test (as limma's fry), "
        "each gene's contrast and weighted residuals were divided by its moderated standard deviation under the null "
        "model, and summed over the set; for a comparison between subjects, residuals were first averaged by subject. "
        "The summed contrast was tested against the variance of the summed residuals, by a t test in a collection of "
        f"fewer than {MIN_SETS_TO_POOL} sets. In a larger collection, the variances were pooled: a non-parametric "
        "empirical Bayes prior was fitted to them, about their log-linear trend with set size, and each set's normal "
        "P value was averaged over the posterior of its variance. For a competitive test, the set's log2 fold changes, "
        f"winsorised at {WINSORISED_PROPORTION:.1%} in each tail, were compared with those of all other genes by "
        f"limma's cameraPR with an inter-gene correlation of {INTER_GENE_CORRELATION:g} (Wu and Smyth 2012). A set's "
        "P value is the larger of the two, or 1 if their directions differ, and was adjusted within each comparison "
        "and collection (Benjamini and Hochberg 1995). Significant sets were ranked by the competitive test. A set's "
        "leading edge is its members up to the peak of GSEA's running sum, weighted by log2 fold change."
    )
