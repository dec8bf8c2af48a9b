"""Whether the modules can be believed: the null check, each module's verdict, and the study's answer."""

from dataclasses import replace

import pandas as pd

from omics_book.report import sections
from omics_book.report.chapters.vervet import figures
from omics_book.report.chapters.vervet.modules import label_modules_by_top_gene
from omics_book.report.chapters.vervet.traits import describe_trait_associations
from omics_book.report.findings import list_gene_names
from omics_book.report.formatting import format_count, join_names
from omics_book.report.report import Report
from omics_lib.decomposition.modules.icegm import Modules
from omics_lib.papers.vervet.analysis import ModuleReason, TraitTests
from omics_lib.qc.sample_check import SampleCheck
from omics_lib.study.sensitivity import SensitivityAnalysis
from omics_lib.study.study import Study

_EIGENVALUES_CAPTION = (
    "An eigenvalue says how evenly the tissues share a pattern. Null data exceeds each line 5% of the time: with signs "
    "flipped the tissues are unrelated, and with subjects permuted the genes are."
)
_MAX_DESCRIBED_MODULES, _MAX_PLOTTED_MODULES = 3, 7


def show_null_data_check(report: Report, search: Modules, null_counts: pd.DataFrame) -> None:
    """Show how often each gate finds a module in null data, and the eigenvalues beside the search's own nulls."""
    positive_counts, run_count = (null_counts > 0).sum(), len(null_counts)
    report.show_text(
        f"We made {format_count(run_count, 'null data set')} from these samples, in which each tissue has modules but",
        f"none is shared. The search with both nulls found a module in {positive_counts['sign_flip']} of them, and",
        f"bimodality alone in {positive_counts['bimodality']}.",
    )
    with report.collapse("The top eigenvalues against both nulls"):
        report.show_figure(
            f"{_EIGENVALUES_CAPTION} {search.is_significant.sum()} of these {len(search.vectors)} are above both.",
            figures.plot_eigenvalues(search),
            name="eigenvalues",
        )
    report.save_table("null_check", null_counts)
    report.record_metrics(
        null_share_paper_gate=positive_counts["bimodality"] / run_count,
        null_share_sign_flip=positive_counts["sign_flip"] / run_count,
    )
    report.record_method(
        "null check", f"The search was repeated on {format_count(run_count, 'null data set')} with no shared module."
    )


def show_module_verdicts(
    report: Report,
    evidence: pd.DataFrame,
    stability: pd.DataFrame,
    corrected: SensitivityAnalysis | None,
    check: SampleCheck,
) -> None:
    """Show each module's verdict, and warn of any flagged samples with their effect on the modules."""
    if corrected and len(check.flagged):
        name = "the number of these modules found"
        before, after = ({name: len(evidence)}, {name: evidence["is_recovered"].sum()}) if corrected.after else ({}, {})
        sections.show_flagged_samples(report, replace(corrected, before=before, after=after), check)
    if evidence.empty:
        return
    report.show_text(*_describe_unstable_modules(evidence) or ["Every module is stable."])
    with report.collapse("Each module's verdict"):
        report.show_table(
            "Most of a module's genes stop being co-expressed without the subject under rests_on. recovered is the "
            "proportion of them that one module holds when the search is repeated without the most atypical samples.",
            evidence.drop(columns="is_recovered"),
            save="module_evidence",
        )
    if len(stability):
        report.save_table("stability", stability)
    is_repeated = corrected and corrected.after
    report.record_metrics(modules_on_one_subject=evidence["rests_on"].count())
    report.record_method(
        "stability",
        "Each module's co-expression was measured again without each subject in turn." if len(stability) else "",
        "The search was repeated with the most atypical samples left out or relabelled." if is_repeated else "",
    )


def _describe_unstable_modules(evidence: pd.DataFrame) -> list[str]:
    """Name the modules that depend on one subject or on atypical samples."""
    sentences = [
        f"{join_names(rows.index)} {'depends' if len(rows) == 1 else 'depend'} on {subject} alone."
        for subject, rows in evidence.groupby("rests_on")
    ]
    if len(names := evidence.index[evidence["reason"] == ModuleReason.ATYPICAL_SAMPLES]):
        sentences.append(f"Without the most atypical samples, the search does not find {join_names(names, 8)} again.")
    return sentences


