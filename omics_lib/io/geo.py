"""GEO series matrices, family and DataSet SOFT files, and platform annotation."""

import csv
import math
import re
from collections import defaultdict
from itertools import product
from pathlib import Path

import pandas as pd

from omics_lib.errors import InputError, format_list
from omics_lib.io.matrix_file import FormatMetadata
from omics_lib.io.table import TEXT_DTYPE, Table, parse_table
from omics_lib.io.text import FilePath, read_text

_LOG_BASES = {"log2 ratio": 2.0, "log10 ratio": 10.0, "log e ratio": math.e}


def is_geo_text(text: str) -> bool:
    return bool(re.match(r'\s*"?(!Series_|!Sample_|\^(DATABASE|DATASET|SERIES|PLATFORM|SAMPLE|Annotation))', text))


def parse_geo_matrix(text: str, file_name: str) -> tuple[Table, FormatMetadata]:
    _check_single_platform(text, file_name)
    if re.search(r"(?m)^\^DATASET", text[:10_000]):
        table = _parse_table_section(text, "dataset", file_name)
        value_type = "".join(re.findall(r"\n!dataset_value_type = (.*\S)", text))
        return table, FormatMetadata(
            source="the GEO DataSet",
            scale="linear" if value_type == "count" else None,  # GEO's term for untransformed intensities
            log_base=_LOG_BASES.get(value_type),
            annotation_columns=tuple(column for column in table.cells if not column.startswith("GSM")),
        )
    if "!series_matrix_table_begin" in text or not text.lstrip().startswith("^"):
        table = _parse_table_section(text, "series_matrix", file_name)
    else:
        table = _join_soft_sample_tables(text, file_name)
    return table, FormatMetadata(notes=_check_two_channel_design(text, file_name))


def _join_soft_sample_tables(text: str, file_name: str) -> Table:
    columns = {}
    for sample, block in _split_soft_entities(text, "SAMPLE").items():
        table = _parse_table_section(block, "sample", f"{file_name} ({sample})")
        columns[sample] = table.get_text_column(table.require_column("VALUE")).set_axis(table.cells.iloc[:, 0])
        if columns[sample].index.has_duplicates:
            raise InputError(f"{table.file_name} lists a probe twice. Use the series matrix instead.")
    if not columns:
        raise InputError(f"{file_name} describes a platform and has no samples. Pass it as annotation.")
    return Table(file_name, pd.DataFrame(columns).fillna("").rename_axis("ID_REF").reset_index().astype(TEXT_DTYPE))


def _check_two_channel_design(text: str, file_name: str) -> tuple[str, ...]:
    """Return a note for two-channel ratios, which are comparable only with one reference in one channel."""
    if "_ch2" not in text:
        return ()
    cells = parse_geo_samples(text, file_name).cells
    varying = cells.columns[cells.nunique() > 1]
    if both := [name for name in varying if name != "label_ch1" and name.removesuffix("_ch1") + "_ch2" in varying]:
        raise InputError(
            f"{file_name} holds two-channel ratios, and '{both[0]}' varies in both channels, as with swapped dyes or "
            "direct comparisons. Convert each array's log ratio to sample over reference, and pass those as a table."
        )
    return (f"{file_name}: the values are two-channel ratios, assumed to be each sample over a common reference.",)


def parse_geo_samples(text: str, file_name: str) -> Table:
    """Return a row for each sample. A characteristic's column name is the text before its first colon."""
    fields = defaultdict[str, list[tuple[str, str]]](list)
    for sample, block in _split_soft_entities(text, "SAMPLE").items():
        fields[sample] = re.findall(r"^!Sample_(\S+) = (.*)", block, re.M)
    for block in _split_soft_entities(text, "SUBSET").values():
        subset = dict(re.findall(r"^!subset_(\S+) = (.*)", block, re.M))
        for sample in re.findall(r"GSM\d+", subset.get("sample_id", "")):
            fields[sample].append((subset.get("type", "subset"), subset.get("description", "")))
    if not fields:
        rows = list(csv.reader(re.findall(r'^"?!Sample_.*', text, re.M), delimiter="\t"))
        accessions = next((row[1:] for row in rows if row[0] == "!Sample_geo_accession"), [])
        for index, sample in enumerate(accessions, 1):
            fields[sample] = [(row[0].removeprefix("!Sample_"), row[index]) for row in rows if index < len(row)]
    if not fields:
        raise InputError(f"{file_name} describes no samples.")
    records = [_build_sample_record(pairs) | {"sample": sample} for sample, pairs in fields.items()]
    return Table(file_name, pd.DataFrame(records).fillna("").astype(TEXT_DTYPE))


