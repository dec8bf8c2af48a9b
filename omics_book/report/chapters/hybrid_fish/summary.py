"""Whether the classes can be believed: the held-out test, and the study's answer."""

from collections.abc import Mapping

import pandas as pd

from omics_book import plotting
from omics_book.report.chapters.hybrid_fish import classes, hybrids
from omics_book.report.formatting import format_count, format_p_value, join_names
from omics_book.report.report import Report
from omics_lib.decomposition.nmf.classes import Agreement
from omics_lib.decomposition.nmf.fit import Factorisation
from omics_lib.decomposition.nmf.mixtures import Mixtures
from omics_lib.differential_expression.evidence import Verdict
from omics_lib.papers.hybrid_fish.analysis import ClassEvidence, ClassReason, Composition, HeldOutTest, PositionEvidence
from omics_lib.study.study import Layer, Study

_CONFIRM_MARKERS = "Confirm a few marker genes in new samples, since they were selected from these."
_INSPECT_MARKERS = "A batch, sex or a failed sample can make classes. Look at their marker genes and your records."
_EVIDENCE = {
    ClassReason.UNCLEAR_RANK: "No number of classes stands out, as happens with noise, a gradient or many small "
    "groups. {trend}",
    ClassReason.UNREPLICATED_GROUPS: "The pattern is strong, but there are no replicated groups to check it against.",
    ClassReason.MATCH_GROUPS: "Yes. The fit never saw the groups, yet they explain {explained}.{held_out}",
    ClassReason.MATCH_SUBGROUPS: "Yes, as subgroups. The groups explain {explained}.{variable} It subdivides them."
    "{held_out}",
    ClassReason.NOT_REPLICATED: "Not yet confirmed in new samples. The groups explain {explained}.{held_out}",
    ClassReason.FEW_PERMUTATIONS: "Probably. The groups explain {explained}, but so few samples cannot"
    " give a smaller P.",
    ClassReason.WEAK_ASSOCIATION: "Only in part. The groups explain {explained}.{variable}",
    ClassReason.NO_ASSOCIATION: "Not as the groups, which explain {explained}.{variable}",
}
_ADVICE = {
    ClassReason.UNCLEAR_RANK: "This does not show that the samples are alike. To compare known groups, run your_study. "
    "If you expect more classes than were tried, set ranks.",
    ClassReason.FEW_PERMUTATIONS: "Add replicates: four a group would allow a test.",
    ClassReason.NOT_REPLICATED: "Add replicates, and test the classes on them.",
    ClassReason.WEAK_ASSOCIATION: _INSPECT_MARKERS,
    ClassReason.NO_ASSOCIATION: _INSPECT_MARKERS,
}


def show_training_set_classes(
    report: Report, layer: Layer, trained: Factorisation, fits_by_rank: Mapping[int, Factorisation]
) -> None:
    """Show the classes of the training samples, at the page's rank and at the others."""
    groups, table = report.order_groups(layer.groups), classes.tabulate_sample_weights(trained)
    samples = plotting.sort_samples_by_group(trained.H.columns, groups)
    assert layer.replicates is not None
    with report.collapse(f"The training set: the {len(samples)} samples of {layer.replicates[samples[0]]}"):
        report.show_figure(
            "Each bar is a training sample, divided among the classes. This fit numbers its own classes.",
            plotting.plot_membership(trained.membership[samples], groups=groups),
            name="training_membership",
            after="Figure 1",
        )
        weights = pd.DataFrame({f"rank {rank}": fit.shares.max() for rank, fit in fits_by_rank.items()}, samples)
        caption = "Each sample's largest proportion of H. Near 1, its class is clear."
        report.show_table(caption, weights, after="Table 1")
        caption = "Each sample's weights H and memberships R, and the class that each gives."
        report.show_table(caption, table.loc[samples], save="training_classes", after="Table 2")


def show_held_out_test(report: Report, groups: pd.Series, test: HeldOutTest) -> None:
    """Show the held-out ``test``, and the agreement in each of the paper's test designs."""
    table, groups = test.designs.table, report.order_groups(groups)
    report.show_text(_describe_held_out_test(test))
    with report.collapse("Each test design, and each set as the training set"):
        report.show_table(
            "Samples that get their group's training class. A refit factorises the design afresh and matches its "
            "classes, counting any training samples. Held out keeps W fixed, and counts new samples. The P values in "
            "these two tables are unadjusted.",
            table,
            save="test_designs",
            after="Tables 3 to 5",
        )
        report.show_table("The held-out test, by training set.", test.by_training_set, save="training_sets")
        if fits := list(test.designs.fits.items())[:2]:
            report.show_figure(
                "The first test designs. Each fit numbers its own classes, so colours do not carry over.",
                *(plotting.plot_membership(fit.membership, groups=groups, title=name) for name, fit in fits),
                name="test_membership",
                after="Figure 2",
            )
            report.record_metrics(first_refit_chance=table["refit_chance"].iloc[0])
    if len(table) == 4:  # the paper's designs
        report.record_paper_metrics(**{f"refit_{number}": count for number, count in enumerate(table["refit"], 1)})
        report.record_paper_metrics(mean_accuracy=100 * (table["refit"] / table["samples"]).mean())
    report.record_method(
        "new samples",
        "Profiles learnt on one replicate set were held fixed to classify the other samples. That agreement was tested",
        "by permutation, with a Bonferroni adjustment for the number of sets that the training set was selected from.",
    )


