"""The tables that tools write, as data: how each is recognised, and which rows and columns hold its values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from omics_lib.errors import InputError, format_list
from omics_lib.io.matrix_file import MatrixFile
from omics_lib.io.numbers import parse_numbers
from omics_lib.io.table import Table
from omics_lib.preprocessing.scales import Scale

STAR_STRANDS = {"unstranded": "unstranded", "stranded_first": "forward", "stranded_second": "reverse"}
DETECTION_PATTERN = r"(?i)Detection[ ._]?P[ ._-]?val(ue)?s?(\.\d+)?"
NF_CORE_COUNTS_PATTERN = r"merged\.(gene|transcript)_counts"  # only the file name tells these from its TPM tables

# The names of a column that flags control or decoy rows, to patterns for a regular row's cell and a flagged row's.
ROW_FLAGS = {
    ("Reverse", "Decoy", "Potential contaminant", "Contaminant", "Only identified by site"): ("|NA", r"\+"),  # MaxQuant
    ("Code Class", "Class Name"): (r"Endogenous\w*", "Positive|Negative|Ligation|SpikeIn|Binding|Purification"),
    ("ControlType",): ("0", "-?1"),  # Agilent
}


@dataclass(frozen=True)
class Layout:
    """One tool's table.

    Attributes
    ----------
    required_columns
        The columns that identify the layout, together with at least one column of values.
    value_pattern, extra_patterns
        Patterns for the column names of the values and of each extra matrix. A group captures the sample name.
        Without one, the sample is named after the file.
    id_columns, symbol_columns
        Column names, in order of preference. The default for the ids is the first column.
    file_pattern
        A pattern for the names of its files in the tool's output directory.
    """

    tool: str
    required_columns: tuple[str, ...]
    value_pattern: str
    scale: Scale
    extra_patterns: Mapping[str, str] = field(default_factory=dict)
    file_pattern: str | None = None
    id_columns: tuple[str, ...] = ()
    symbol_columns: tuple[str, ...] = ()
    zero_is_missing: bool = False


_LENGTHS = {"abundance": "TPM|tpm", "length": "EffectiveLength|eff_length|effective_length"}
_MAXQUANT: dict[str, Any] = {"id_columns": ("Protein IDs",), "symbol_columns": ("Gene names",), "zero_is_missing": True}
_FRAGPIPE: dict[str, Any] = {"id_columns": ("Protein ID",), "symbol_columns": ("Gene",), "zero_is_missing": True}
LAYOUTS = (
    Layout("RSEM", ("transcript_id(s)", "TPM"), "expected_count", "counts", _LENGTHS, r"\.genes\.results"),
    Layout("RSEM", ("TPM",), "expected_count", "counts", _LENGTHS, r"\.isoforms\.results"),
    Layout("salmon", ("NumReads", "TPM"), "NumReads", "counts", _LENGTHS, r"(?<!\.genes)\.sf"),
    Layout("kallisto", ("est_counts", "tpm"), "est_counts", "counts", _LENGTHS, r"abundance\.tsv"),
    Layout(
        "STAR",
        tuple(STAR_STRANDS),
        f"({'|'.join(STAR_STRANDS)})",
        "counts",
        symbol_columns=("gene_name",),
        file_pattern=r"ReadsPerGene\.out\.tab|star_gene_counts\.tsv",
    ),
    Layout("StringTie", ("Gene ID", "Coverage", "FPKM"), "TPM", "linear", symbol_columns=("Gene Name",)),
    Layout(
        "Cufflinks",
        ("tracking_id", "locus"),
        "(?:(.+)_)?FPKM",
        "linear",
        symbol_columns=("gene_short_name",),
        file_pattern=r"genes\.fpkm_tracking",
    ),
    # With several TMT plexes, the columns that name no plex are sums over the plexes.
    Layout("MaxQuant", ("Protein IDs",), r"(?i)Reporter.intensity.corrected.(\d+[ .].+)", "linear", **_MAXQUANT),
    Layout("MaxQuant", ("Protein IDs",), r"(?i)Reporter.intensity.corrected.(\d+)", "linear", **_MAXQUANT),
    Layout("MaxQuant", ("Protein IDs",), "(?i)LFQ[ .]intensity[ .](.+)", "linear", **_MAXQUANT),
    Layout("MaxQuant", ("Protein IDs",), "Intensity[ .](.+)", "linear", **_MAXQUANT),
    Layout("FragPipe", ("Protein",), "(?i)(.+)[ .]MaxLFQ(?:[ .]Razor)?[ .]Intensity", "linear", **_FRAGPIPE),
    Layout("FragPipe", ("Protein",), "(.+?)(?<!Unique)(?<!.Total)(?:[ .]Razor)?[ .]Intensity", "linear", **_FRAGPIPE),
    Layout(
        "GenomeStudio",
        (),
        r"(?i)(.+)[.:]AVG_Signal|AVG_Signal[-.](.+)",
        "linear",
        {"detection": r"(?i)(.+)[.:]Detection[ ._]Pval|Detection[ ._]Pval[-.](.+)"},
        id_columns=("PROBE_ID",),
        symbol_columns=("SYMBOL", "ILMN_GENE", "TargetID"),
    ),
)


def detect_tool_layout(table: Table) -> Layout | None:
    candidates = (layout for layout in LAYOUTS if all(map(table.find_column, layout.required_columns)))
    return next((layout for layout in candidates if map_columns_to_samples(table, layout.value_pattern)), None)


def map_columns_to_samples(table: Table, pattern: str) -> dict[str, str]:
    """Map each column that matches ``pattern`` to the sample name that it captures, or to an empty string."""
    matches = map(re.compile(pattern).fullmatch, table.cells.columns.tolist())
    return {match[0]: next(filter(None, match.groups()), "") for match in matches if match}


def add_star_or_htseq_header(text: str) -> tuple[str, int]:
    """Add the column names that STAR and HTSeq omit. Return the text and the line number of its first line."""
    if text.startswith("N_unmapped\t") and text.partition("\n")[0].count("\t") == len(STAR_STRANDS):
        return "\t".join(["gene", *STAR_STRANDS]) + "\n" + text, 0
    # HTSeq's summary rows are blank in its annotation columns.
    if not (summary := re.search(r"\n__no_feature([\t,])(\1*)(.*)", text[-2000:])):
        return text, 1
    separator, names = summary[1], ["gene", *(f"gene name {index + 1}" for index in range(len(summary[2])))]
    first_line, _, rest = text.partition("\n")
    if first_line.startswith(separator * len(names)):
        return separator.join([*names, first_line.lstrip(separator)]) + "\n" + rest, 1
    if separator not in summary[3] and re.fullmatch(rf"[^#]+{separator}\d+", first_line) and len(names) > 1:
        return separator.join([*names, "count"]) + "\n" + text, 0
    return text, 1


def extract_matrix_from_tool_table(table: Table, layout: Layout) -> MatrixFile:
    """Extract the matrix from a known tool's table. A column that names no sample gets an empty name."""
    ids, matrices = table.get_ids(table.find_column(*layout.id_columns) or table.cells.columns[0]), {}
    for kind, pattern in {"values": layout.value_pattern, **layout.extra_patterns}.items():
        if samples := map_columns_to_samples(table, pattern):
            matrices[kind] = parse_numbers(table, list(samples)).set_axis(ids).rename(columns=samples)
    values, symbol_column = matrices.pop("values"), table.find_column(*layout.symbol_columns)
    annotation = pd.DataFrame({"symbol": table.cells[symbol_column].array} if symbol_column else {}, ids)
    matrix = MatrixFile(values, annotation, source=layout.tool, scale=layout.scale)
    for kind, extra in matrices.items():
        if len(unpaired := values.columns.symmetric_difference(extra.columns)):
            raise InputError(f"{table.file_name}: {format_list(unpaired)} lack either their signal or their {kind}.")
        matrix.extra_matrices[kind] = extra[values.columns]
    if layout.zero_is_missing:
        example = next(iter(map_columns_to_samples(table, layout.value_pattern)))
        matrix.notes.append(f"{table.file_name}: the values are {layout.tool}'s columns such as '{example}'.")
        if count := (values == 0).sum(axis=None):
            matrix.notes.append(f"{table.file_name}: {count:,} zeros mean not detected, and are treated as missing.")
            matrix.values = values.mask(values == 0)
    return matrix
