"""Read a methylation layer from a directory with a file for each sample."""

import re
from pathlib import Path

import pandas as pd

from omics_lib.errors import InputError, collect_warnings, format_list
from omics_lib.identifiers import SampleMatcher
from omics_lib.io.bismark import region_methylation
from omics_lib.io.directories import list_data_files, select_shallowest_files
from omics_lib.io.microarrays import read_peaks
from omics_lib.io.regions import read_regions
from omics_lib.io.text import read_first_bytes
from omics_lib.labels import normalise_label
from omics_lib.preprocessing.ratios import peak_matrix
from omics_lib.study.layers import build_fraction_layer
from omics_lib.study.study import Layer, Options

# Bismark writes several file types for a sample. All samples are read from the first type that they all have.
_COVERAGE_SUFFIXES = (r"\.bismark\.cov", r"\.cov")
_REPORT_SUFFIXES = (r"CpG_report\.txt", r"CX_report\.txt")


def read_methylation_directory(directory: Path, metadata: pd.DataFrame, options: Options, notes: list[str]) -> Layer:
    if not directory.is_dir():
        raise InputError("With regions, methylation must be a directory that holds one Bismark file for each sample.")
    if "assay" in metadata:
        metadata = metadata[metadata["assay"].map(normalise_label) == "methylation"]
    samples, files = metadata.index.difference(options.get("exclude_samples") or []), list_data_files(directory)
    if not options.get("regions"):
        if b"PEAK_SCORE" not in read_first_bytes(files[0]).upper():
            raise InputError(f"To read the directory {directory.name} as Bismark files, set regions.")
        return read_peak_layer(_match_sample_files(directory, [select_shallowest_files(files)], samples, notes))
    suffixes = (*_COVERAGE_SUFFIXES, *_REPORT_SUFFIXES) if options.get("strand", "both") == "both" else _REPORT_SUFFIXES
    files_by_type = [[path for path in files if re.search(rf"{suffix}(\.gz)?$", path.name)] for suffix in suffixes]
    candidates = [*filter(None, files_by_type), select_shallowest_files(files)]
    sample_files = _match_sample_files(directory, candidates, samples, notes)
    with collect_warnings(notes):
        regions = read_regions(options["regions"], attribute=options.get("region_attribute"))
    return read_bismark_layer(sample_files, regions, options, notes)


def read_bismark_layer(files: dict[str, Path], regions: pd.DataFrame, options: Options, notes: list[str]) -> Layer:
    strand = options.get("strand", "both")
    with collect_warnings(notes):
        sums = {sample: region_methylation(path, regions, strand=strand) for sample, path in files.items()}
    reads = pd.concat(sums, axis=1).swaplevel(axis=1)
    return build_fraction_layer(reads["methylated"], reads["methylated"] + reads["unmethylated"])


def read_peak_layer(files: dict[str, Path]) -> Layer:
    peaks = {sample: read_peaks(path) for sample, path in files.items()}
    values = peak_matrix(peaks, repeated="max", absent="drop")
    return Layer(values, "log", "as peak scores are", peaks=peaks, shares_arrays=True)


def _match_sample_files(
    directory: Path, files_by_type: list[list[Path]], samples: pd.Index, notes: list[str]
) -> dict[str, Path]:
    names = (pd.Index([path.relative_to(directory).as_posix() for path in files]) for files in files_by_type)
    match = max((SampleMatcher(file_names).match(samples) for file_names in names), key=lambda match: match.count)
    if match.count < max(len(samples), 1):
        raise InputError(
            f"Each methylation sample needs one file in {directory.name} that is named after it. These have none or "
            f"several: {format_list(samples[match.indices < 0])}. Files: {format_list(match.reference_ids, 8)}."
        )
    notes.append(f"Methylation is read from a file for each sample, such as {match.names.iloc[0]} for {samples[0]}.")
    return {sample: directory / name for sample, name in match.names.items()}
