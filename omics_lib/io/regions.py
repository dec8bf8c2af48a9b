"""Gene models and other regions, from a table, BED, GFF3 or GTF. The last two can be huge, and are streamed."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from omics_lib.errors import InputError, format_list
from omics_lib.io.numbers import parse_numbers
from omics_lib.io.table import parse_table, read_table
from omics_lib.io.text import FilePath, decode_text, read_first_bytes, read_line_chunks, read_text

_FEATURE_LINE = r"\n([^#\t\n][^\t\n]*)\t[^\t\n]*\t(?:{type})\t(\d+)\t(\d+)\t[^\t\n]*\t([-+.?])\t.\t(.*)"
_GENE, _TRANSCRIPT, _EXON = r"\w*gene", r"\w*RNA|\w*transcript", "exon"
_ATTRIBUTE = re.compile(r'([^\s;=]+)(?:=([^;]*)|\s+"([^"]*)")')
_MAX_TRANSCRIPT_GAP = 10_000  # transcripts that are further apart belong to different copies of a gene
_BED_COLUMNS = ["chrom", "start", "end", "gene", "score", "strand"]


def read_regions(path: FilePath, *, attribute: str | None = None) -> pd.DataFrame:
    """Read each gene's coordinates.

    Parameters
    ----------
    path
        GFF3, GTF, ``.bed``, or a table with the result's columns. Without gene features, a gene spans its transcripts
        or exons. A gene with copies at several loci is left out, and named in a warning.
    attribute
        The attribute that names a gene in GFF3 or GTF; by default ``gene_id`` or ``ID``.

    Returns
    -------
    DataFrame
        By gene: ``chrom``, ``start``, ``end`` and ``strand``, 1-based and inclusive.
    """
    path = Path(path)
    if is_gff(path):
        return _read_gff_gene_spans(path, attribute)
    is_bed = path.name.lower().removesuffix(".gz").endswith(".bed")
    if is_bed:
        text = re.sub(r"(?m)^(track|browser)\b.*|^#.*", "", read_text(path))
        table = parse_table(text, path.name, header=False, separator="\t" if "\t" in text else " ")
        table = replace(table, cells=table.cells.rename(columns=dict(enumerate(_BED_COLUMNS))))
    else:
        table = read_table(path)
    chrom = table.require_column("chrom", "chr", "chromosome", "scaffold", "seqname", "seqnames")
    coordinates = [table.require_column("start"), table.require_column("end", "stop")]
    gene = table.find_column("gene", "gene id", "id", "name", "region") or table.cells.columns[0]
    if gene == chrom:
        raise InputError(f"{path.name} needs a column 'gene' that names each region.")
    ids, strand = table.get_ids(gene), table.find_column("strand")
    if len(duplicates := ids[ids.duplicated()].unique()):
        raise InputError(f"{path.name}: these ids name several regions: {format_list(duplicates)}. Keep one of each.")
    regions = parse_numbers(table, coordinates).set_axis(["start", "end"], axis=1)
    regions["start"] += is_bed  # BED is zero-based
    regions.insert(0, "chrom", table.get_ids(chrom).array)
    return regions.assign(strand=table.cells[strand] if strand else ".").set_axis(ids)


def is_gff(path: FilePath) -> bool:
    head = b"\n" + read_first_bytes(path, 2**20)
    return b"##gff-version" in head[:20] or bool(re.search(_FEATURE_LINE.format(type=r"[^\t\n]+").encode(), head))


def _read_gff_gene_spans(path: Path, attribute: str | None) -> pd.DataFrame:
    """Return each gene's coordinates, from the gene features, or else from the transcripts or exons."""
    for feature_type in (_GENE, _TRANSCRIPT, _EXON):
        default_keys = ["gene_id", "ID"] if feature_type == _GENE else ["gene_id", "Parent", "ID"]
        keys, rows = [attribute] if attribute else default_keys, []
        for index, (location, attributes) in enumerate(_read_gff_features(path, feature_type)):
            transcript = attributes.get("transcript_id") or attributes.get("Parent") if feature_type == _EXON else index
            rows.append((_get_gff_attribute(attributes, keys, path), transcript, *location))
        if rows:
            features = pd.DataFrame(rows, columns=["gene", "transcript", "chrom", "start", "end", "strand"])
            return _compute_gene_spans(features, path.name)
    raise InputError(f"{path.name} has no genes, transcripts or exons.")


def read_gff_transcripts(path: Path) -> pd.DataFrame:
    """Return ``transcript``, ``gene`` and ``symbol``, from the transcript features or else from the exons."""
    for feature_type, keys in ((_TRANSCRIPT, ["transcript_id", "ID"]), (_EXON, ["transcript_id"])):
        rows = []
        for _, attributes in _read_gff_features(path, feature_type):
            gene = _get_gff_attribute(attributes, ["gene_id", "gene", "Parent", "ID"], path).removeprefix("gene:")
            rows.append((_get_gff_attribute(attributes, keys, path), gene, attributes.get("gene_name", "")))
        if rows:
            return pd.DataFrame(rows, columns=["transcript", "gene", "symbol"]).drop_duplicates()
    raise InputError(f"{path.name} has no transcripts or exons.")


def _read_gff_features(path: Path, feature_type: str) -> Iterator[tuple[tuple[str, int, int, str], dict[str, str]]]:
    pattern = re.compile(_FEATURE_LINE.format(type=feature_type))
    for chunk in read_line_chunks(path):
        for chrom, start, end, strand, text in pattern.findall("\n" + decode_text(chunk, path.name)):
            attributes = {key: unquote(gff.strip()) or gtf for key, gff, gtf in _ATTRIBUTE.findall(text)}
            yield (unquote(chrom), int(start), int(end), strand), attributes


def _get_gff_attribute(attributes: dict[str, str], keys: list[str], path: Path) -> str:
    for key in keys:
        if key in attributes:
            return attributes[key]
    raise InputError(f"{path.name}: a feature has no attribute {keys[0]}. It has: {format_list(attributes, 12)}.")


def _compute_gene_spans(features: pd.DataFrame, file_name: str) -> pd.DataFrame:
    """Return one span for each gene. A multi-copy gene is dropped, since its span would cover unrelated sequence."""
    locus, span = ["gene", "chrom", "strand"], {"start": "min", "end": "max"}
    transcripts = features.groupby([*locus, "transcript"], sort=False, dropna=False).agg(span)
    transcripts = transcripts.reset_index().sort_values("start")
    previous_end = transcripts.groupby(locus)["end"].cummax().groupby(transcripts["gene"]).shift()
    genes = features.groupby(locus, sort=False).agg(span).reset_index(locus[1:])
    fragmented = transcripts["gene"][transcripts["start"] - previous_end > _MAX_TRANSCRIPT_GAP]
    if len(multicopy := genes.index[genes.index.duplicated()].union(fragmented).unique()):
        message = f"{len(multicopy):,} genes have several loci, and are left out: {format_list(multicopy)}."
        warnings.warn(f"{file_name}: {message}", stacklevel=4)
    return genes.drop(index=multicopy)[["chrom", "start", "end", "strand"]]