def _build_sample_record(pairs: list[tuple[str, str]]) -> dict[str, str]:
    record = defaultdict(list)
    for key, value in pairs:
        if key.startswith("characteristics") and ":" in value:
            channel = "_ch2" if key.endswith("_ch2") else ""
            key, value = value.split(":", 1)
            key = key.strip() + channel
        if value.strip():
            record[key.strip()].append(value.strip())
    return {key: "; ".join(values) for key, values in record.items()}


def read_platform(path: FilePath) -> pd.DataFrame:
    """Read a GEO platform. A probe may match several transcripts, and a transcript several probes.

    Parameters
    ----------
    path
        A SOFT or ``.annot`` file that describes one platform.

    Returns
    -------
    DataFrame
        ``probe``, ``accession`` (without its version) and ``symbol``, with a row for each pairing that the file shows.
    """
    text, file_name = read_text(path), Path(path).name
    _check_single_platform(text, file_name)
    table = _parse_table_section(text, "platform", file_name)
    columns = (
        table.cells.columns[0],
        table.find_column("GB_LIST", "GB_ACC", "GenBank Accession", "RefSeq_ID", "REFSEQ"),
        table.find_column("Gene symbol", "Symbol"),
        table.find_column("gene_assignment"),
    )
    if not any(columns[1:]):
        raise InputError(f"{file_name} has no column of accessions or gene symbols.")
    rows, cells = [], [table.get_text_column(column) if column else [""] * len(table.cells) for column in columns]
    for probe, accession_cell, symbol_cell, assignment_cell in zip(*cells, strict=True):
        entries = [[part.strip() for part in entry.split("//")] for entry in assignment_cell.split("///")]
        assigned_symbols = {entry[0]: entry[1] for entry in entries if len(entry) > 1}
        accessions = [item.split(".")[0] for item in _split_id_list(accession_cell)] or list(assigned_symbols)
        pairs = _pair_accessions_with_symbols(accessions, _split_id_list(symbol_cell))
        rows += [(probe, accession, assigned_symbols.get(accession, symbol)) for accession, symbol in pairs]
    return pd.DataFrame(rows, columns=["probe", "accession", "symbol"]).drop_duplicates(ignore_index=True)


def _pair_accessions_with_symbols(accessions: list[str], symbols: list[str]) -> list[tuple[str, str]]:
    """Pair accessions with symbols. Where the pairing is unknown, each is paired with a blank."""
    if len(accessions) == len(symbols):
        return list(zip(accessions, symbols, strict=True))
    if min(len(accessions), len(symbols)) == 1:
        return list(product(accessions, symbols))
    return [*product([""], symbols), *product(accessions, [""])]


def _check_single_platform(text: str, file_name: str) -> None:
    if len(platforms := dict.fromkeys(re.findall(r"\n(?:\^PLATFORM|!Sample_platform_id) = (\S+)", f"\n{text}"))) > 1:
        raise InputError(
            f"{file_name} holds several platforms, {format_list(platforms)}, whose probes differ. "
            "Pass the series matrix of one, with that platform's own file as annotation."
        )


def _split_id_list(cell: str) -> list[str]:
    return [item for item in re.split(r"\s*(?:///|,)\s*", cell) if item not in ("", "---")]


def _split_soft_entities(text: str, entity: str) -> dict[str, str]:
    """Map the accession of each SOFT entity of one type to its lines."""
    parts = re.split(rf"\n\^{entity} = (\S+)", f"\n{text}")
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def _parse_table_section(text: str, section: str, file_name: str) -> Table:
    begin, end = text.find(f"!{section}_table_begin"), text.find(f"!{section}_table_end")
    if end < 0 and (begin >= 0 or section == "series_matrix"):
        raise InputError(f"{file_name} is truncated: it stops before !{section}_table_end. Download it again.")
    body = text[begin:end].partition("\n")[2].rstrip('"') if begin >= 0 else ""
    if "\n" not in body.strip():
        advice = "" if section == "platform" else " GEO keeps this study's values in its supplementary files."
        raise InputError(f"{file_name} has no rows in its {section.replace('_', ' ')} table.{advice}")
    first_line = text.count("\n", 0, begin) + 2
    if section in ("platform", "dataset"):  # descriptions contain quotation marks, which never delimit a cell
        return parse_table(body.replace('"', "'"), file_name, first_line=first_line, repeatable=".*")
    return parse_table(body, file_name, first_line=first_line)
