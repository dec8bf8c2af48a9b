"""The report's section on sample quality."""

import shlex
from collections.abc import Mapping
from contextlib import nullcontext

import pandas as pd

from omics_book import plotting
from omics_book.report.formatting import format_number, join_names
from omics_book.report.report import Report
from omics_lib.papers.chapter import format_parameter_value
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.qc.sample_check import SampleCheck
from omics_lib.qc.sample_pca import SampleMap, map_samples
from omics_lib.study.sensitivity import SensitivityAnalysis
from omics_lib.study.study import Layer, Study

_RERUN_ADVICE = (
    "The full analysis uses the samples as given. Check their records and quality reports, or a gene that you know "
    "must differ. If that confirms a fault, rerun with"
)


def show_sample_check(
    report: Report,
    layer: Layer,
    scaled: Rescaled,
    check: SampleCheck,
    *,
    assay: str = "expression",
    brief: bool = False,
) -> None:
    """Show an assay's gene filter, principal components and sample verdicts. ``brief`` collapses all but the PCA."""
    pca, flagged = map_samples(scaled.log, layer.sheet), check.flagged
    groups = report.order_groups(check.table["group"].replace("", "all samples"))
    qualifier, prefix = ("", "") if assay == "expression" else (f"{assay} ", f"{assay}_")
    feature_name = "genes" if layer.genes is None else "probes"
    show_gene_filter(report, scaled, assay, feature_name)
    sound_count = len(groups) - len(flagged)
    quantity = f"{sound_count:,} of the {len(groups):,}" if len(flagged) else f"All {sound_count:,}"
    report.show_text(
        f"{quantity} {qualifier}samples pass the quality checks.",
        _format_flag_reasons(flagged, max_count=12),
        _describe_library_sizes(check, feature_name),
        *(_describe_principal_component(pca, component) for component in pca.major_components),
    )
    if not check.unresolved.empty:
        report.show_warning(
            f"Labels look swapped among {join_names(check.unresolved.index, 12)}: each of their groups holds a sample "
            "of another. The data cannot say which pair it was, and exchanging the wrong pair would reverse the "
            "comparison. Check the samples' records, or a gene that you know must differ."
        )
    report.show_figure(
        "(a) The first two principal components. Each point is a sample, and similar samples lie close together. "
        "(b) The proportion of each component's variance that a sample variable explains. "
        "Any batch effect would show here.",
        plotting.plot_sample_pca(pca, groups, marked=flagged.index),
        plotting.plot_component_associations(pca),
        name=f"{prefix}sample_map",
    )
    with report.collapse(f"Each {qualifier}sample's library size and correlations") if brief else nullcontext():
        _show_library_sizes(report, check, pca, groups, prefix)
    with report.collapse(f"Each {qualifier}sample's verdict") if brief or flagged.empty else nullcontext():
        report.show_table(
            "Isolation is a sample's distance from its nearest neighbours, and is about 1 if typical.",
            check.table.rename_axis("sample").sort_values("verdict", key=lambda column: column == "ok", kind="stable"),
            save=f"{prefix}samples",
            front=["sample", "group", "verdict", "isolation", "detected", "reads", "nearest", "reason"],
        )
    report.save_table(f"{prefix}pca", pca.scores.rename_axis("sample"))
    report.record_metrics(**{f"{prefix}flagged_samples": len(flagged)})
    report.record_method(
        "sample check",
        "Samples were screened for failed libraries, copies and wrong labels by their distances from one another.",
    )


def show_layer_checks(
    report: Report, study: Study, scaled: Mapping[str, Rescaled], checks: Mapping[str, SampleCheck]
) -> None:
    """Show each assay's sample check briefly. Any but the first is collapsed unless it has a flagged sample."""
    for index, (assay, check) in enumerate(checks.items()):
        is_collapsed = index > 0 and check.flagged.empty
        with report.collapse(f"The {assay} samples pass the quality checks") if is_collapsed else nullcontext():
            show_sample_check(report, study.layers[assay], scaled[assay], check, assay=assay, brief=not is_collapsed)


def show_gene_filter(report: Report, scaled: Rescaled, assay: str = "expression", feature_name: str = "genes") -> None:
    """Say which genes or probes are analysed, and warn if the filter removed most of them."""
    note = scaled.note.replace("genes", feature_name, 1)
    report.show_text(note)
    report.record_method(f"{assay} filter", _describe_preprocessing(scaled, assay, feature_name))
    if scaled.is_mostly_filtered:
        report.show_warning(f"Most {feature_name} of the {assay} matrix were left out. {note.partition('. ')[0]}.")


