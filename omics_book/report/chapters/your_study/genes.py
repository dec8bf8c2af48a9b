"""Differentially expressed genes."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from omics_book import plotting
from omics_book.report import findings, sections
from omics_book.report.report import Report
from omics_book.report.sections.comparisons import show_first_comparison
from omics_book.report.svg import Drawing
from omics_lib.differential_expression.differential import Differential
from omics_lib.differential_expression.evidence import Evidence
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.study.study import Study

_HEATMAP_GENES, _MAX_VOLCANO_PLOTS = 24, 25


def show_genes(
    report: Report,
    study: Study,
    normalised: Rescaled,
    *,
    order: Sequence[str],
    results: Mapping[str, Differential],
    evidence: Mapping[str, Evidence],
    requested: Mapping[str, str | None],
) -> None:
    """Show each comparison's genes as a table, a volcano plot, an MA plot and a heat map."""
    q, names = study.settings["q"], study.names(normalised.log.index)
    ranked = {name: results[name] for name in order}
    table = _stack_gene_tables(ranked, evidence)
    sections.show_differential_expression(report, study, normalised, ranked, table, save="genes")
    _show_requested_genes(report, study, normalised, results, requested)

    def plot_volcano_and_ma(result: Differential) -> tuple[Drawing, ...]:
        return plotting.plot_volcano(result, q=q, names=names), plotting.plot_ma(result, q=q, names=names)

    def plot_top_genes(result: Differential) -> tuple[Drawing, ...]:
        genes = findings.select_top_genes(study, result, _HEATMAP_GENES)
        groups = report.order_groups(result.design.groups)
        return (plotting.plot_gene_heatmap(normalised.log, groups, genes, names=names),)

    show_first_comparison(
        report,
        "Each point is a gene. (a) Volcano plot: log2 fold change against P value. (b) MA plot: log2 fold change "
        "against mean expression. The cloud should lie level about zero.",
        "volcano",
        ranked,
        plot_volcano_and_ma,
    )
    if len(ranked) > 1:
        plotted = dict(list(ranked.items())[:_MAX_VOLCANO_PLOTS])
        scope = "every comparison" if len(plotted) == len(ranked) else f"the first {len(plotted)} comparisons"
        caption = f"A volcano plot of {scope}. Significant genes are red if higher, and blue if lower."
        report.show_figure(caption, plotting.plot_volcano_grid(plotted, q=q), name="volcano_grid")
    show_first_comparison(
        report,
        "The top-ranked genes in every sample, each centred on its own mean. If no gene is significant, these have the "
        "smallest P values, and any such choice of genes will seem to split the groups.",
        "leading_genes",
        ranked,
        plot_top_genes,
    )
    for name, result in results.items():
        gene_lists = {f"{name}: up": result.up(q), f"{name}: down": result.down(q)}
        report.record_gene_lists(gene_lists)
        report.record_metrics(**{key: len(genes) for key, genes in gene_lists.items()})


def _stack_gene_tables(results: Mapping[str, Differential], evidence: Mapping[str, Evidence]) -> pd.DataFrame:
    """Return every comparison's genes. The group means, which are most of the table, are never held twice."""
    tables = {
        name: sections.build_gene_table(result, with_group_means=False).assign(
            found_again=evidence[name].stability.genes
        )
        for name, result in results.items()
    }
    table = pd.concat(tables, names=["comparison"])

    def stack_means(group: str) -> np.ndarray:
        means = ((result.group_means.get(group), result.row_order) for result in results.values())
        return np.concatenate([order * np.nan if each is None else each.to_numpy()[order] for each, order in means])

    groups = dict.fromkeys(group for result in results.values() for group in result.group_means)
    means = pd.DataFrame({f"mean_{group}": stack_means(group) for group in groups}, table.index, copy=False)
    last = ["mean_expression", "found_again"]
    return pd.concat([table.drop(columns=last), means.drop(columns=last, errors="ignore"), table[last]], axis=1)


def _show_requested_genes(
    report: Report,
    study: Study,
    normalised: Rescaled,
    results: Mapping[str, Differential],
    requested: Mapping[str, str | None],
) -> None:
    tested = [gene for gene in requested.values() if gene and gene in normalised.log.index]
    untested = [
        f"{name} was not tested: {normalised.left_out[gene] if gene else 'no gene is known by that id or symbol'}."
        for name, gene in requested.items()
        if gene not in tested
    ]
    if untested:
        report.show_text(*untested)
    if not tested:
        return
    rows = pd.concat(
        {name: study.named(sections.build_gene_table(result).loc[tested]) for name, result in results.items()}
    )
    rows = rows.rename_axis(["comparison", "gene"]).filter(["symbol", "effect", "low", "high", "q_value"])
    report.show_table("The requested genes.", rows.droplevel(0) if len(results) == 1 else rows, front=["symbol"])
    groups = report.order_groups(next(iter(results.values())).design.groups)
    names, pairs = study.names(pd.Index(tested)), study.layers["expression"].subjects
    report.show_figure(
        "Those genes in every sample. Each point is a sample, and a bar is a group's mean.",
        plotting.plot_gene_panels(normalised.log, groups, tested[:_HEATMAP_GENES], names=names, pairs=pairs, columns=6),
        name="genes_asked_about",
    )