def show_module_summary(
    report: Report,
    study: Study,
    search: Modules,
    evidence: pd.DataFrame,
    null_counts: pd.DataFrame,
    traits: TraitTests | None,
) -> None:
    """Summarise the modules, the stable ones first."""
    prefix = "In this simulation: " if study.kind == "simulated" else ""
    stable = list(evidence.index[evidence["reason"] == ModuleReason.STABLE])
    report.record_evidence(evidence["verdict"].to_dict())
    report.record_metrics(supported_modules=len(stable))
    if evidence.empty:
        _show_no_module_summary(report, search, prefix)
        return
    names, gate = list(dict.fromkeys([*stable, *evidence.index])), study.settings["gate"]
    genes, has_subjects = search.modules[names[0]], study.layers["expression"].subjects is not None
    if gate == "bimodality":
        source, verdict = "from the tails of bimodal vectors", "No."
        advice = "Leave the parameter ‘gate’ unset, so that each module is tested."
    else:
        source, verdict = "shared between tissues", _describe_module_verdicts(stable, len(names), has_subjects)
        advice = "Rule out a plain cause first, such as sex, time of day or contamination with another tissue."
        advice += "" if has_subjects else " If tissues share subjects, give subject_column."
    false_count = f"{(null_counts[gate] > 0).sum()} of {format_count(null_counts, 'null data set')}"
    title = f"{names[0]}: {join_names(list_gene_names(study, genes)[:2])}"
    report.show_answer(
        f"{prefix}{format_count(names, 'module')} of co-expressed genes {'is' if len(names) == 1 else 'are'} {source}.",
        " ".join(_describe_module_genes(study, search, name) for name in names[:_MAX_DESCRIBED_MODULES]),
        describe_trait_associations(traits) if traits and len(traits.table) else "",
        evidence=" ".join(
            [verdict, *_describe_unstable_modules(evidence), f"The search found a false module in {false_count}."]
        ),
        advice="" if prefix else advice,
        figure=(
            "(a) The mean correlation of each module's genes in each tissue, or grey if the tissue does not preserve "
            f"it. (b) {names[0]} in each sample.",
            figures.plot_module_preservation(
                search, label_modules_by_top_gene(study, search, names[:_MAX_PLOTTED_MODULES])
            ),
            figures.plot_eigengene(search.decomposition.matrices, genes, title),
        ),
    )


def _describe_module_verdicts(stable: list[str], module_count: int, has_subjects: bool) -> str:
    if not stable:
        return "Not yet."
    if len(stable) < module_count:
        return f"Only {join_names(stable)}."
    return "Yes." if has_subjects else "Probably, but the subjects are not named, so one could be behind a module."


def _describe_module_genes(study: Study, search: Modules, name: str) -> str:
    genes, is_preserved = list_gene_names(study, search.modules[name]), search.is_preserved.loc[name]
    members = join_names(genes if len(genes) <= 4 else [*genes[:3], f"{len(genes) - 3:,} more"])
    if is_preserved.all() and len(is_preserved) > 2:
        return f"{name} is {members}, in all {len(is_preserved)} tissues."
    return f"{name} is {members}, in {join_names(is_preserved.index[is_preserved]) or 'no tissue significantly'}."


def _show_no_module_summary(report: Report, search: Modules, prefix: str) -> None:
    tissues = search.decomposition.matrices
    if search.modules:
        subject, detail = "module with an enriched term", f"The enrichment filter discarded {len(search.modules)}."
    else:
        subject, detail = "module", "No group of genes is co-expressed in two or more of them beyond chance."
    report.show_answer(
        f"{prefix}No {subject} is shared between {join_names(tissues)}.",
        detail,
        evidence="It does not show that there is none. A weak module, or one in only two tissues, is often missed, and "
        "with fewer than eight subjects even a strong one can be.",
        advice="Each tissue may still have modules of its own, and genes that differ between groups: run your_study on "
        "one tissue at a time. More subjects would help more than more tissues.",
        figure=(_EIGENVALUES_CAPTION, figures.plot_eigenvalues(search)),
    )
