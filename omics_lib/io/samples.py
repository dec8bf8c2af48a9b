"""Sample sheets, and tables of subjects' traits, which have the same shape."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from omics_lib.errors import InputError, format_list
from omics_lib.io import geo, h5ad, r_objects
from omics_lib.io.numbers import compute_numeric_proportions, parse_numbers
from omics_lib.io.table import (
    TOTAL_PATTERN,
    UNNAMED,
    Table,
    are_row_numbers,
    convert_frame_to_table,
    is_number,
    normalise_column_name,
    parse_table,
)
from omics_lib.io.text import FilePath, read_text
from omics_lib.labels import clean_labels, get_natural_sort_key, normalise_label

_LANE_COLUMN = re.compile(r"(fastq|fq|reads?|r|bam|file(name)?|md5)[12]?|lane|flowcell|unit(name)?|run(accession)?")
_UNIT = (
    r"(?i:year|yr|month|mo|week|wk|day|hour|hr|minute|min|sec|second|gram|lb)s?(?:[\s-]old)?|[ywdhs%]|y/?o|°?C|Gy"
    r"|[dh]p[fi]|[kcmµμunp]?(?:g|mol|m)(?:/\w+²?)?|[mµμunp](?:M|[lL])"
)
_UNIT_SYNONYMS = {"y": "year", "yr": "year", "wk": "week", "d": "day", "h": "hour", "hr": "hour"}
_NUMBER_WITH_UNIT = rf"^([+-]?\d[\d.,]*)[\s-]?({_UNIT})$"
_MAX_FACTOR_LEVELS = 8
# R, in any locale, and pandas or anndata sort levels like this by default, which says nothing about the reference.
_DEFAULT_LEVEL_ORDERS = (str, str.casefold, normalise_column_name, get_natural_sort_key)


def read_samples(path: FilePath, *, labels: Iterable[str] = (), numeric: Iterable[str] = ()) -> pd.DataFrame:
    """Read a sample sheet, or the sample descriptions in a GEO, AnnData or R file.

    A number with a unit, such as ``34 years``, is a number. The exception is a column of at most eight values with
    two or more samples per value, such as the ``0h``, ``6h`` and ``24h`` of a time course: those are labels.

    Parameters
    ----------
    path
        The ids are in a column named ``sample`` (in an SRA run table, ``Run``), or else in the first. An id may recur
        once for each ``assay``, and once for each lane or FASTQ file.
    labels
        Columns to keep as typed even if they hold numbers, such as doses that name groups.
    numeric
        Columns in which a number with a unit is always a number.

    Returns
    -------
    DataFrame
        By sample. Columns of numbers are numeric. Labels that differ only in case or spacing get one spelling.
        A factor of an R or AnnData file is an ordered Categorical if it is ordered, or its levels are not sorted.

    Examples
    --------
    >>> from omics_lib.paths import DATA_DIRECTORY
    >>> read_samples(DATA_DIRECTORY / "airway" / "samples.tsv").loc["SRR1039509", "cell_line"]
    'N61311'
    """
    table, level_orders = _read_sample_table(Path(path))
    table = _drop_totals_and_row_numbers(table)
    is_sra = table.find_column("BioSample", "Experiment") and table.find_column("BioProject", "SRA Study")
    id_column = table.find_column("sample", *(["Run"] if is_sra else []), "sample id", "sample name", "samples")
    if id_column is None:
        _check_has_header(table)
        id_column = table.cells.columns[0]
    ids = table.get_ids(id_column, index_name="sample")
    label_keys, numeric_keys = set(map(normalise_label, labels)), set(map(normalise_label, numeric))
    columns = {}
    for name in table.cells.columns.drop(id_column):
        key, cells = normalise_label(name), table.get_text_column(name)
        is_label = key in label_keys or name in level_orders
        columns[name] = clean_labels(cells) if is_label else _parse_numbers_or_labels(table, cells, key in numeric_keys)
        if order := level_orders.get(name):
            levels = sorted(columns[name].dropna().unique(), key=lambda level: order.index(normalise_label(level)))
            columns[name] = columns[name].astype(pd.CategoricalDtype(levels, ordered=True))
    metadata = pd.DataFrame(columns, index=table.cells.index).rename(columns={table.find_column("assay"): "assay"})
    return _merge_lane_rows(metadata.set_axis(ids), table.file_name)


def _read_sample_table(path: Path) -> tuple[Table, dict[str, list[str]]]:
    """Return the table, and the levels of each factor in an R or AnnData file whose order someone has set."""
    if not (h5ad.is_h5ad(path) or r_objects.is_r_file(path)):
        text = read_text(path)
        return geo.parse_geo_samples(text, path.name) if geo.is_geo_text(text) else parse_table(text, path.name), {}
    frame = r_objects.read_r_samples(path) if r_objects.is_r_file(path) else h5ad.read_h5ad_samples(path)
    level_orders = {}
    for name, column in frame.select_dtypes("category").items():
        levels = list(map(str, column.cat.categories))
        if column.cat.ordered or all(levels != sorted(levels, key=key) for key in _DEFAULT_LEVEL_ORDERS):
            level_orders[str(name)] = list(map(normalise_label, levels))
    return convert_frame_to_table(frame, path.name), level_orders


def _drop_totals_and_row_numbers(table: Table) -> Table:
    cells = pd.DataFrame({name: table.get_text_column(name) for name in table.cells})
    last_id, *last_values = cells.iloc[-1]
    if re.fullmatch(TOTAL_PATTERN, last_id) and all(is_number(cell) for cell in last_values if cell):
        cells = cells.iloc[:-1]
    if len(cells) > 1 and cells.shape[1] > 2 and cells.columns[0] == UNNAMED and are_row_numbers(cells[UNNAMED]):
        has_other_ids = cells.iloc[:, 1].is_unique and not all(map(is_number, cells.iloc[:, 1]))
        cells = cells.iloc[:, 1:] if has_other_ids else cells
    return replace(table, cells=cells)


def _check_has_header(table: Table) -> None:
    # One column among many may contain its own name, as a column CR contains "CR" and "no CR".
    recurring = [name for name, cells in table.cells.items() if (cells == name).any()]
    if recurring and 2 * len(recurring) >= table.cells.shape[1] - 1 and table.cells.columns[0] != UNNAMED:
        raise InputError(
            f"{table.file_name} seems to have no header: '{recurring[0]}' is both in its first row and below. "
            "Name the columns, as in: sample, group."
        )


def _merge_lane_rows(metadata: pd.DataFrame, file_name: str) -> pd.DataFrame:
    """Keep one row for a sample whose rows differ only in their lane or files."""
    keys = pd.MultiIndex.from_arrays([metadata.index, metadata.get("assay", metadata.index)])
    if keys.is_unique:
        return metadata
    varies = metadata.set_axis(keys).groupby(level=[0, 1], dropna=False).nunique(dropna=False).gt(1).any()
    lane_columns = [name for name in varies.index[varies] if _LANE_COLUMN.fullmatch(normalise_column_name(name))]
    if len(others := varies.index[varies].difference(lane_columns)) or not lane_columns:
        duplicates = format_list(metadata.index[keys.duplicated()].unique())
        detail = f" Their rows differ in {format_list(others)}." if len(others) else ""
        raise InputError(f"{file_name}: these ids are on more than one row: {duplicates}.{detail} List each once.")
    return metadata[~keys.duplicated()].drop(columns=lane_columns)


def _strip_unit(cells: pd.Series, file_name: str, is_numeric: bool) -> pd.Series:
    """Remove the unit from a column of numbers that share one, unless the column looks like a factor."""
    parts = cells.astype(object).str.extract(_NUMBER_WITH_UNIT)
    singular = parts[1].dropna().str.replace(r"(?<=..)s?([\s-]old)?$", "", regex=True)
    units = singular.str.lower().replace(_UNIT_SYNONYMS).unique()
    is_factor = cells.nunique() <= min(_MAX_FACTOR_LEVELS, len(cells) / 2)
    if len(units) > 1 and is_numeric and not is_factor:
        raise InputError(f"{file_name}: '{cells.name}' mixes the units {format_list(units)}. Convert them to one.")
    return cells.mask(parts[0].notna(), parts[0]) if len(units) == 1 and (is_numeric or not is_factor) else cells


def _parse_numbers_or_labels(table: Table, cells: pd.Series, is_numeric: bool) -> pd.Series:
    """Return a column as numbers if every cell is one, or else as labels."""
    if not cells.str.match(r"[+−.,-]*\d").any():
        return clean_labels(cells)
    stripped = _strip_unit(cells, table.file_name, is_numeric).to_frame("value")
    text = stripped["value"]
    labels = clean_labels(text if is_numeric else cells)
    is_code = text.str.fullmatch(r"0\d+|\d+[eE]\d+|(?i:none)").any()  # such as 007, or doses beside "none"
    if is_code or compute_numeric_proportions(stripped).item() < 1:
        return labels
    try:
        numbers = parse_numbers(replace(table, cells=stripped), ["value"])["value"]
    except InputError:  # an ambiguous column may never be used, so it must not stop the run
        return labels
    if not (numbers.dropna() % 1 == 0).all():
        return labels if numbers.nunique() < text[numbers.notna()].nunique() else numbers  # 1.1 and 1.10 are two ids
    return numbers.astype(int) if numbers.notna().all() and numbers.abs().max() < 2**53 else numbers
