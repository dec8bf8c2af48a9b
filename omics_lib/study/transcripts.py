"""Summarise transcripts to genes, and correct estimated counts for transcript length as tximport does."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from omics_lib.errors import InputError, format_list
from omics_lib.identifiers import IdMatcher, find_id_column
from omics_lib.io.annotation import read_transcripts
from omics_lib.io.matrix_file import MatrixFile
from omics_lib.labels import merge_rows_by_id
from omics_lib.preprocessing.scales import is_scale_possible
from omics_lib.study.layers import SPIKE_IN_PATTERN
from omics_lib.study.notes import Note


def sum_transcripts_to_genes(matrix: MatrixFile, path: Path, notes: list[str]) -> MatrixFile:
    """Sum transcripts to the genes of the table at ``path``. Spike-ins are kept, and other unmatched rows dropped."""
    if matrix.scale == "log" or not (matrix.scale or is_scale_possible(matrix.values, "counts")):
        raise InputError("Transcripts can be summed only as counts or TPM, and these values look logged.")
    ids = matrix.values.index
    table = _read_transcript_map(path, ids)
    advice = "Use the annotation that the transcripts were taken from."
    match = IdMatcher(table.index).match(ids).require_overlap("transcripts", path.name, advice, len(ids) / 2)
    genes = pd.Series(table.iloc[match.indices, 0].array, ids, name="gene").where(match.indices >= 0)
    notes.append(f"{match.describe_matches('transcripts', path.name)} Those were summed to {genes.nunique():,} genes.")
    genes = genes.fillna(ids[ids.str.fullmatch(SPIKE_IN_PATTERN)].to_series())
    extra_matrices = {}
    if {"abundance", "length"} <= matrix.extra_matrices.keys():
        extra_matrices = _summarise_gene_lengths(
            matrix.extra_matrices["abundance"], matrix.extra_matrices["length"], genes
        )
    gene_column = table.columns[0]
    annotation = table.drop_duplicates(gene_column).set_index(gene_column).rename(columns={"column 3": "symbol"})
    values = merge_rows_by_id(matrix.values, genes, use_sum=True)
    return replace(matrix, values=values, annotation=annotation, extra_matrices=extra_matrices)


def scale_counts_by_length(matrix: MatrixFile, notes: list[str]) -> MatrixFile:
    """Replace the counts by tximport's ``lengthScaledTPM``, if the file has abundances and effective lengths."""
    if not {"abundance", "length"} <= matrix.extra_matrices.keys():
        return matrix
    mean_length = matrix.extra_matrices["length"].clip(lower=1).mean(axis=1)
    scaled = matrix.extra_matrices["abundance"].mul(mean_length, axis=0)
    note = (
        "Counts were corrected for differences in transcript length between samples, as by tximport's "
        "lengthScaledTPM: each TPM times its gene's mean effective length, scaled to the sample's total count."
    )
    notes.append(Note.create("source", note))
    return replace(matrix, values=scaled * (matrix.values.sum() / scaled.sum()).fillna(0))


def _summarise_gene_lengths(abundance: pd.DataFrame, length: pd.DataFrame, genes: pd.Series) -> dict[str, pd.DataFrame]:
    """Return each gene's abundance, and the abundance-weighted mean length of its transcripts, in each sample."""
    length = length.clip(lower=1)  # RSEM reports 0 for a transcript that is shorter than the fragments
    gene_abundance = abundance.groupby(genes, sort=False).sum()
    gene_length = (abundance * length).groupby(genes, sort=False).sum() / gene_abundance
    # Where a gene has no reads, use the geometric mean of its other samples. With no reads at all, any length will do.
    geometric_mean = np.exp(np.log(gene_length).mean(axis=1)).fillna(1)
    return {"abundance": gene_abundance, "length": gene_length.mask(gene_length.isna(), geometric_mean, axis=0)}


def _read_transcript_map(path: Path, ids: pd.Index) -> pd.DataFrame:
    """Return a table indexed by transcript, with the gene ids in its first column."""
    table = read_transcripts(path)
    transcript = find_id_column(table, ids)
    if 1.1 * table[transcript].nunique() < table.nunique().max():
        raise InputError(f"The matrix's ids are the genes of {path.name} already. Leave out transcripts.")
    columns = [name for name in table if name != transcript and not re.search(r"(?i)transcript|^tx", name)]
    if not columns:
        raise InputError(f"{path.name} needs a column of genes. It has: {format_list(table.columns)}.")
    columns.sort(key=lambda name: not re.search(r"(?i)gene.*id|^gene$", name))
    table = table[(table[columns[0]] != "") & (table[transcript] != "")].drop_duplicates([transcript, columns[0]])
    if len(duplicates := table[transcript][table[transcript].duplicated()]):
        raise InputError(f"{path.name} gives more than one gene for {format_list(duplicates.unique())}.")
    return table.set_index(transcript)[columns]
