"""Split a table's columns into ids, samples and annotation."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from omics_lib.errors import InputError, format_list
from omics_lib.identifiers import QUANTITY_SCALES, split_sample_and_quantity
from omics_lib.io.layouts import DETECTION_PATTERN, map_columns_to_samples
from omics_lib.io.matrix_file import MatrixFile
from omics_lib.io.numbers import compute_numeric_proportions, parse_numbers
from omics_lib.io.table import UNNAMED, Table, are_row_numbers, is_id_column_name, normalise_column_name

_ANNOTATION_COLUMN = re.compile(
    r"(gene|hgnc|mgi|external(gene)?)?(symbol|name\d?|description|biotype|type)|(gene|eff|effective|protein)?length"
    r"|(gene)?(chr(om(osome)?)?(scaffold)?(name)?|scaffold|(start|end|stop)(position|bp)?|strand|width|gccontent)"
    r"|transcript(length.*|count)|.*entrez.*|ncbi(gene)?(id)?|(gene|probe|hgnc|tax|taxon)?id"
    r"|basemean|log2?f(old)?c(hange)?|lfcse|p(value|adj)|fdr"
)
_ROW_NUMBER_COLUMNS = (UNNAMED, "X", "...1", "Unnamed: 0", "index", "V1")
_SAMPLE_COLUMNS = ("sample", "sample id", "sample name", "variable", "library", "run")
_VALUE_COLUMNS = ("count", "counts", "value", "expression", "abundance")


def extract_matrix_from_plain_table(table: Table, declared_annotation: list[str]) -> MatrixFile:
    """Extract the matrix from a table of no known tool. The columns ``declared_annotation`` are never samples."""
    proportions, columns = compute_numeric_proportions(table.cells), table.cells.columns.tolist()
    text_columns = {*declared_annotation, *proportions.index[proportions < 0.05]}
    text_columns |= {column for column in columns if _ANNOTATION_COLUMN.fullmatch(normalise_column_name(column))}
    # An unnamed column of integers may hold Entrez ids, so it is dropped only if they are small and other ids follow.
    has_other_ids = any(column in text_columns or is_id_column_name(column) for column in columns[1:])
    if columns[0] in _ROW_NUMBER_COLUMNS and has_other_ids and are_row_numbers(table.get_text_column(columns[0])):
        columns = columns[1:]
    if pivoted := _pivot_long_table(table, columns, text_columns):
        return pivoted
    id_column = _select_id_column(table, columns, text_columns)
    ids, detection_columns = table.get_ids(id_column), list(map_columns_to_samples(table, DETECTION_PATTERN))
    columns = [column for column in columns if column not in (id_column, UNNAMED)]
    annotation = table.cells[[column for column in columns if column in text_columns]].set_axis(ids)
    samples = [column for column in columns if column not in text_columns and column not in detection_columns]
    if not samples:
        raise InputError(f"{table.file_name} has no column of numbers. Its columns are: {format_list(table.cells)}.")
    notes, extra_matrices = [], {}
    if annotation.size:
        notes.append(f"{table.file_name}: columns kept as annotation, not samples: {format_list(annotation, 12)}.")
    quantity, sample_names = "", {sample: sample for sample in samples}
    if not detection_columns:
        quantity, sample_names = _select_quantity_columns(samples)
    elif [columns[columns.index(column) - 1] for column in detection_columns] == samples:
        extra_matrices["detection"] = parse_numbers(table, detection_columns).set_axis(ids).set_axis(samples, axis=1)
    else:
        raise InputError(f"{table.file_name}: each sample must be followed by its detection P column, or none must.")
    if ignored := [column for column in samples if column not in sample_names]:
        notes.append(
            f"{table.file_name} has several quantities for each sample. The values are {format_list(sample_names, 2)}. "
            f"Not used: {format_list(ignored, 2)}."
        )
    values = parse_numbers(table, list(sample_names)).set_axis(ids).set_axis(list(sample_names.values()), axis=1)
    return MatrixFile(values, annotation, extra_matrices, notes, scale=QUANTITY_SCALES[quantity])


def drop_unrequested_quantities(table: Table, sample_ids: Collection[str]) -> Table:
    """If ``sample_ids`` are columns such as ``s1_fpkm``, drop the columns of those samples' other quantities."""
    requested = {name for name in sample_ids if name in table.cells and split_sample_and_quantity(name)[1]}
    if not (samples := {split_sample_and_quantity(name)[0] for name in requested}):
        return table
    columns = [name for name in table.cells if name in sample_ids or split_sample_and_quantity(name)[0] not in samples]
    return replace(table, cells=table.cells[columns])


