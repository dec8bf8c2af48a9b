"""The number of classes, their samples and their marker genes."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes

from omics_book import plotting
from omics_book.plotting.style import truncate_description
from omics_book.report.findings import list_gene_names
from omics_book.report.formatting import join_names
from omics_book.report.report import Report
from omics_lib.decomposition.nmf.fit import Factorisation
from omics_lib.decomposition.nmf.mixtures import MIN_CORRELATION, MIN_FOLD_CHANGE, Mixtures
from omics_lib.decomposition.nmf.survey import MIN_GAIN_RATIO, Survey
from omics_lib.papers.hybrid_fish.analysis import Composition
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.study.study import Study

PROPORTIONS_CAPTION = "Each bar is a sample, divided among the classes by its mixture proportions."
_MAX_PLOTTED_MARKERS = 18
_TRANSFORM_DESCRIPTIONS = {
    "relative": "linear values, each gene divided by its mean plus the median gene's mean",
    "none": "linear values",
    "log": "log2(x + 1)",
    "minmax": "linear values, each gene scaled to run from 0 to 1",
}
_LOSS_NAMES = {"kl": "Kullback–Leibler divergence", "frobenius": "sum of squared errors"}


def show_rank_survey(report: Report, study: Study, survey: Survey, *, rank: int, transform: str) -> None:
    """Show the gain at each rank beside that of permuted data, and say which ``rank`` the page uses."""
    table, fit = survey.table, next(iter(survey.fits.values()))
    labels = ["data", "permuted within genes"]
    gains, ratios = (table[[name, f"shuffled_{name}"]].set_axis(labels, axis=1) for name in ("added", "fall"))
    report.show_text(_describe_rank_survey(survey), f"The rest of the page uses rank {rank}.")
    report.show_figure(
        "(a) The variation that each rank explains beyond the rank below. It must exceed that of permuted data. (b) "
        "That gain over the next rank's, plus one percentage point. The highest ratio above the line is the elbow.",
        plotting.plot_lines(100 * gains, "Rank", "Gain, % of variation"),
        plotting.plot_lines(ratios, "Rank", "Ratio to the next gain", level=MIN_GAIN_RATIO),
        name="rank_survey",
    )
    with report.collapse("The survey in numbers"):
        caption = "A cophenetic correlation of 1 means that all starts agree."
        front = ["rank", "supported", "added", "fall", "explained", "cophenetic"]
        report.show_table(caption, table, save="rank_survey", front=front)
    report.record_metrics(genes=len(fit.W), best_rank=survey.best_rank, rank=rank)
    report.record_paper_metrics(rank=rank)
    report.record_method(
        "rank",
        f"Non-negative matrix factorisation was applied to {_TRANSFORM_DESCRIPTIONS[transform]}, minimising the",
        f"{_LOSS_NAMES[fit.loss]}. Ranks {join_names(table.index, 12)} were each fitted from",
        f"{study.settings['restarts']} random starts (Brunet et al. 2004), which were compared on a weighted sample of",
        f"the genes. A rank was supported if it gained at least {MIN_GAIN_RATIO} times as much as the next (plus 1% of",
        f"the variation), and more than in a copy permuted within genes. Rank {rank} was used",
        "because that ratio was highest." if rank == survey.best_rank else "although the survey did not select it.",
    )


def show_mixture_proportions(
    report: Report,
    fit: Factorisation,
    mixtures_by_rank: Mapping[int, Mixtures],
    compositions: Mapping[int, Composition],
    groups: pd.Series,
) -> None:
    """Show the samples' mixture proportions with a slider over the ranks, opening on the rank of ``fit``."""
    mixtures = mixtures_by_rank[len(fit.H)]
    report.show_text(PROPORTIONS_CAPTION, "The slider previews the other ranks, from quicker fits.")
    plots = {rank: plot_mixture_proportions(report, other, groups) for rank, other in mixtures_by_rank.items()}
    views = {str(rank): (describe_class_composition(compositions[rank]), plot) for rank, plot in plots.items()}
    report.show_explorer("rank =", views, start=str(len(fit.H)), name="shares")
    report.show_text(describe_pure_sample_availability(mixtures))
    proportions = mixtures.shares.T.add_prefix("class_").rename_axis("sample")
    table = pd.concat([groups.rename("group"), mixtures.classes, proportions, tabulate_sample_weights(fit)], axis=1)
    with report.collapse("Each sample's class and proportions"):
        report.show_table("A sample's class has its largest proportion.", table.rename_axis("sample"), save="classes")
    report.save_table("mixtures", proportions)
    report.record_metrics(objective=fit.objective, shares_are_relative=bool(len(mixtures.impure)))
    report.record_method(
        "classes",
        "Each sample's mixture proportions were refitted on the linear scale, and the largest gave its class.",
        "The part of their variance that lies between groups was tested by permuting the samples.",
    )


