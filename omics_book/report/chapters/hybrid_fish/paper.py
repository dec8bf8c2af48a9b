"""The paper's claim, its count of shared genes, its solver, and the simulation of its design."""

import pandas as pd

from omics_book import plotting
from omics_book.report.formatting import format_count
from omics_book.report.report import Report
from omics_book.report.sections import show_paper_claim
from omics_lib.decomposition.nmf.classes import Agreement
from omics_lib.enrichment.gene_list import intersections
from omics_lib.papers.hybrid_fish.analysis import NullAgreement, SharedGenes, SolverComparison
from omics_lib.papers.hybrid_fish.analysis.fitting import DEFAULT_SOLVER, PAPER_SOLVER

_PLOTTED_ITERATIONS = 200


def show_claim_with_random_groups(report: Report, null: NullAgreement) -> None:
    """Fill the first screen with the paper's claim, and its agreement scores beside those of random groups."""
    published, reached, run_count = null.published, null.runs_reaching_published, len(null.random_groups)
    strength = {score: "beyond chance" if null.is_significant(score) else "no evidence" for score in published.index}
    panels = (
        plotting.plot_null_distribution(null.random_groups[score], published[score], label, "Random groupings")
        for score, label in {"test_set": "Agreeing samples, of 8", "all_samples": "Agreeing samples, of 24"}.items()
    )
    show_paper_claim(
        report,
        claim="expression sorts the fish into six classes that hold in replicates, and the hybrids resemble the bream.",
        verdict=f"In part. To see what chance gives, we ran the paper's procedure on {run_count} random groupings of "
        f"real samples. The paper's {published['test_set']} of 8 replicates in the right class is "
        f"{strength['test_set']}, since {reached['test_set']} of the {run_count} do as well. "
        f"Its {published['all_samples']} of 24 samples is {strength['all_samples']}: "
        f"{reached['all_samples'] or 'none'} match it. The resemblance to the bream rests on a count of genes with "
        "no error estimate. We have not run the paper's own data.",
        figure=(
            "The paper's procedure on real human cell lines (GEUVADIS) in random groups, for (a) one test set and (b) "
            "all samples. The line, observed, is the paper's score on its fish.",
            *panels,
        ),
    )


def show_genes_shared_by_classes(report: Report, shared: SharedGenes) -> None:
    """Show how many highly expressed genes the classes share."""
    membership, by_parent = shared.membership, shared.max_by_parent
    report.show_text(
        f"Of the {len(membership):,} genes that are highly expressed in some class,",
        f"{membership.sum(axis=1).gt(1).sum():,} are so in several.",
        *(
            f"The class of {name} shares {f'up to {count:,}' if count else 'none'} with a class of hybrids."
            for name, count in by_parent.items()
        ),
    )
    if len(counts := intersections(membership.add_prefix("class "))):
        with report.collapse("Highly expressed genes, by the classes that share them"):
            caption = "Each bar counts the genes that are highly expressed in exactly the classes marked below it."
            report.show_figure(caption, plotting.plot_upset(counts), name="shared_genes", after="Tables A1 and A2")
    report.record_gene_lists({f"high in class {number}": membership.index[membership[number]] for number in membership})
    report.record_paper_metrics(
        shared_by_three=shared.max_in_three, closer_parent=by_parent.max(), other_parent=by_parent.min()
    )


def show_solver_comparison(report: Report, comparison: SolverComparison) -> None:
    """Show how closely the two solvers, and the repeats of spectral CG, agree."""
    table = comparison.table
    default, spectral = table.loc[DEFAULT_SOLVER], table.loc[PAPER_SOLVER]
    repeats = table["same_class"].drop([DEFAULT_SOLVER, PAPER_SOLVER])
    excess = comparison.excess_loss[PAPER_SOLVER].dropna().iloc[-1]
    agreeing = " to ".join(map(str, dict.fromkeys([repeats.min(), repeats.max()])))
    report.show_text(
        f"After {spectral['rounds']:,} iterations, the squared error of spectral CG is {100 * excess:.2g}% above the",
        f"lowest that either solver reached. The default solver took {default['rounds']:,}. The two give the same",
        f"class to {default['same_class']} of {format_count(spectral['same_class'], 'sample')}. Each of",
        f"{len(repeats)} repeats of spectral CG, with another start or step factor, agrees with it on {agreeing}.",
    )
    curves = 100 * comparison.excess_loss.loc[:_PLOTTED_ITERATIONS] + 0.001
    with report.collapse("The solvers, by iteration"):
        report.show_figure(
            "The error above the lowest that either solver reached (plus 0.001, for the log axis). A line that levels "
            "off above the other has stalled at a worse fit.",
            plotting.plot_lines(curves, "Iteration", "Error above the best, %", log=True),
            name="solvers",
        )
        report.show_table(
            "The KKT residual is 0 at a local minimum. same_class counts the samples that are classified as by "
            "spectral CG. The repeats use a weighted sample of the genes, so only their classes are comparable.",
            table,
            save="solvers",
        )
    report.record_metrics(kkt_default_solver=default["kkt_residual"], kkt_paper_solver=spectral["kkt_residual"])


def show_planted_class_recovery(
    report: Report, agreement: Agreement, contaminated: pd.Index, flagged: pd.Index
) -> None:
    """Say how many samples are in their planted class, and what became of the ``contaminated`` ones."""
    report.show_text(
        f"{agreement.correct} of {agreement.total} samples are in their planted class, where chance gives",
        f"{agreement.chance:.1f}. Of the {len(contaminated)} replicates that were contaminated on purpose,",
        f"{contaminated.isin(agreement.missed).sum()} are in another class, and the sample check flagged",
        f"{contaminated.isin(flagged).sum()}.",
    )
