"""The modules against the subjects' traits."""

import pandas as pd

from omics_book import plotting
from omics_book.report.chapters.vervet.figures import plot_trait_association
from omics_book.report.formatting import format_count, format_p_value, join_names
from omics_book.report.report import Report
from omics_lib.papers.vervet.analysis import TraitTests
from omics_lib.study.study import Study


def show_trait_associations(report: Report, study: Study, tests: TraitTests) -> None:
    """Show which modules are associated with which traits, and plot the association with the smallest P value."""
    top_row = tests.table.reset_index().iloc[0]
    report.show_text(describe_trait_associations(tests))
    report.show_figure(
        f"The association with the smallest P value ({format_p_value(top_row['q_value'], 'adjusted P')}). Each point "
        "is a subject: the mean of the module's eigengene over its tissues.",
        plot_trait_association(top_row, tests.profiles, tests.traits),
        name="trait",
    )
    with report.collapse("Every module against every trait"):
        report.show_table(
            "The effect is the change in the eigengene for one SD of the trait, or from a category's first level to "
            "its second in alphabetical order. An association is not significant without the subject under rests_on. "
            "A trait that is derived from the one under same_as is not counted again.",
            tests.table,
            save="traits",
            front=["module", "trait", "effect", "q_value", "rests_on"],
        )
    report.save_table("subject_profiles", tests.profiles.join(tests.traits).rename_axis("subject"))
    influential_subjects = tests.significant["rests_on"]
    report.record_metrics(trait_links=len(tests.significant), trait_links_on_one_subject=influential_subjects.count())
    adjustment = f", adjusting for {join_names(names)}" if (names := study.settings["covariates"]) else ""
    report.record_method(
        "traits",
        "Each module's first principal component was averaged over a subject's tissues and regressed on each",
        f"trait{adjustment}. P values came from permuting the subjects, and each significant association was tested",
        "again without its most influential subject.",
    )


def show_trait_clusters(report: Report, study: Study, tests: TraitTests, module: str) -> None:
    """Show the eigengene of ``module`` in each clustering of the subjects by their traits."""
    profile, clusters = tests.profiles[module], tests.clusters.items()
    with report.collapse("The subjects in two clusters, by their traits"):
        panels = (plotting.plot_by_group(profile, labels, "Eigengene (SD)", title=name) for name, labels in clusters)
        caption = f"Each point is a subject: the eigengene of {module}, in each cluster."
        report.show_figure(caption, *panels, name="clusters", after="Figure S3")
        table = pd.DataFrame(tests.clusters).join(study.traits).rename_axis("subject")
        report.show_table("The subjects' clusters and traits.", table, save="subjects", after="Figures S4 and S5")


def describe_trait_associations(tests: TraitTests) -> str:
    """Say which modules are associated with which traits, and whether that depends on one subject."""
    rows, trait_names = tests.significant, tests.table.index.unique("trait")
    if rows.empty:
        return f"No module is significantly associated with a trait ({join_names(trait_names, 3)})."
    stable, unstable, sentences = rows[rows["rests_on"].isna()], rows.dropna(subset="rests_on"), []
    if len(stable):
        top_row, direction = stable.iloc[0], "differs by"
        if pd.api.types.is_numeric_dtype(tests.traits[top_row["trait"]]):
            direction = "rises with" if top_row["effect"] > 0 else "falls with"
        sentences.append(
            f"{top_row['module']} {direction} {top_row['trait']} ({format_p_value(top_row['q_value'], 'adjusted P')}), "
            "even without the most influential subject."
        )
    if len(stable) > 1:
        sentences.append(f"The same holds for {format_count(len(stable) - 1, 'other association')}.")
    if len(unstable):
        sentences.append(
            f"{format_count(unstable, 'association')} with a trait ({join_names(unstable['trait'].unique(), 2)}) "
            f"{'depends' if len(unstable) == 1 else 'depend'} on one subject, "
            f"{' or '.join(map(str, unstable['rests_on'].value_counts().index[:3]))}."
        )
    return " ".join(sentences)