def show_flagged_samples(report: Report, corrected: SensitivityAnalysis | None, *checks: SampleCheck) -> None:
    """Name the flagged samples on the first screen, with the results of the ``corrected`` analysis, if any."""
    if corrected is None:
        return
    flagged = pd.concat([check.flagged.drop(check.unresolved.index) for check in checks])
    templates = {"outlier": "without {}", "mislabelled": "with {} relabelled"}
    correction = " and ".join(
        templates[str(verdict)].format("them" if 1 < len(rows) == len(flagged) else join_names(rows.index, 3))
        for verdict, rows in flagged.groupby("verdict")
    )
    show_sensitivity_warning(report, corrected, _format_flag_reasons(flagged, max_count=3), correction, _RERUN_ADVICE)
    if corrected.after:
        results = pd.DataFrame({"as given": corrected.before, "samples dealt with": corrected.after})
        report.show_table(f"The results as given, and {correction}.", results.rename_axis("result"), save="remedy")


def show_sensitivity_warning(
    report: Report, analysis: SensitivityAnalysis, problem: str, correction: str, advice: str
) -> None:
    """Warn of ``problem``, give the results under ``correction``, and end ``advice`` with the rerun's options."""
    condition = f"{correction[0].upper()}{correction[1:]},"
    if analysis.error_message:
        report.show_warning(f"{problem} {condition} the study could not be analysed. {analysis.error_message}")
        return
    results = [(name, analysis.before[name], x) for name, x in analysis.after.items() if name in analysis.before]
    changes = [
        f"{name} {'stays at' if after == before else f'goes from {format_number(before)} to'} {format_number(after)}"
        for name, before, after in sorted(results, key=lambda result: -abs(result[2] - result[1]))
    ]
    outcome = f" {condition} {'; '.join(changes[:3])}." if changes else ""
    report.show_warning(f"{problem}{outcome} {advice}", format_cli_options(analysis.parameters))


def format_cli_options(parameters: Mapping[str, object]) -> str:
    """Return ``parameters`` as the options of a command."""
    return " ".join(f"-p {name} {shlex.quote(format_parameter_value(value))}" for name, value in parameters.items())


def _describe_preprocessing(scaled: Rescaled, assay: str, feature_name: str) -> str:
    text = f"Of {scaled.total:,} {feature_name} in the {assay} matrix, {len(scaled.log):,} were analysed"
    if reasons := [f"{count:,} had {reason}" for reason, count in scaled.left_out.value_counts().items()]:
        text += f" ({'; '.join(reasons)})"
    if scaled.scale == "counts":
        text += ". As in edgeR's filterByExpr, the reads were scaled to a library of median size"
    normalisation = scaled.method.replace(", and log2(CPM + 1)", ", with log2(CPM + 1) for plots").replace(
        "TMM factors", "TMM factors (Robinson and Oshlack 2010)"
    )
    return f"{text}. {normalisation}"


def _format_flag_reasons(flagged: pd.DataFrame, *, max_count: int) -> str:
    """Give each sample's reason or, for more than ``max_count`` samples, a sentence for each verdict."""
    if len(flagged) <= max_count:
        return " ".join(f"{sample} {reason}." for sample, reason in flagged["reason"].items())
    descriptions = {"outlier": "unlike the other samples", "mislabelled": "more like another group"}
    return " ".join(
        f"{join_names(rows.index, 12)} {'is' if len(rows) == 1 else 'are'} {descriptions[str(verdict)]}."
        for verdict, rows in flagged.groupby("verdict")
    )


def _describe_library_sizes(check: SampleCheck, feature_name: str) -> str:
    min_count, max_count = check.table["detected"].agg(["min", "max"])
    detected = f"{min_count:,}" if min_count == max_count else f"{min_count:,} to {max_count:,}"
    if "reads" in check.table:
        sizes = " to ".join(map(format_number, check.table["reads"].agg(["min", "max"])))
        return f"Library sizes are {sizes} reads, and the samples detect {detected} of these {feature_name}."
    if max_count - min_count <= 1:  # as on an array, which gives every gene a value
        return ""
    return f"The samples detect {detected} of these {feature_name}."


def _describe_principal_component(pca: SampleMap, component: str) -> str:
    name = "The first principal component" if component == "PC1" else "The second"
    subject = f"{name} ({component}, {pca.share[component]:.0%} of the variance)"
    if variables := pca.follows[component]:
        return f"{subject} is associated with {join_names(variables, 3)}."
    if component in pca.tentative_associations:
        return f"{subject} may be associated with {pca.tentative_associations[component]}, though not significantly."
    return f"{subject} is associated with no sample variable."


def _show_library_sizes(report: Report, check: SampleCheck, pca: SampleMap, groups: pd.Series, prefix: str) -> None:
    if "reads" in check.table:
        sizes, label = check.table["reads"] / 1e6, "Library size, million reads"
    else:
        sizes, label = check.table["detected"], "Genes detected"
    report.show_figure(
        "(a) A failed library would lie far below the others. (b) The correlation of each pair of samples. Groups show "
        "as blocks, and a failed sample as a pale cross.",
        plotting.plot_sample_bars(sizes, groups, label, marked=check.flagged.index),
        plotting.plot_sample_correlation(pca, groups),
        name=f"{prefix}depth_and_correlation",
    )
