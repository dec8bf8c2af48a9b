"""Join the optional files (annotation, gene sets, interactions, traits) to a study's genes."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from omics_lib.errors import InputError, collect_warnings, format_list
from omics_lib.gene_sets import GeneSets
from omics_lib.identifiers import IdMatcher, find_id_column, split_compound_ids
from omics_lib.io.annotation import read_annotation
from omics_lib.io.directories import strip_extensions
from omics_lib.io.edges import read_edges
from omics_lib.io.gene_sets import read_gene_sets
from omics_lib.io.samples import read_samples
from omics_lib.labels import is_member
from omics_lib.study.gene_annotation import annotate_genes
from omics_lib.study.organisms import load_gene_table
from omics_lib.study.study import Layer, Options, Study

_SYMBOL_COLUMN = r"(?i)symbol|(gene|preferred).?name"
_MIN_SYMBOL_PROPORTION = 0.02


def attach_auxiliary_files(study: Study, options: Options) -> Study:
    """Return the study with the files that ``options`` names, and a note on how well each matches."""
    notes = list(study.notes)
    gene_sets = _read_gene_set_files(options, notes)
    if options.get("annotation"):
        study = _attach_annotation_file(study, Path(options["annotation"]), notes)
    elif options.get("expression") and study.annotation is not None:
        study = replace(study, annotation=_select_matrix_annotation(study.annotation, gene_sets))
    expression = study.layers["expression"]
    if expression.detection is not None and expression.genes is None and study.annotation is not None:
        symbols = study.annotation.iloc[:, 0]
        study = _replace_layer(study, "expression", replace(expression, genes=symbols[symbols != ""]))
    genes = study.layers["expression"].gene_ids
    study = annotate_genes(replace(study, notes=tuple(notes)), options)
    notes = list(study.notes)
    if options.get("methylation") and "methylation" in study.layers:
        study = _replace_layer(study, "methylation", _align_methylation_ids(study.layers["methylation"], genes, notes))
    for name, sets in gene_sets.items():
        notes.append(sets.match(genes, study.annotation, name).describe_matches("genes", f"the gene sets '{name}'"))
    if options.get("edges"):
        edges, name = read_edges(options["edges"]), Path(options["edges"]).name
        match = IdMatcher(pd.concat([edges["gene_a"], edges["gene_b"]])).match(genes, study.annotation)
        notes.append(match.require_overlap("genes", name).describe_matches("genes", name))
        study = replace(study, edges=edges)
    traits = read_samples(options["traits"]) if options.get("traits") else study.traits
    return replace(study, gene_sets=gene_sets or study.gene_sets, traits=traits, notes=tuple(notes))


def _read_gene_set_files(options: Options, notes: list[str]) -> dict[str, GeneSets]:
    paths = options.get("gene_sets") or []
    if len(set(names := list(map(strip_extensions, paths)))) < len(names):
        raise InputError(f"Each file in gene_sets is identified by its name, and these repeat: {format_list(names)}.")
    with collect_warnings(notes):
        return {strip_extensions(path): read_gene_sets(path, ontology=options.get("ontology")) for path in paths}


def _replace_layer(study: Study, name: str, layer: Layer) -> Study:
    return replace(study, layers={**study.layers, name: layer})


def _attach_annotation_file(study: Study, path: Path, notes: list[str]) -> Study:
    expression, table = study.layers["expression"], read_annotation(path).reset_index()
    ids = expression.values.index
    key = find_id_column(table, ids)
    match = IdMatcher(table[key]).match(ids).require_overlap("genes", path.name, "One of its columns must hold them.")
    notes.append(match.describe_matches("genes", f"'{key}' in {path.name}"))
    matrix_ids = pd.Series(match.matched_names.index, match.matched_names.array, name=0)
    annotation = table.set_index(key, drop=False).join(matrix_ids, how="inner").set_index(0).rename_axis(ids.name)
    symbol_column = _find_symbol_column(annotation)
    columns = sorted(annotation.columns.drop([] if key == symbol_column else key), key=lambda c: c != symbol_column)
    annotation = annotation[columns]
    if "methylation" in study.layers:  # the layers may use different ids, such as probes and transcripts
        targets = study.layers["methylation"].values.index
        column = find_id_column(annotation, targets)
        genes = split_compound_ids(annotation[column])
        if IdMatcher(genes).match(targets).count > 2 * IdMatcher(ids).match(targets).count:
            study = _replace_layer(study, "expression", replace(expression, genes=genes[genes != ""]))
            annotation = annotation.assign(gene=annotation[column].str.split(r"\s*///\s*"))
            annotation = annotation.explode("gene").set_index("gene")
    return replace(study, annotation=annotation[~annotation.index.duplicated()])


def _select_matrix_annotation(annotation: pd.DataFrame, gene_sets: dict[str, GeneSets]) -> pd.DataFrame | None:
    """Return a matrix file's text columns with the symbols first, or None if no column names the genes."""
    if annotation.empty:
        return None
    annotation = annotation.fillna("")
    symbol_column = _find_symbol_column(annotation.assign(**{"": annotation.index}))
    if symbol_column is None:
        matches = (IdMatcher(sets.genes).match(annotation.index, annotation) for sets in gene_sets.values())
        symbol_column = next(
            (match.column for match in matches if match.column and not match.has_too_few_matches), None
        )
    return annotation[sorted(annotation, key=lambda name: name != symbol_column)] if symbol_column else None


def _find_symbol_column(annotation: pd.DataFrame) -> str | None:
    """Return the column that matches human symbols in any case. The column's name decides if none or several do."""
    symbols, scores = load_gene_table("human")["symbol"].str.upper(), {}
    for name, column in annotation.items():
        match_count = int(is_member(column.str.upper().drop_duplicates(), symbols).sum())
        has_symbols = match_count >= max(3, _MIN_SYMBOL_PROPORTION * len(column))
        has_symbol_name = re.search(_SYMBOL_COLUMN, name) is not None and (column != "").any()
        if has_symbols or has_symbol_name:
            scores[name] = has_symbols, has_symbol_name, match_count
    return max(scores, key=scores.__getitem__, default=None)


def _align_methylation_ids(layer: Layer, genes: pd.Index, notes: list[str]) -> Layer:
    """Rename the layer's rows to the expression ids. Rows that would share an id keep their own."""
    descriptions = ("methylation ids", "the expression ids")
    advice = "Pass an annotation that holds both, or name regions by another region_attribute, such as Name."
    match = IdMatcher(genes).match(layer.values.index).require_overlap(*descriptions, advice)
    notes.append(match.describe_matches(*descriptions))
    if match.is_exact:
        return layer
    names = match.names[~match.names.duplicated(keep=False)].to_dict()
    return replace(
        layer,
        values=layer.values.rename(names),
        coverage=None if layer.coverage is None else layer.coverage.rename(names),
        peaks=layer.peaks and {sample: peaks.rename(names) for sample, peaks in layer.peaks.items()},
    )
