"""Bismark cytosine reports and coverage files, summed over regions while streaming."""

import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from omics_lib.errors import InputError, format_list
from omics_lib.io.text import CHUNK_BYTES, FilePath, read_line_chunks
from omics_lib.validation import check_choice

Strand = Literal["both", "same", "opposite"]
_POSITION_BITS = 40
_COLUMNS_BY_WIDTH = {
    7: ["chrom", "position", "strand", "methylated", "unmethylated", "context", "trinucleotide"],
    # The end is the cytosine's 1-based position in zero-based files too.
    6: ["chrom", "start", "position", "percent", "methylated", "unmethylated"],
}
_MERGED_CPG_COLUMNS = ["chrom", "position", "end", "percent", "methylated", "unmethylated"]  # end is the G
_CATEGORY = pa.dictionary(pa.int32(), pa.string())
_COLUMN_TYPES = {"chrom": _CATEGORY, "position": pa.int64(), "methylated": pa.uint32(), "unmethylated": pa.uint32()}


def region_methylation(path: FilePath, regions: pd.DataFrame, *, strand: Strand = "both") -> pd.DataFrame:
    """Sum the reads of a Bismark CX report or ``.cov`` file over each region, pooling all contexts.

    The file is streamed and need not be sorted, and regions may overlap. If some sites lie on sequences that no
    region names, a warning gives their proportion, which is also in ``.attrs["unmatched_share"]``.

    Parameters
    ----------
    path
        One sample's file. A coverage file may be zero-based; a report must be 1-based, Bismark's default.
    regions
        ``chrom``, ``start``, ``end`` and ``strand``; 1-based and inclusive.
    strand
        Count cytosines on ``"both"`` strands, on the region's own (``"same"``), or on the ``"opposite"`` one.

    Returns
    -------
    DataFrame
        By region: ``methylated``, ``unmethylated`` and ``fraction``, which is missing where there are no reads.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "a.cov"
    >>> _ = path.write_text("chr1\\t5\\t5\\t75\\t3\\t1\\n")
    >>> regions = pd.DataFrame({"chrom": "chr1", "start": [1, 6], "end": [5, 9], "strand": "+"}, index=["a", "b"])
    >>> region_methylation(path, regions)["fraction"].tolist()
    [0.75, nan]
    """
    _validate_regions(regions, strand)
    path = Path(path)
    region_codes, chroms = pd.factorize(regions["chrom"].astype(str))
    # All sequences share one coordinate axis. Region boundaries divide it into segments, and each site falls in one.
    offsets = region_codes.astype(np.int64) << _POSITION_BITS
    starts, stops = offsets + regions["start"].to_numpy(np.int64), offsets + regions["end"].to_numpy(np.int64) + 1
    boundaries = np.unique(np.concatenate([starts, stops]))
    sums = np.zeros((2, 2 * (len(boundaries) + 1)))
    matched_count, site_count, unmatched_names = 0, 0, set()
    for sites in _read_cytosine_batches(path, stranded=strand != "both"):
        names = sites["chrom"].dictionary.to_pylist()
        name_codes = chroms.get_indexer(names)
        codes = name_codes[sites["chrom"].indices.to_numpy()]
        unmatched_names |= {name for name, code in zip(names, name_codes, strict=True) if code < 0}
        matched_count, site_count = matched_count + int((codes >= 0).sum()), site_count + len(codes)
        bins = 2 * boundaries.searchsorted((codes << _POSITION_BITS) + sites["position"].to_numpy(), side="right")
        if strand != "both":
            bins += pc.equal(sites["strand"], "-").to_numpy(zero_copy_only=False)
        for row, column in enumerate(("methylated", "unmethylated")):
            sums[row] += np.bincount(bins, sites[column].to_numpy(), minlength=sums.shape[1])
    if not site_count:
        raise InputError(f"{path.name} is empty.")
    unmatched_proportion = 1 - matched_count / site_count
    message = (
        f"{path.name}: {unmatched_proportion:.1%} of sites are on sequences without a region "
        f"({format_list(sorted(unmatched_names))}); the regions are on {format_list(chroms)}."
    )
    if not matched_count:
        raise InputError(f"{message} Use the same sequence names in both files.")
    if unmatched_proportion:
        warnings.warn(message, stacklevel=2)
    cumulative = sums.reshape(2, -1, 2).cumsum(axis=1)
    by_strand = cumulative[:, boundaries.searchsorted(stops)] - cumulative[:, boundaries.searchsorted(starts)]
    if strand == "both":
        counts = by_strand.sum(axis=2)
    else:
        counts = np.where((regions["strand"] == "-") == (strand == "same"), by_strand[..., 1], by_strand[..., 0])
    result = pd.DataFrame(counts.T.astype(np.int64), regions.index, ["methylated", "unmethylated"])
    result["fraction"] = result["methylated"] / result.sum(axis=1)
    result.attrs["unmatched_share"] = unmatched_proportion
    return result


def _validate_regions(regions: pd.DataFrame, strand: str) -> None:
    check_choice("strand", strand, get_args(Strand))
    required = ["chrom", "start", "end", *(["strand"] if strand != "both" else [])]
    if missing := [column for column in required if column not in regions]:
        raise InputError(f"regions lacks the columns {format_list(missing)}.")
    if len(invalid := regions.index[~regions["start"].between(0, regions["end"])]):
        raise InputError(f"{len(invalid)} regions do not have 0 <= start <= end: {format_list(invalid)}.")
    if strand != "both" and len(invalid := regions.index[~regions["strand"].isin(["+", "-"])]):
        raise InputError(f"{len(invalid)} regions have no strand: {format_list(invalid)}. Add it, or use strand=both.")


def _read_cytosine_batches(path: Path, stranded: bool) -> Iterator[pa.RecordBatch]:
    """Yield batches of sites. Worker threads parse chunks while the next one is decompressed."""
    parse = partial(_parse_bismark_chunk, file_name=path.name, stranded=stranded)
    with ThreadPoolExecutor(2) as executor:
        yield from chain.from_iterable(executor.map(parse, read_line_chunks(path), buffersize=2))


def _parse_bismark_chunk(chunk: bytes, file_name: str, stranded: bool) -> list[pa.RecordBatch]:
    columns = _COLUMNS_BY_WIDTH.get(chunk[:4096].lstrip().split(b"\n")[0].count(b"\t") + 1)
    expected = "a Bismark CX report (7 columns) or coverage file (6), in UTF-8 with tabs and no header"
    if columns is None:
        raise InputError(f"{file_name} is not {expected}.")
    if len(columns) == 6 and "merged_CpG" in file_name:
        columns = _MERGED_CPG_COLUMNS
    if stranded and "strand" not in columns:
        raise InputError(f"{file_name} is a coverage file, which has no strands. Use a CX report, or strand=both.")
    types = _COLUMN_TYPES | ({"strand": pa.string()} if stranded else {})
    parse_options = pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False)
    parse_options.invalid_row_handler = lambda row: "error" if row.text.strip() else "skip"
    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(chunk),
            pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, block_size=2 * CHUNK_BYTES),
            parse_options,
            pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
        ).to_batches()
    except pa.ArrowInvalid as error:
        raise InputError(f"{file_name} is truncated, or is not {expected}: {str(error)[:200]}") from error