def show_marker_genes(
    report: Report, study: Study, normalised: Rescaled, fit: Factorisation, markers: pd.DataFrame
) -> None:
    """Show each class's marker genes."""
    layer = study.layers["expression"]
    groups, names = report.order_groups(layer.groups), study.names(layer.values.index)
    gene_lists = {number: markers.index[markers["class"] == number] for number in fit.H.index}
    if unmarked := [number for number, genes in gene_lists.items() if genes.empty]:
        report.show_text(f"No gene marks class {join_names(unmarked)}.")
    if len(markers):
        count = max(_MAX_PLOTTED_MARKERS // len(gene_lists), 1)
        plotted = [gene for genes in gene_lists.values() for gene in genes[:count]]
        report.show_figure(
            "The top-ranked markers of each class. A good marker is high across its class, not in one sample.",
            plotting.plot_gene_heatmap(normalised.log, groups, plotted, names=names),
            name="markers",
        )
    report.save_table("markers", study.named(markers))
    report.record_paper_metrics(genes=normalised.total)
    report.record_gene_lists({f"markers of class {number}": genes for number, genes in gene_lists.items()})
    report.record_method(
        "markers",
        f"Markers were the top-ranked genes that were at least {MIN_FOLD_CHANGE} times as high in one class as in any",
        f"other, and had a correlation of at least {MIN_CORRELATION} with that class's proportion.",
    )


def show_gene_weights(
    report: Report, study: Study, normalised: Rescaled, fit: Factorisation, markers: pd.DataFrame
) -> None:
    """Show a browser of every gene's weights in W, the markers first."""
    layer = study.layers["expression"]
    table = pd.DataFrame({"marker_of": "class " + markers["class"].astype(str), "fold": markers["fold"]})
    table = table.reindex(markers.index.append(fit.W.index.drop(markers.index))).fillna({"marker_of": ""})
    with report.collapse("Every gene's weights, and its values in every sample"):
        report.show_gene_browser(
            "Every gene, the markers first. The fold change is over the next class; the last columns are those of W.",
            table.join(fit.W.add_prefix("class_")),
            normalised.log,
            layer.groups,
            names=study.names(layer.values.index),
            left_out=normalised.left_out,
            save="W",
        )


def tabulate_sample_weights(fit: Factorisation) -> pd.DataFrame:
    """Return each sample's weights H and memberships R, and the class that each gives."""
    classes = pd.DataFrame({"class_from_H": fit.classes, "class_from_R": fit.membership.idxmax()})
    return classes.join(fit.H.T.add_prefix("H")).join(fit.membership.T.add_prefix("R")).rename_axis("sample")


def plot_mixture_proportions(report: Report, mixtures: Mixtures, groups: pd.Series) -> Axes:
    groups = report.order_groups(groups)
    ax = plotting.plot_membership(mixtures.shares[plotting.sort_samples_by_group(groups.index, groups)], groups=groups)
    ax.set_ylabel("Relative proportion" if len(mixtures.impure) else "Proportion")
    return ax


def describe_class_composition(composition: Composition, marker_names: Mapping[int, str] | None = None) -> str:
    """Say which groups each class holds, after any of its ``marker_names``."""
    sizes, sentences = composition.counts.sum(axis=1), []
    for number, counts in composition.counts.items():
        members = [
            name if count == sizes[name] else f"{name} ({count} of {sizes[name]})"
            for name, count in counts.sort_values(ascending=False, kind="stable").items()
            if count
        ]
        marked = f", marked by {marker_names[number]}," if marker_names and number in marker_names else ""
        sentences.append(f"Class {number}{marked} holds {join_names(members, 4) or 'no group of its own'}.")
    if mixed := composition.mixed_groups:
        sentences.append(f"{join_names(mixed, 3)} {'is a mixture' if len(mixed) == 1 else 'are mixtures'}.")
    return " ".join(sentences)


def describe_pure_sample_availability(mixtures: Mixtures) -> str:
    if mixtures.impure.empty:
        return "Every class has a nearly pure sample, so these are proportions of each sample's signal."
    classes = "any class" if len(mixtures.impure) == len(mixtures.purity) else f"class {join_names(mixtures.impure)}"
    return f"No sample is shown to be pure for {classes}, so the proportions are only relative."


def format_gene_names(study: Study, genes: pd.Index, count: int) -> str:
    """Name the first ``count`` genes, preferring those that have a symbol."""
    return join_names(truncate_description(name, 32) for name in list_gene_names(study, genes)[:count])


def _describe_rank_survey(survey: Survey) -> str:
    table, best_rank = survey.table, survey.best_rank
    if best_rank is None:
        return f"The gain drops clearly after none of the ranks {join_names(table.index, 12)}, so the rank is unclear."
    text = f"The gain drops after rank {best_rank}, which adds {table.loc[best_rank, 'added']:.0%} of the variation."
    other_ranks = table.index[table["supported"]].drop(best_rank)
    return f"{text} It also drops, less sharply, after {join_names(other_ranks)}." if len(other_ranks) else text
