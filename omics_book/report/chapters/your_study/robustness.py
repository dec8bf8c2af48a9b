"""The permutation test, the list's stability, and the power analysis."""

from collections.abc import Mapping, Sequence

import pandas as pd

from omics_book import plotting
from omics_book.report import findings
from omics_book.report.formatting import format_count, format_number, join_names
from omics_book.report.report import Report
from omics_book.report.sections.comparisons import show_first_comparison
from omics_book.report.svg import Drawing
from omics_lib.design.design import Design
from omics_lib.differential_expression.differential import Differential
from omics_lib.differential_expression.evidence import Evidence
from omics_lib.differential_expression.stability import Stability
from omics_lib.study.study import Study


def show_robustness(
    report: Report,
    study: Study,
    *,
    order: Sequence[str],
    results: Mapping[str, Differential],
    evidence: Mapping[str, Evidence],
    forecasts: Mapping[str, pd.DataFrame],
    sample_sizes: Mapping[str, int | None],
) -> None:
    """Show each comparison's permutation test, its stability to omitted samples, and its power analysis."""
    settings = study.settings

    def describe_comparison(name: str) -> None:
        design, size = results[name].design, sample_sizes[name]
        report.show_text(
            f"For {name}:" if len(results) > 1 else "",
            findings.describe_evidence(results[name], evidence[name], settings["q"]),
            describe_stability(evidence[name].stability),
            _describe_influential_sample(evidence[name].stability),
            describe_forecast(design, forecasts[name]),
            _describe_sample_size(design, size, settings["fold_change"], settings["power"]),
        )

    describe_comparison(order[0])
    with report.collapse("The other comparisons"):
        for name in order[1:]:
            describe_comparison(name)

    def plot_permutations_and_power(name: str) -> tuple[Drawing, ...]:
        test, xlabel = evidence[name].permutation_test, _describe_sample_size_unit(results[name].design)
        expected, low, high = (forecasts[name][column] for column in ("discoveries", "low", "high"))
        return (
            plotting.plot_null_distribution(test.others, test.found, "Significant genes", "Permutations", log=True),
            plotting.plot_band(expected, low, high, xlabel[0].upper() + xlabel[1:], "Significant genes expected"),
        )

    show_first_comparison(
        report,
        "(a) The significant genes under permuted labels, and the observed count as a line. (b) Power analysis: the "
        "significant genes to expect in a new study of the same design and library size, with an 80% range.",
        "holding",
        {name: name for name in order},
        plot_permutations_and_power,
    )
    with report.collapse("The list without each sample, and the power analysis in numbers"):
        report.show_table(
            "Without each sample in turn: the significant genes, and the proportion of the list that is kept.",
            pd.concat(
                {name: each.stability.samples for name, each in evidence.items()}, names=["comparison", "sample"]
            ),
            save="stability",
        )
        report.show_table(
            "The expected number of significant genes, by samples in each group.",
            pd.concat(forecasts, names=["comparison"]),
            save="forecast",
        )
    sizes = pd.Series(sample_sizes, dtype="Int64", name="size").rename_axis("comparison").to_frame()
    report.save_table("sample_size", sizes.assign(fold_change=settings["fold_change"], power=settings["power"]))
    counts = {name: pd.Series(each.permutation_test.others, name="discoveries") for name, each in evidence.items()}
    report.save_table("relabellings", pd.concat(counts, names=["comparison", "relabelling"]).to_frame())
    report.record_method(
        "robustness",
        "Each test was repeated with the labels permuted among the compared experimental units, within subjects or",
        "batches where the design has them, and lists were compared by their sum of t × log2 fold change. It was also",
        "repeated with samples left out. The permutation P value counts the observed labels and their equivalents.",
        "A list was called supported at P ≤ 0.05 or, where the design's smallest P is between 0.05 and 0.125, if it",
        "reached that with ten genes or more, provided that it did not depend on one sample. A list of under ten genes",
        "also needed one that stayed significant in 80% of the resamples that omit a fifth of the samples.",
    )


def describe_stability(stability: Stability) -> str:
    if stability.genes.empty or not len(stability.counts):
        return ""
    omitted = "a sample is" if stability.left_out == 1 else f"{stability.left_out} samples are"
    held = f"{len(stability.held):,} of {format_count(stability.genes, 'gene')}"
    return f"When {omitted} left out, significance nearly always holds for {held}."


def describe_forecast(design: Design, forecast: pd.DataFrame) -> str:
    """Say what the smallest study of at least twice the present size should find."""
    size = min(forecast.index[forecast.index >= 2 * forecast.index[0]], default=forecast.index.max())
    expected, low, high = (format_number(float(f"{n:.2g}")) for n in forecast.loc[size, ["discoveries", "low", "high"]])
    study = f"With {size} {_describe_sample_size_unit(design)}"
    if expected != "0":
        return f"{study}, expect about {expected} genes" + ("." if low == high else f" ({low} to {high}).")
    if high == "0":
        return f"{study}, no significant gene is expected."
    return (
        f"{study}, no significant gene is expected, or up to {high} if the groups differ more than this study can show."
    )


def _describe_sample_size(design: Design, size: int | None, fold_change: float, power: float) -> str:
    if fold_change <= 2**design.min_log2_fold_change:
        return "For a sample size, set fold_change above the threshold of the test."
    return (
        f"To detect {power:.0%} of {fold_change:g}-fold changes, if one gene in twenty has one, "
        f"a new study needs {size or 'over 10,000'} {_describe_sample_size_unit(design)}."
    )


def _describe_sample_size_unit(design: Design) -> str:
    """Return the words that follow a sample size."""
    unit = "subjects" if design.is_between_subjects else "samples"
    return f"{unit} per {join_names(design.spec.columns)}" if design.predictor is None else f"{unit} in all"


def _describe_influential_sample(stability: Stability) -> str:
    if (sample := stability.leans_on) is None:
        return ""
    retained = stability.samples.loc[sample, "kept"]
    return f"The most influential sample is {sample}: without it, {retained:.0%} of the genes stay."
