"""The paper's claim, and the evidence on real wasps."""

import pandas as pd
from matplotlib.axes import Axes

import omics_lib as ol
from omics_book import plotting
from omics_book.report import sections
from omics_book.report.formatting import format_number
from omics_book.report.report import Report
from omics_lib.papers.published import read_published_figures
from omics_lib.papers.social_insects.analysis import WaspResults

_QUANTITIES = {
    "component": "Best component",
    "group_p": "Its permutation P value, group_p",
    "outliers": "Outliers",
    "null_median_outliers": "Outliers under permuted labels, median",
    "t": "Pooled t test, P",
    "wilcoxon": "Pooled Wilcoxon test, P",
    "ks": "Pooled Kolmogorov–Smirnov test, P",
    "discoveries": "Differentially expressed genes",
    "confirmed_outliers": "Outliers that are among them",
}


def show_claim_and_verdict(report: Report, wasps: WaspResults) -> None:
    """Fill the chapter's first screen."""
    own, sister = wasps.summary.itertuples()
    report.assert_claim(
        (own.verdict, sister.verdict, own.discoveries) == (ol.Verdict.UNSUPPORTED, ol.Verdict.SUPPORTED, 0)
    )
    sections.show_paper_claim(
        report,
        claim="its outliers are genes that differ between castes.",
        verdict=f"Not on this evidence. In another quantification of the same {own.queen + own.worker} brains, its "
        f"rule still selects {own.outliers} genes, but no principal component is associated with caste, and no gene "
        "differs significantly. In a larger study of a sister species one component does follow caste, yet only "
        f"{sister.confirmed_outliers} of its {sister.outliers} outliers differ significantly. This neither reproduces "
        "nor refutes the paper's own list.",
        figure=(
            "Real wasps. Each point is a brain, on the component that separates the castes best. P is from a "
            "permutation test that allows for that choice.",
            _plot_wasp_loadings(wasps, "polistes", "The paper's wasps"),
            _plot_wasp_loadings(wasps, "polistes_dominula", "Sister species"),
        ),
    )


def show_wasps_beside_published(report: Report, wasps: WaspResults) -> None:
    """Show the results for both species beside the paper's Figure 4 and Table 3."""
    published = read_published_figures("social_insects", "polistes")["value"]
    columns = {
        "Published": published.reindex([f"expression_{key}" for key in _QUANTITIES]).fillna("").to_numpy(),
        "Same wasps": wasps.summary.loc["polistes", list(_QUANTITIES)].map(format_number).to_numpy(),
        "Sister species": wasps.summary.loc["polistes_dominula", list(_QUANTITIES)].map(format_number).to_numpy(),
    }
    report.show_table(
        "The paper's Figure 4 and Table 3 for P. canadensis, and our results on the paper's linear scale for the same "
        "wasps and for P. dominula.",
        pd.DataFrame(columns, pd.Index(_QUANTITIES.values(), name="quantity")),
        save="wasps",
        simulated=False,
    )


def show_wasp_subsample_power(report: Report, wasps: WaspResults) -> None:
    """Show what random subsets of the sister species detect."""
    table, smallest = wasps.subsamples, next(wasps.subsamples.itertuples())
    percentages = 100 * table[["component_power", "outlier_rate"]]
    percentages.columns = ["a significant component", "outliers"]
    report.show_text(
        f"In subsets of {smallest.Index}, as in the paper, a component is significant in only",
        f"{smallest.component_power:.0%}, yet the rule selects outliers in {smallest.outlier_rate:.0%}.",
        f"The moderated test finds a median of {smallest.discoveries:.0f} genes, against",
        f"{wasps.summary.loc['polistes_dominula', 'discoveries']:,} with all the wasps, and at least one in",
        f"{smallest.gene_power:.0%} of subsets. That it finds none in the paper's wasps suggests that their castes",
        "differ less, or that their samples vary more.",
    )
    gene_counts = table["discoveries"].to_frame("moderated test")
    curves = {"Subsets that give this (%)": percentages, "Significant genes, median": gene_counts}
    panels = [plotting.plot_lines(values, "Queens against workers", ylabel) for ylabel, values in curves.items()]
    for ax in panels:
        ax.set_xticks(range(len(table)), table.index)
        ax.set_ylim(bottom=0)
    report.show_figure(
        f"Real P. dominula, in {smallest.subsets} random subsets of each size. (a) The paper's rule. (b) The moderated "
        "test of each gene.",
        *panels,
        name="wasp_power",
        simulated=False,
    )


def record_wasp_metrics(report: Report, wasps: WaspResults) -> None:
    """Record the wasps' numbers that the book's other pages quote."""
    for dataset, row in wasps.summary.iterrows():
        keys = ["outliers", "group_p", "discoveries", "confirmed_outliers"]
        report.record_metrics(**row[keys].add_prefix(f"{dataset}_"))
    report.record_metrics(polistes_subset_power=wasps.subsamples["component_power"].iloc[0])


def _plot_wasp_loadings(wasps: WaspResults, dataset: str, title: str) -> Axes:
    samples, result = wasps.loadings[wasps.loadings["dataset"] == dataset], wasps.summary.loc[dataset]
    return plotting.plot_by_group(
        samples["loading"],
        samples["group"].astype(pd.CategoricalDtype(["worker", "control", "queen"])),  # the simulation's colours
        f"Loading on component {result['component']}",
        title=f"{title}: P = {result['group_p']:.2g}",
        ax=plotting.style.get_or_create_axes(None, (plotting.style.PANEL[0], 2)),
    )
