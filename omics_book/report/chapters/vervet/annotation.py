"""What a module's genes do: its terms, its network, and the subset that is followed up."""

from collections.abc import Mapping

import networkx as nx
import pandas as pd

from omics_book import plotting
from omics_book.report.formatting import format_count, join_names
from omics_book.report.report import Report
from omics_lib.enrichment.gene_list import intersections
from omics_lib.papers.vervet.analysis import FollowUp
from omics_lib.papers.vervet.analysis.terms import MAX_LISTED_P, select_listed_terms
from omics_lib.study.study import Study


def show_enriched_terms(report: Report, study: Study, terms: pd.DataFrame, enriched: pd.DataFrame, module: str) -> None:
    """Show the ``terms`` of every module and plot those of ``module``. ``enriched`` is those significant."""
    q, top_terms = study.settings["q"], enriched[enriched.index.isin([module], "module")]
    top_names = top_terms.groupby("collection", sort=False)["name"].first()
    report.show_text(
        f"{format_count(enriched.index.unique('module'), 'module')} had an enriched term (adjusted P < {q:g}).",
        "That describes a module, and is no evidence for it: genes of one term often vary together.",
        f"What follows is about {module}; the parameter ‘module’ selects another.",
        f"Its top-ranked terms are {join_names(f'‘{name}’' for name in top_names)}." if len(top_names) else "",
    )
    with report.collapse("The terms of every module"):
        if len(top_names):
            collections = ((name, terms.loc[module].loc[name]) for name in top_names.index)
            panels = (plotting.plot_term_bars(table, q=q, count=4, title=name) for name, table in collections)
            caption = f"The top-ranked terms of {module}, by collection. A bar that passes the line is significant."
            report.show_figure(caption, *panels, name="terms", after="Figure 2")
        report.show_table(
            f"The terms with P below {MAX_LISTED_P:g}, by P value.",
            select_listed_terms(terms),
            save="enrichment",
            front=["module", "name", "q_value", "overlap", "size", "genes"],
        )
    report.record_method(
        "terms",
        "Modules were described by hypergeometric tests of gene sets against all analysed genes, with false discovery",
        "rates for each module and collection (Benjamini and Hochberg 1995).",
    )


def show_coexpression_network(
    report: Report, study: Study, graph: nx.Graph, follow_up: FollowUp | None, module: str
) -> None:
    """Show the co-expression network of ``module``, coloured by the terms that are followed up, and save it."""
    graph, names, members = graph.copy(), study.names(pd.Index(graph)), follow_up.members if follow_up else {}
    top_terms = {name: table[table.any(axis=1)].idxmax(axis=1) for name, table in members.items()}
    nx.set_node_attributes(graph, names.to_dict(), "symbol")
    for collection, terms in top_terms.items():
        nx.set_node_attributes(graph, terms.to_dict(), f"term in {collection}")
    caption = f"Each point is a gene of {module}, joined to its closest partners. Dashes mark a negative correlation."
    if top_terms:
        caption += f" Colours mark the genes that are followed up, by {next(iter(top_terms))}."
    if not study.gene_sets:
        report.show_text("No gene sets were given. With gene_sets, each module is described by its enriched terms.")
    with report.collapse(f"{module} as a network"):
        ax = plotting.plot_network(graph, kinds=next(iter(top_terms.values()), None), names=names)
        report.show_figure(caption, ax, name="network", after="Figures 3A and S2")
        graphml = "\n".join(nx.generate_graphml(graph)).encode()
        report.save_file("network.graphml", graphml, "The network as GraphML, for Cytoscape:")


def show_subset_annotation(report: Report, follow_up: FollowUp, module: str) -> None:
    """Show the terms of the genes that are followed up, and how those terms correlate and overlap."""
    report.show_text(
        f"{format_count(follow_up.genes, 'gene')} of {module} are in the terms that are followed up. Against all",
        f"genes, they are enriched for {format_count(follow_up.terms, 'term')}. Against the genes of the terms",
        f"that selected them, {follow_up.confirmed_count} remain.",
    )
    with report.collapse("The genes that are followed up: their terms, tissues and overlaps"):
        report.show_table(
            "The subset's enriched terms, against all genes and against the genes of the selected terms.",
            follow_up.terms,
            save="follow_up",
            front=["name", "q_value", "q_within_terms", "overlap", "genes"],
            after="Figures 3B and 3E",
        )
        if follow_up.members:
            _show_term_correlations(report, follow_up)
            _show_term_overlaps(report, follow_up.members)


def _show_term_correlations(report: Report, follow_up: FollowUp) -> None:
    report.show_figure(
        "The mean correlation between each term's genes, in each tissue.",
        plotting.plot_heatmap(follow_up.tissue_correlation, "Mean correlation", limits=(-1, 1)),
        name="terms_by_tissue",
        after="Figure 6",
    )
    table = follow_up.term_correlation
    numbers = dict(enumerate(table, 1))
    table = table.set_axis([f"{number}. {term}" for number, term in numbers.items()]).set_axis(list(numbers), axis=1)
    report.show_figure(
        "The mean correlation between the genes of each pair of terms. Genes of one module correlate by construction, "
        "so high values add no evidence.",
        plotting.plot_heatmap(table, "Mean correlation", limits=(-1, 1)),
        name="term_correlation",
        after="Figures 4B and 5B",
    )
    report.record_paper_metrics(group_correlation=table.min(axis=None))


def _show_term_overlaps(report: Report, members: Mapping[str, pd.DataFrame]) -> None:
    """Cross the cell types, or else the last collection, with each other and with the other collections."""
    collection = next((name for name in members if "cell" in name.casefold()), list(members)[-1])
    report.show_figure(
        f"The top-ranked terms of {collection}. Each bar counts the genes in exactly the terms marked below it.",
        plotting.plot_upset(intersections(members[collection])),
        name="term_overlaps",
        after="Figures 4C and 4D",
    )
    if others := [table for name, table in members.items() if name != collection]:
        counts = pd.concat(others, axis=1).T.astype(int) @ members[collection].astype(int)
        report.show_figure(
            f"The other terms against those of {collection}. Each cell counts the genes that are in both.",
            plotting.plot_heatmap(counts, "Genes", limits=(0, max(counts.max(axis=None), 1))),
            name="terms_crossed",
            after="Figures 5C and 5D",
        )