def _describe_held_out_test(test: HeldOutTest) -> str:
    agreement, p_values = test.agreement, format_p_value(test.agreement.p_value)
    if test.set_count > 1:
        p_values += f", or {test.adjusted_p:.3g} adjusted for selecting the training set from {test.set_count}"
    return (
        f"Of {format_count(agreement.total, 'held-out sample')}, {agreement.correct} get their group's training class, "
        f"where chance gives {agreement.chance:.1f} ({p_values})."
    )


def show_class_and_hybrid_summary(
    report: Report,
    study: Study,
    mixtures: Mixtures,
    *,
    best_rank: int | None,
    composition: Composition,
    markers: pd.DataFrame,
    group_agreement: Agreement,
    class_evidence: ClassEvidence,
    position_evidence: PositionEvidence | None,
) -> None:
    """Summarise the hybrids' positions if there are any, and else the classes."""
    groups, rank = report.order_groups(study.layers["expression"].groups), len(mixtures.shares)
    lines, verdict = [_describe_class_count(len(groups), rank, best_rank)], _describe_class_evidence(class_evidence)
    report.show_text(verdict)
    verdicts = {"classes": class_evidence.verdict}
    if position_evidence:
        lines[0] = f"{hybrids.describe_hybrid_position_range(position_evidence)} {lines[0]}".strip()
        lines.insert(0, hybrids.describe_hybrid_positions(position_evidence))
        verdicts["nearer one parent"] = position_evidence.verdict
    if position_evidence and position_evidence.verdict is not Verdict.EMPTY:
        verdict = f"{_describe_parental_bias(position_evidence)} The classes? {verdict}"
        figure = hybrids.POSITIONS_CAPTION, hybrids.plot_hybrid_positions(position_evidence.positions, groups)
    else:
        if best_rank or class_evidence.is_associated:
            genes, count = markers.groupby("class").groups, 3 if rank <= 4 else 1
            names = {number: classes.format_gene_names(study, ids, count) for number, ids in genes.items()}
            purity = classes.describe_pure_sample_availability(mixtures) if len(mixtures.impure) else ""
            lines.append(f"{classes.describe_class_composition(composition, names)} {purity}".strip())
        figure = classes.PROPORTIONS_CAPTION, classes.plot_mixture_proportions(report, mixtures, groups)
    advice = _ADVICE.get(class_evidence.reason, _CONFIRM_MARKERS)
    if best_rank and class_evidence.is_associated and len(composition.misclassified):
        samples = join_names(composition.misclassified, 4)
        advice = f"Check {samples}: analysed as labelled, but in another group's class."
    if study.kind == "simulated":
        lines[0], advice = f"In this simulation: {lines[0]}", ""
    report.show_answer(*lines, evidence=verdict, advice=advice, figure=figure)
    report.record_evidence(verdicts)
    held_out, test = class_evidence.held_out, class_evidence.group_test
    agreement = held_out.agreement if held_out else group_agreement
    report.record_metrics(
        shares_explained=test.explained,
        shares_p=test.p_value,
        correct=agreement.correct,
        scored_samples=agreement.total,
        correct_by_chance=agreement.chance,
        agreement_p=held_out.adjusted_p if held_out else agreement.p_value,
    )


def _describe_class_count(sample_count: int, rank: int, best_rank: int | None) -> str:
    if best_rank is None:
        return f"The {sample_count:,} samples fall into no clear number of classes: the rank is unclear."
    if best_rank == rank:
        return f"The {sample_count:,} samples are made of {rank} expression profiles, or classes."
    return f"The {sample_count:,} samples are divided into {rank} classes, as set. The survey would select {best_rank}."


def _describe_class_evidence(evidence: ClassEvidence) -> str:
    test = evidence.group_test
    explained = f"{test.explained:.0%} of the variance in mixture proportions ({format_p_value(test.p_value)})"
    variable = "".join(
        f" The sample variable ‘{name}’ explains {result.explained:.0%}."
        for name, result in list(evidence.variable_tests.items())[:1]
    )
    held_out = f" {_describe_held_out_test(evidence.held_out)}" if evidence.held_out else ""
    trend = f"The groups do explain {explained}." if evidence.is_associated else "Any classes may be chance."
    return _EVIDENCE[evidence.reason].format(explained=explained, variable=variable, held_out=held_out, trend=trend)


def _describe_parental_bias(evidence: PositionEvidence) -> str:
    if evidence.nearer_parents.empty:
        return "A shift towards one parent is neither shown nor ruled out."
    largest_q = evidence.positions.table.loc[evidence.nearer_parents.index, "q_value"].max()
    verdict = "yes" if evidence.verdict is Verdict.SUPPORTED else "with care, since some samples are in doubt"
    return f"The shift towards a parent, {verdict}: it holds over the replicates (adjusted P ≤ {largest_q:.2g})."
