"""The first screen."""

from collections.abc import Mapping, Sequence

import pandas as pd

from omics_book import plotting
from omics_book.report import findings
from omics_book.report.chapters.your_study.robustness import describe_forecast, describe_stability
from omics_book.report.chapters.your_study.terms import describe_lack_of_fit, describe_term_tests
from omics_book.report.formatting import format_count, join_names
from omics_book.report.report import Report
from omics_book.report.sections.sets import Terms, describe_top_sets
from omics_book.report.svg import Drawing
from omics_lib.differential_expression.differential import Differential
from omics_lib.differential_expression.evidence import Evidence, EvidenceReason, Verdict
from omics_lib.differential_expression.term_tests import LackOfFit
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.study.notes import filter_notes_by_kind
from omics_lib.study.study import Study

_TABULATED_GENES, _PLOTTED_GENES = 2, 6
_QUALIFIERS = {
    EvidenceReason.FEW_PERMUTATIONS: ": few replicates",
    EvidenceReason.SHORT_LIST: ": a short list",
    EvidenceReason.UNSTABLE_LIST: ": unstable",
    EvidenceReason.INFLUENTIAL_SAMPLE: ": one sample",
    EvidenceReason.OMITTED_CONFOUNDER: ": confounded",
    EvidenceReason.UNREPLICATED_GROUP: ": no replicate",
    EvidenceReason.PSEUDOREPLICATION: ": technical replicates",
}


def show_summary(
    report: Report,
    study: Study,
    normalised: Rescaled,
    *,
    order: Sequence[str],
    results: Mapping[str, Differential],
    evidence: Mapping[str, Evidence],
    term_tests: pd.DataFrame,
    lack_of_fit: LackOfFit | None,
    set_tests: Terms,
    forecasts: Mapping[str, pd.DataFrame],
    requested: Mapping[str, str | None],
) -> None:
    """Summarise every comparison. The first in ``order`` also gets an example gene, its gene sets and the figure."""
    q, main = study.settings["q"], order[0]
    result, table, prefix = results[main], None, ""
    lines = [findings.describe_significant_genes(result, study, q)]
    if len(order) > 1:
        table, prefix = _tabulate_comparisons(study, order, results, evidence), f"For {main}: "
        if lack_of_fit and lack_of_fit.is_nonlinear:
            is_slope = [results[name].design.predictor is not None for name in order]
            table.loc[is_slope, "evidence"] += ", but a line does not fit"
        found_count = sum(each.verdict is not Verdict.EMPTY for each in evidence.values())
        headline = (
            f"Genes are differentially expressed{findings.describe_fold_change_threshold(result.design)} "
            f"in {found_count} of the {len(order)} comparisons."
        )
        if rejected_count := sum(each.verdict is Verdict.UNSUPPORTED for each in evidence.values()):
            headline += f" The evidence does not support {rejected_count} of those lists."
        tests = [describe_lack_of_fit(lack_of_fit, q), describe_term_tests(term_tests, q)]
        # A nested formula, a + a:b, or the user's own contrasts give comparisons within a level without any F test.
        is_crossed = result.design.changed in result.design.builder.reported_terms
        if result.design.spec.within and is_crossed and not (study.settings["contrasts"] or study.settings["contrast"]):
            tests.append("The comparisons within one level come first, since an average hides an interaction.")
        lines = [headline, " ".join(filter(None, tests)), *lines]
    genes = [gene for gene in requested.values() if gene and gene in normalised.log.index]
    details = [
        findings.describe_gene(result, study, gene, normalised.log, q) for gene in [*genes, *result.discoveries(q)][:1]
    ]
    top_sets = (describe_top_sets(sets, q, 2) for (name, _), sets in set_tests.items() if name == main)
    details.append(next(filter(None, top_sets), ""))
    verdict = findings.describe_evidence(result, evidence[main], q)
    if study.settings["relabel"] and evidence[main].verdict is Verdict.SUPPORTED:
        verdict += " That holds if other evidence bears out the corrected labels: any chosen to fit the data look good."
    advice = f"{_recommend_next_step(evidence[main])} {describe_forecast(result.design, forecasts[main])}".strip()
    if report.has_warning:
        advice = "Settle the warning first, since every number on this page depends on it."
        if evidence[main].reason not in (EvidenceReason.NO_GENES, EvidenceReason.OMITTED_CONFOUNDER):
            prefix = f"Not until the warning is settled. Apart from that{f', for {main}' if prefix else ''}: "
    if lack_of_fit and lack_of_fit.is_nonlinear and result.design.predictor is not None:
        advice = f"A straight line does not fit: write C({lack_of_fit.variable}) in the formula. {advice}"
    figure = _plot_summary(report, study, normalised, result, genes)
    lines.append(" ".join(details).strip())
    for note in filter_notes_by_kind(study.notes, "units"):
        lines.append(f"{note} The analysis therefore has {format_count(result.design.samples, 'sample')}.")
    report.show_answer(*lines, table=table, evidence=prefix + verdict, advice=advice, figure=figure)
    report.record_evidence({name: evidence[name].verdict for name in order})
    report.record_metrics(
        genes=len(normalised.log),
        discoveries=len(result.discoveries(q)),
        relabelling_p=evidence[main].permutation_test.p_value,
        stable_genes=len(evidence[main].stability.held),
    )


