"""Read the matrix in one file: locate its table, drop summary and control rows, and make its ids unique."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path
from typing import Literal

import numpy as np

from omics_lib.errors import InputError, format_list
from omics_lib.io import geo, h5ad, layouts, r_objects
from omics_lib.io.columns import drop_unrequested_quantities, extract_matrix_from_plain_table
from omics_lib.io.matrix_file import FormatMetadata, MatrixFile
from omics_lib.io.table import (
    TOTAL_PATTERN,
    UNNAMED,
    Table,
    convert_frame_to_table,
    is_id_column_name,
    is_number,
    parse_table,
)
from omics_lib.io.text import check_size_limit, read_text
from omics_lib.labels import merge_rows_by_id

MergeMethod = Literal["sum", "mean"] | None
_SUMMARY_ID = (
    "_{0,2}(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    f"|N_(unmapped|multimapping|noFeature|ambiguous)|{TOTAL_PATTERN}"
)
_DECOY_ID = r"(REV__|CON__|contam_|rev_(sp|tr)\|).*|(POS_[A-F]|NEG_[A-H])( ?\([\d.]+\))?"  # proteomics, NanoString
_MONTH = "(jan|feb|m(a|ä|r)[rz]|apr|ma[yi]|jun|jul|aug|sept?|o[ck]t|nov|de[cz])"
_DATE = (
    rf"(?i)\d{{1,2}}[-. ]+{_MONTH}([- ]\d+)?|{_MONTH}[- ]\d\d"
    r"|\d{4}-\d\d-\d\d( 00:00:00)?|\d{1,2}/\d{1,2}/\d{2,4}"
)
_EXTRA_AGGREGATES = {"detection": "min", "abundance": "sum", "length": "mean"}


def read_matrix_from_one_file(
    path: Path, file_name: str, merge_method: MergeMethod, first_sample_index: int, sample_ids: Collection[str]
) -> MatrixFile:
    table, metadata = _read_matrix_table(path, file_name)
    notes = list(metadata.notes)
    table = _drop_non_gene_rows(drop_unrequested_quantities(table, sample_ids), notes)
    if layout := layouts.detect_tool_layout(table):
        matrix = layouts.extract_matrix_from_tool_table(table, layout)
    else:
        annotation_columns = [*metadata.annotation_columns, *table.cells.columns[1:first_sample_index]]
        matrix = extract_matrix_from_plain_table(table, annotation_columns)
    if metadata.scale or metadata.log_base:
        matrix.source, matrix.scale = metadata.source, "log" if metadata.log_base else metadata.scale
    if metadata.log_base:
        matrix.values *= np.log2(metadata.log_base)
        notes.append(f"{file_name} declares logarithms to base {metadata.log_base:.3g}. They are used as log2 values.")
    for kind, extra in metadata.extra_matrices.items():  # the table's index numbers the stored rows from 1
        rows = extra.iloc[table.cells.index - 1]
        matrix.extra_matrices[kind] = rows[matrix.values.columns].set_axis(matrix.values.index)
    matrix.notes[:0] = notes
    _check_ids_for_dates(matrix, file_name)
    return matrix if matrix.values.index.is_unique else _merge_duplicate_ids(matrix, file_name, merge_method)


def _read_matrix_table(path: Path, file_name: str) -> tuple[Table, FormatMetadata]:
    if h5ad.is_h5ad(path) or r_objects.is_r_file(path):
        frame, metadata = r_objects.read_r_matrix(path) if r_objects.is_r_file(path) else h5ad.read_h5ad_matrix(path)
        return convert_frame_to_table(frame, file_name), metadata
    text = read_text(path)
    if geo.is_geo_text(text):
        return geo.parse_geo_matrix(text, file_name)
    if re.match(r'"?#1\.[23]\b', text):
        return _parse_gct(text, file_name)
    check_size_limit(file_name, text.count("\n"), "rows")
    text, first_line = layouts.add_star_or_htseq_header(text)
    table = parse_table(text, file_name, first_line=first_line, repeatable=layouts.DETECTION_PATTERN)
    if _is_data_row_not_header(header := table.cells.columns.tolist()):
        if len(header) > 2:
            raise InputError(
                f"{file_name} seems to have no header: it starts {format_list(header, 3)}. Name each column. "
                "If those numbers are sample names, name the first column 'gene'."
            )
        table = parse_table(text, file_name, header=False)  # HTSeq's format
        table = replace(table, cells=table.cells.iloc[:, :2].set_axis(["gene", ""], axis=1))
    if not re.search(layouts.NF_CORE_COUNTS_PATTERN, file_name):
        return table, FormatMetadata()
    advice = f"{file_name} is not corrected for transcript length. Prefer nf-core's gene_counts_length_scaled.tsv."
    is_unscaled = re.search(r"(salmon|kallisto)\.merged\.gene_counts\.", file_name)
    return table, FormatMetadata(source="nf-core/rnaseq", scale="counts", notes=(advice,) if is_unscaled else ())


def _is_data_row_not_header(header: list[str]) -> bool:
    """Numbers count as sample names only beside the name of an id column, or if they are consecutive."""
    if header[0] == UNNAMED or any(map(is_id_column_name, header[:3])):
        return False
    values = list(dropwhile(lambda cell: not is_number(cell), header[1:]))
    integers = [int(cell) for cell in values if cell.isdecimal()]
    if len(integers) > 2 and integers == list(range(integers[0], integers[0] + len(values))):
        return False
    return 2 * len(values) >= len(header) and all(is_number(cell) or cell == "NA" for cell in values)


def _parse_gct(text: str, file_name: str) -> tuple[Table, FormatMetadata]:
    _, size_line, body = (*text.split("\n", 2), "", "")[:3]
    sizes = [int(size) for size in re.findall(r"\d+", size_line)]
    if len(sizes) not in (2, 4):
        raise InputError(f"{file_name}, line 2: a GCT file gives its numbers of rows and columns here.")
    row_count, _, annotation_column_count, annotation_row_count = (*sizes, 1, 0)[:4]
    table = parse_table(body, file_name, first_line=3)
    cells = table.cells.iloc[annotation_row_count:]
    if len(cells) != row_count:
        raise InputError(f"{file_name} declares {row_count:,} rows but has {len(cells):,}. Is the file truncated?")
    annotation_columns = tuple(cells.columns[1 : 1 + annotation_column_count])
    return replace(table, cells=cells), FormatMetadata(annotation_columns=annotation_columns)


def _drop_non_gene_rows(table: Table, notes: list[str]) -> Table:
    """Drop summary, control and decoy rows, and the columns that flag them. Append the counts to ``notes``."""
    is_flagged, flag_columns = np.zeros(len(table.cells), dtype=bool), []
    for names, (regular_pattern, flagged_pattern) in layouts.ROW_FLAGS.items():
        for column in filter(None, map(table.find_column, names)):
            if (flags := table.get_text_column(column)).str.fullmatch(regular_pattern, case=False).any():
                is_flagged |= flags.str.fullmatch(flagged_pattern, case=False).to_numpy()
                flag_columns.append(column)
    cells = table.cells.drop(columns=flag_columns)
    first, second = (table.get_text_column(cells.columns[min(index, cells.shape[1] - 1)]) for index in (0, 1))
    ids = second if first.iloc[0].isdecimal() and not is_number(second.iloc[0]) else first  # skip row numbers
    is_summary = ids.str.fullmatch(_SUMMARY_ID) | table.get_text_column(table.cells.columns[0]).str.fullmatch(
        TOTAL_PATTERN
    )
    is_control = (ids.str.fullmatch(_DECOY_ID) | is_flagged) & ~is_summary
    if (is_dropped := is_summary | is_control).all():
        raise InputError(f"{table.file_name} has no rows of values.")
    for description, mask in (("summary", is_summary), ("control, decoy or flagged", is_control)):
        if mask.any():
            notes.append(f"{table.file_name}: {mask.sum():,} {description} rows left out: {format_list(ids[mask])}.")
    return replace(table, cells=cells[~is_dropped] if is_dropped.any() else cells)


def _check_ids_for_dates(matrix: MatrixFile, file_name: str) -> None:
    if len(dates := matrix.values.index[matrix.values.index.str.fullmatch(_DATE)]):
        message = f"{file_name}: a spreadsheet seems to have turned {len(dates)} ids into dates: "
        message += format_list(dates.unique(), 30)
        if dates.has_duplicates:
            raise InputError(f"{message}. Different genes now share an id. Restore the ids from the original file.")
        matrix.notes.append(f"{message}. They are kept as written.")


def _merge_duplicate_ids(matrix: MatrixFile, file_name: str, method: MergeMethod) -> MatrixFile:
    ids = matrix.values.index
    duplicates = ids[ids.duplicated()].unique()
    message = f"{file_name}: {len(duplicates):,} ids are on more than one row: {format_list(duplicates)}."
    if method is None:
        raise InputError(f"{message} Set merge_duplicates to sum (for counts) or mean.")
    matrix.notes.append(f"{message} Their rows are merged by {method}.")
    for kind, extra in matrix.extra_matrices.items():
        matrix.extra_matrices[kind] = extra.groupby(level=0, sort=False).agg(_EXTRA_AGGREGATES[kind])
    values = merge_rows_by_id(matrix.values, ids, use_sum=method == "sum")
    return replace(matrix, values=values, annotation=matrix.annotation[~ids.duplicated()])
