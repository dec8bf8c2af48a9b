"""The paper's claim, and its procedure beside its published figures."""

from collections.abc import Mapping

import pandas as pd

from omics_book import plotting
from omics_book.report import sections
from omics_book.report.chapters.vervet.figures import plot_trait_association
from omics_book.report.formatting import format_count
from omics_book.report.report import Report
from omics_lib.decomposition.modules.icegm import Modules
from omics_lib.papers.vervet.analysis import TissueData
from omics_lib.papers.vervet.analysis.terms import GeneLists
from omics_lib.study.study import Study


def show_claim_with_mouse_results(report: Report, mice: Mapping[str, pd.DataFrame]) -> None:
    """Fill the first screen with the paper's claim, and what its method gives on real mice."""
    counts, associations, profiles = mice["null_check"], mice["traits"], mice["subject_profiles"]
    by_test = counts[["bimodality", "sign_flip"]].set_axis(["the paper's test", "our test"], axis=1).melt()
    stable = mice["module_evidence"].query("verdict == 'supported'")
    sections.show_paper_claim(
        report,
        claim="the tissues share a module of 142 genes, which links inflammation in ageing fat to failing heart "
        "and muscle.",
        verdict=f"Not shown. Its test for modules, which it follows with an enrichment filter, finds some in "
        f"{(counts['bimodality'] > 0).sum()} of {len(counts)} null data sets made from real mice. The mice "
        f"do share {format_count(stable, 'stable module')}, but "
        f"{associations['rests_on'].count()} of {format_count(associations, 'association')} with age depend on one "
        "mouse. We have not run the paper's own arrays.",
        figure=(
            "Four tissues of ten real mice. (a) Each point is a null data set, in which no module is shared. (b) Each "
            "point is a mouse, in the strongest association with age. A module's eigengene summarises its genes' "
            "expression. The association is not significant without the labelled mouse.",
            plotting.plot_by_group(by_test["value"], by_test["variable"], "False modules found"),
            plot_trait_association(associations.iloc[0], profiles, profiles),
        ),
    )


def show_hogsvd_vector_tails(report: Report, vector: pd.Series, tails: pd.DataFrame, q: float) -> None:
    """Show the entries of ``vector``, with a slider over the cut-offs of ``tails`` that opens on ``q``."""
    views = {
        f"{level:g}": (
            f"At a local false discovery rate of {level:g}, vector {vector.name} has {(vector[is_selected] > 0).sum()} "
            f"genes in its upper tail and {(vector[is_selected] < 0).sum()} in its lower.",
            plotting.plot_vector_tails(vector, is_selected, f"Entry in vector {vector.name}", "genes in a tail"),
        )
        for level, is_selected in tails.items()
    }
    report.show_explorer("q =", views, start=f"{q:g}", name="tails")


def show_paper_comparison(
    report: Report, study: Study, data: TissueData, search: Modules, enriched: GeneLists | None
) -> None:
    """Show the published figures beside this run's. ``enriched`` is the modules that the paper's procedure keeps."""
    feature_count = data.probe_count or len(data.filtered.log)
    report.record_paper_metrics(features=feature_count, bimodal_vectors=search.is_bimodal.sum())
    if enriched is not None:
        sizes = pd.Series(map(len, enriched.values()))
        report.record_paper_metrics(
            enriched_modules=len(sizes), largest_enriched=sizes.max(), smallest_enriched=sizes.min()
        )
    if study.truth:
        report.show_text("The simulation plants modules of the paper's sizes, so finding them again is no replication.")
    sections.show_paper_comparison(report, study)
