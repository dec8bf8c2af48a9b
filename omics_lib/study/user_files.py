"""Load a study from the user's files."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from omics_lib.errors import InputError, format_list
from omics_lib.identifiers import SampleMatcher
from omics_lib.io.matrix import read_matrix_file
from omics_lib.io.matrix_file import MatrixFile
from omics_lib.io.microarrays import read_controls
from omics_lib.io.samples import read_samples
from omics_lib.study.layers import build_expression_layer, build_methylation_layer
from omics_lib.study.methylation_files import read_methylation_directory
from omics_lib.study.study import Options, Study
from omics_lib.study.transcripts import scale_counts_by_length, sum_transcripts_to_genes


def load_user_files(options: Options) -> Study:
    labels = ["group", *(column for name, column in options.items() if name.endswith("_column") and column)]
    metadata = read_samples(options["samples"], labels=labels, numeric=options.get("covariates") or ())
    _check_sra_runs(metadata, options)
    path, notes = Path(options["expression"]), list[str]()
    matrix = _read_genes_by_samples_matrix(path, metadata, options, notes)
    if options.get("transcripts"):
        matrix = sum_transcripts_to_genes(matrix, Path(options["transcripts"]), notes)
    expression = build_expression_layer(scale_counts_by_length(matrix, notes), metadata, options, notes)
    if options.get("controls"):
        if expression.scale == "log":
            raise InputError("controls applies to raw intensities, and these values are logged. Leave it out.")
        expression = replace(expression, controls=read_controls(options["controls"]))
    layers = {"expression": expression}
    if options.get("methylation"):
        if (methylation_path := Path(options["methylation"])).is_dir() or options.get("regions"):
            layers["methylation"] = read_methylation_directory(methylation_path, metadata, options, notes)
        else:
            values = _read_genes_by_samples_matrix(methylation_path, metadata, options, notes).values
            layers["methylation"] = build_methylation_layer(values, metadata, options)
    return Study(
        title=path.name,
        kind="own",
        origin=f"Read from {path.name} and {Path(options['samples']).name}.",
        layers=layers,
        samples=metadata,
        annotation=matrix.annotation.select_dtypes(exclude="number"),
        notes=tuple(notes),
    )


def _check_sra_runs(metadata: pd.DataFrame, options: Options) -> None:
    """In an SRA run table, the runs of one experiment share a library, and must not count as replicates."""
    is_unmerged = "subject_column" in options and not options["subject_column"]
    is_sra = {"Experiment", "BioSample"} <= set(metadata)
    if is_sra and is_unmerged and len(runs := metadata.index[metadata["Experiment"].duplicated(keep=False)]):
        raise InputError(f"The runs {format_list(runs)} share libraries. Set subject_column to BioSample to sum them.")


def _read_genes_by_samples_matrix(path: Path, metadata: pd.DataFrame, options: Options, notes: list[str]) -> MatrixFile:
    """Read a matrix, and transpose it if the sample ids match its rows."""
    matrix = read_matrix_file(path, merge_duplicates=options.get("merge_duplicates"), sample_ids=metadata.index)
    notes += matrix.notes
    values, samples = matrix.values, metadata.index.unique()
    row_matches = SampleMatcher(values.index).match(samples).count if len(values) <= 5000 else 0
    is_minority = 2 * row_matches <= min(len(samples), len(values))
    if is_minority or SampleMatcher(values.columns).match(samples).count >= row_matches:
        return matrix
    notes.append(f"{path.name} has its samples in rows, and was transposed.")
    return MatrixFile(values.T.rename_axis(index="gene", columns=None), source=matrix.source, scale=matrix.scale)