def _select_quantity_columns(columns: list[str]) -> tuple[str, dict[str, str]]:
    """Return the preferred quantity, as a key of ``QUANTITY_SCALES``, and the sample name of each of its columns."""
    groups = defaultdict[str, dict[str, str]](dict)
    for column in columns:
        sample, quantity = split_sample_and_quantity(column)
        groups[quantity][column] = sample
    for quantity in filter(groups.__contains__, QUANTITY_SCALES):
        samples = set(groups[quantity].values())
        overlaps = (len(samples.intersection(group.values())) for key, group in groups.items() if key != quantity)
        if len(samples) == len(groups[quantity]) and max(overlaps, default=0) > 1:
            return quantity, groups[quantity]
    return next(iter(groups)) if len(groups) == 1 else "", {column: column for column in columns}


def _select_id_column(table: Table, columns: list[str], text_columns: set[str]) -> str:
    """Return the first column, unless it holds a sample or a chromosome and a later column holds the ids."""
    first, named = columns[0], next(filter(is_id_column_name, columns), None)
    is_chromosome = first == table.find_column("chr", "chrom", "chromosome", "seqnames")
    if is_chromosome and table.find_column("start", "pos", "position"):
        if named is None:
            raise InputError(f"{table.file_name} has coordinates but no ids. Add a column 'id' that names each row.")
        return named
    precedes_symbols = named in columns[1:2] and re.search("(?i)symbol|name", str(named))
    return first if first in text_columns or precedes_symbols else named or first


def _pivot_long_table(table: Table, columns: list[str], text_columns: set[str]) -> MatrixFile | None:
    """Pivot a table that has a row for each gene and sample. Return None for any other table."""
    named = table.find_column(*_SAMPLE_COLUMNS)
    keys = [column for column in columns[:20] if column in text_columns or column == named or is_id_column_name(column)]
    if len(keys) < 2 or table.cells[keys[0]].is_unique:
        return None
    keys = [column for column in keys if table.cells[column].nunique() < 0.7 * len(table.cells)]
    if len(keys) < 2:
        return None
    sample = named if named in keys else min(reversed(keys), key=is_id_column_name)
    gene = max((column for column in keys if column != sample), key=is_id_column_name)
    numeric = [column for column in columns if column not in text_columns and column not in (gene, sample)]
    duplicates = table.cells.loc[table.cells.duplicated([gene, sample]), [gene, sample]]
    if sample != named and (len(numeric) != 1 or len(duplicates)):
        return None
    value = numeric[0] if len(numeric) == 1 else table.require_column(*_VALUE_COLUMNS)
    if len(duplicates):
        line, gene_id, sample_id = next(duplicates.itertuples())
        raise InputError(f"{table.file_name}, line {line}: {gene_id} has a second value in {sample_id}.")
    index = pd.MultiIndex.from_arrays([table.get_ids(gene), table.get_ids(sample)], names=["gene", None])
    values = parse_numbers(table, [value])[value].set_axis(index).unstack().loc[index.unique(0), index.unique(1)]
    note = f"{table.file_name}: read as one '{value}' for each '{gene}' and '{sample}'."
    if len(index) < values.size:
        note += f" {values.size - len(index):,} pairs have no row, and are missing."
    return MatrixFile(values, pd.DataFrame(index=values.index), notes=[note])