def _tabulate_comparisons(
    study: Study, order: Sequence[str], results: Mapping[str, Differential], evidence: Mapping[str, Evidence]
) -> pd.DataFrame:
    q = study.settings["q"]
    labels = {
        name: f"{name}, averaged" if result.design.builder.list_averaged_variables(result.design.spec) else name
        for name, result in results.items()
    }
    rows = {
        labels[name]: {
            "up": len(results[name].up(q)),
            "down": len(results[name].down(q)),
            "evidence": evidence[name].verdict + _QUALIFIERS.get(evidence[name].reason, ""),
            "top-ranked": ", ".join(study.names(results[name].discoveries(q)[:_TABULATED_GENES])),
        }
        for name in order
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("comparison")


def _recommend_next_step(evidence: Evidence) -> str:
    match evidence.reason:
        case EvidenceReason.NO_GENES:
            return ""
        case EvidenceReason.UNREPLICATED_GROUP:
            return f"Add biological replicates of {join_names(evidence.unreplicated_groups)} before you claim any gene."
        case EvidenceReason.PSEUDOREPLICATION:
            return "Add biological replicates before you claim any gene."
        case EvidenceReason.INFLUENTIAL_SAMPLE:
            return f"Find out what is unusual about {evidence.stability.rests_on}, and confirm any gene in new samples."
        case EvidenceReason.SHORT_LIST | EvidenceReason.UNSTABLE_LIST | EvidenceReason.MATCHED_BY_PERMUTATIONS:
            return "Claim no gene until new samples confirm it."
    follow_up = (
        " Follow those up first: the table of genes can show them alone." if len(evidence.stability.held) else ""
    )
    return describe_stability(evidence.stability) + follow_up


def _plot_summary(
    report: Report, study: Study, normalised: Rescaled, result: Differential, requested: list[str]
) -> tuple[str, Drawing, Drawing]:
    q, x = study.settings["q"], normalised.log
    genes = list(dict.fromkeys([*requested, *findings.select_top_genes(study, result, _PLOTTED_GENES)]))[
        :_PLOTTED_GENES
    ]
    names, pairs = study.names(x.index), study.layers["expression"].subjects
    caption = f"(a) Each point is one of the {len(x):,} genes that were tested. (b) Each point is a sample"
    caption += "." if pairs is None else ", and a line joins one subject's."
    if not requested and result.discoveries(q).empty:
        caption += " These genes have the smallest P values, and such genes always seem to split the groups."
    return (
        caption,
        plotting.plot_volcano(result, q=q, names=names, named=genes if requested else 8),
        plotting.plot_gene_panels(
            x[result.design.permutation_plan.index],
            report.order_groups(result.design.groups),
            genes,
            names=names,
            pairs=pairs,
        ),
    )
