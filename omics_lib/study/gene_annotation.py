"""Give a study the built-in gene symbols and gene sets that it lacks."""

from dataclasses import replace

import pandas as pd

from omics_lib.errors import InputError, format_list
from omics_lib.identifiers import IdMatcher
from omics_lib.study import organisms
from omics_lib.study.notes import Note
from omics_lib.study.organisms import GeneAnnotation
from omics_lib.study.study import Options, Study

_ID_TYPE_NAMES = {"symbol": "symbols", "entrez": "Entrez ids", "ensembl": "Ensembl ids"}


def annotate_genes(study: Study, options: Options) -> Study:
    """Return the study with symbols, and with gene sets if ``options`` has that parameter. Its own take precedence."""
    needs_gene_sets = "gene_sets" in options and not options["gene_sets"] and not study.gene_sets
    is_complete = study.annotation is not None and not needs_gene_sets
    if study.kind == "simulated" or options.get("organism") == "other" or is_complete:
        return study
    genes = study.layers["expression"].gene_ids
    annotation = _find_annotation(genes, study.annotation, options.get("organism"))
    if annotation is None:
        advice = (
            "The gene ids are not Ensembl ids, Entrez ids or symbols of a built-in organism, so they are shown as they "
            "are. To name the genes, set annotation to a table of these ids and their symbols."
        )
        return replace(study, notes=(*study.notes, advice)) if study.annotation is None else study
    notes = [_describe_annotation(annotation, len(genes), is_inferred=not options.get("organism"))]
    table = annotation.table.reindex(genes, fill_value="")
    if study.annotation is not None:
        added = table[["human_symbol"]].drop(columns=study.annotation.columns, errors="ignore")
        table = pd.concat([study.annotation, added], axis=1).fillna("")
    elif annotation.id_type != "symbol" and len(annotation.table) < len(genes):
        notes.append("The others are shown by id. To name them, set annotation to a table of ids and symbols.")
    if needs_gene_sets:
        symbols = pd.Index(table["human_symbol"].reindex(genes))
        collections = organisms.load_builtin_gene_sets().items()
        gene_sets = {
            name: sets for name, sets in collections if not IdMatcher(sets.genes).match(symbols).has_too_few_matches
        }
        if gene_sets:
            notes.append(_describe_gene_sets(annotation, len(genes)))
        study = replace(study, gene_sets=gene_sets)
    return replace(study, annotation=table, notes=(*study.notes, *notes))


def _find_annotation(genes: pd.Index, names: pd.DataFrame | None, organism: str | None) -> GeneAnnotation | None:
    """Look up the ids or, failing that, each column of their other ``names``."""
    columns = [genes.to_series(), *(column for _, column in pd.DataFrame(names).reindex(genes).items())]
    annotation = next(filter(None, (organisms.look_up_genes(column, organism) for column in columns)), None)
    if annotation is None and organism:
        raise InputError(
            f"organism is '{organism}', but ids such as {format_list(genes[:3])} are not its Ensembl ids, Entrez ids "
            "or symbols. Set annotation to a table that maps them to one of those, or leave organism unset."
        )
    return annotation


def _describe_annotation(annotation: GeneAnnotation, gene_count: int, *, is_inferred: bool) -> str:
    source = organisms.SYMBOL_SOURCE if annotation.organism == "human" else organisms.ORTHOLOG_SOURCE
    if annotation.organism in organisms.SUPPLEMENTED_ORGANISMS and annotation.id_type != "ensembl":
        source += f" or {organisms.SUPPLEMENT_SOURCE}"
    return Note.create(
        "source",
        f"Of the {gene_count:,} genes, {len(annotation.table):,} ({len(annotation.table) / gene_count:.0%}) were "
        f"identified by their {annotation.organism} {_ID_TYPE_NAMES[annotation.id_type]} in {source}"
        + ("; the organism was inferred from these." if is_inferred else "."),
    )


def _describe_gene_sets(annotation: GeneAnnotation, gene_count: int) -> str:
    text = f"The gene sets are {organisms.COLLECTION_SOURCE}."
    if annotation.organism != "human":
        text += (
            f" They are human, so each {annotation.organism} gene was mapped to its best-supported human ortholog in "
            f"HCOP, which {(annotation.table['human_symbol'] != '').sum() / gene_count:.0%} of the genes have."
        )
    return Note.create("source", text)
