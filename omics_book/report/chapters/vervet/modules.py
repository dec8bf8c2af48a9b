"""The samples, and the modules that the search finds in them."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from omics_book.report import sections
from omics_book.report.chapters.vervet.figures import plot_module_preservation
from omics_book.report.findings import list_gene_names
from omics_book.report.formatting import format_count, join_names
from omics_book.report.report import Report
from omics_lib.decomposition.modules.icegm import Modules
from omics_lib.papers.vervet.analysis import TissueData
from omics_lib.papers.vervet.analysis.terms import GeneLists
from omics_lib.qc.sample_check import SampleCheck
from omics_lib.study.study import Layer, Study


def show_sample_preprocessing(report: Report, study: Study, data: TissueData, check: SampleCheck) -> None:
    """Show the preprocessing of any arrays, the sample check, and the genes that the search uses."""
    layer, filtered, steps = study.layers["expression"], data.filtered, []
    if layer.controls is not None:
        steps.append("Bead arrays were corrected for background and quantile-normalised by neqc.")
    if layer.detection is not None:
        steps.append(f"Probes with a mean detection P below {study.settings['detection_p']:g} were kept.")
    if data.probe_count is not None:
        steps.append(f"The {data.probe_count:,} probes were averaged into {data.normalised.total:,} genes.")
    if steps:
        report.show_text(*steps)
        report.record_method("arrays", *steps)
    sections.show_sample_check(report, replace(layer, genes=None), data.normalised, check, brief=True)
    dropped_counts = filtered.left_out.drop(data.normalised.left_out.index).value_counts()
    dropped = " and ".join(f"{count:,} with {reason}" for reason, count in dropped_counts.items())
    genes = f"The search for modules used {format_count(filtered.log, 'gene')}"
    sentences = [f"{genes}, leaving out {dropped}." if dropped else f"{genes}."]
    if count := filtered.incomplete:
        sentences.append(f"In {count:,} of them, missing values were set to the gene's mean in that tissue.")
    sentences += _describe_subject_pairing(layer)
    report.show_text(*sentences)
    report.record_method("tissue filter", *sentences)
    if data.lost_most_genes:
        report.show_warning(f"Most genes were left out. {sentences[0]}")


def show_coexpression_modules(report: Report, study: Study, search: Modules, modules: GeneLists) -> None:
    """List the ``modules``, and every candidate of the ``search``."""
    sentences = [f"The search finds {format_count(modules, 'module')}: groups of genes that rise and fall together."]
    if modules:
        sentences.append("Each is named after the vector that it came from: V2+ is the upper tail of vector 2.")
    if len(constant := search.decomposition.dropped):
        sentences.append(f"{format_count(constant, 'gene')} never varied in some tissue, and could not be in one.")
    report.show_text(*sentences)
    rows = search.table.loc[list(modules)]
    if modules:
        genes = {name: ", ".join(list_gene_names(study, members)) for name, members in modules.items()}
        table = pd.DataFrame({"genes": genes, "tissues": rows["tissues"].mask(rows["shared_by_all"], "all")})
        caption = "The modules, the most evenly shared first, and the tissues that preserve their co-expression."
        report.show_table(caption, table.rename_axis("module"))
    with report.collapse("Every candidate, and why it was kept or not"):
        report.show_table(
            "Quality is the mean correlation of a candidate's gene pairs, and p_value the largest of its tests'.",
            search.candidates[["size", "status", "tissues", "quality", "eigenvalue", "p_value", "shared_by_all"]],
            save="modules",
        )
    report.save_table("vectors", search.vectors)
    report.record_metrics(
        genes=len(search.decomposition.vectors),
        first_eigenvalue=search.decomposition.eigenvalues.iloc[0],
        bimodal_vectors=search.is_bimodal.sum(),
        significant_vectors=search.is_significant.sum(),
        modules=len(modules),
        modules_in_all_tissues=rows["shared_by_all"].sum(),
    )
    report.record_gene_lists({"any module": sorted(set().union(*modules.values())), **modules})
    report.record_method("modules", *_describe_module_search_method(study, len(search.vectors)))


def show_module_genes(
    report: Report, study: Study, data: TissueData, search: Modules, *, hubs: pd.DataFrame, eigengenes: pd.DataFrame
) -> None:
    """Show a browser of the modules' genes, and how well each tissue preserves each module."""
    layer, filtered = study.layers["expression"], data.filtered
    assert layer.tissues is not None
    with report.collapse("Each module's genes, and their values in every sample"):
        report.show_gene_browser(
            "Each gene's correlation with its module in each tissue. Connectivity is the mean, and is highest in hubs.",
            hubs,
            filtered.log,
            layer.tissues,
            names=study.names(filtered.log.index.append(filtered.left_out.index)),
            left_out=filtered.left_out,
            pairs=layer.subjects,
            save="module_genes",
            front=["symbol", "connectivity"],
        )
        report.show_figure(
            "Each cell is the mean correlation between a module's genes in one tissue, or grey if that tissue does "
            "not preserve the module.",
            plot_module_preservation(search, label_modules_by_top_gene(study, search, eigengenes.columns)),
            name="module_quality",
            after="Figure S1",
        )
    # A subject's samples of one tissue were averaged, so a row can stand for several.
    samples = layer.values.columns.to_series()
    row_names = samples.groupby([layer.tissues, samples if layer.subjects is None else layer.subjects]).agg(" + ".join)
    keys = [(tissue, column) for tissue, x in data.matrices.items() for column in x]
    report.save_table("eigengenes", eigengenes.set_axis(pd.Index(row_names[keys], name="sample")))


def label_modules_by_top_gene(study: Study, search: Modules, names: Iterable[str]) -> pd.Series:
    return pd.Series({name: f"{name}: {list_gene_names(study, search.modules[name])[0]}" for name in names})


def _describe_subject_pairing(layer: Layer) -> list[str]:
    if layer.subjects is None or layer.tissues is None:
        return ["No subject_column was given, so samples were paired by correlation, in case tissues share subjects."]
    is_complete = layer.tissues.groupby(layer.subjects).nunique() == layer.tissues.nunique()
    count = "all" if is_complete.all() else is_complete.sum()
    sentences = [f"Of the {format_count(is_complete, 'subject')}, {count} gave every tissue."]
    if len(repeated := layer.subjects[pd.concat([layer.subjects, layer.tissues], axis=1).duplicated()].unique()):
        sentences.append(f"Repeated samples of one tissue were averaged for {join_names(repeated)}.")
    return sentences


def _describe_module_search_method(study: Study, vector_count: int) -> list[str]:
    settings = study.settings
    uses_nulls = settings["gate"] == "sign_flip"
    fdr = settings["fdr"] or ("tail-area" if uses_nulls else "local")
    sentences = [
        "Genes were centred within each tissue, and the tissues were decomposed together by higher-order generalised "
        f"SVD (Wang et al. 2016). Candidate modules were tails of the bimodal vectors among the first {vector_count}, "
        f"at a {fdr} false discovery rate of {settings['q']:g}, estimated as in fdrtool (Klaus and Strimmer 2024)."
    ]
    if uses_nulls:
        sentences.append(
            f"A module's eigenvalue had to exceed, at P ≤ 0.05, the largest in {settings['flips']} data sets with "
            f"genes' signs flipped by tissue and in {settings['flips']} with subjects permuted within genes. In at "
            "least two tissues its genes had to correlate more than random genes, and more than the best-fitting "
            "genes of the permuted data."
        )
    if settings["enrichment_filter"] and study.gene_sets:
        sentences.append("Modules without an enriched term were discarded.")
    return sentences
