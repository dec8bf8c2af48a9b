"""Simulations of the paper's three designs, and loaders of its files.

The file layouts follow the author's scripts: we have not seen the files.
"""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from omics_lib.datasets.registry import list_registered_downloads
from omics_lib.datasets.simulation import (
    generate_ids,
    initialise_simulation,
    simulate_effects,
    simulate_gene_sets,
    simulate_noise,
)
from omics_lib.errors import InputError, format_list
from omics_lib.io.matrix import read_matrix_file
from omics_lib.io.regions import read_regions
from omics_lib.io.samples import read_samples
from omics_lib.paths import DATA_DIRECTORY
from omics_lib.study.methylation_files import read_bismark_layer
from omics_lib.study.study import Layer, Options, Study

_GENE_COUNT, _PLANTED_COUNT, _SHARED_COUNT = 15_000, 200, 100
_POLISTES, _DINOPONERA = {"queen": 4, "worker": 6}, {"queen": 7, "worker": 6}
_FERREIRA = {"queen": 4, "worker": 6, "foundress": 3, "callow": 3}
_CLASS_PATTERNS = {"queen": "queen|alpha", "worker": "worker|low", "foundress": "foundress", "callow": "callow"}


def _simulate_castes(title: str, sizes: dict[str, int], options: Options, *, with_methylation: bool = True) -> Study:
    rng, signal = initialise_simulation(options)
    genes, groups = generate_ids("SIM", _GENE_COUNT), _build_group_labels("rna", sizes)
    log_mean = rng.normal(3, 2, _GENE_COUNT)
    expression_indices = rng.choice(np.flatnonzero(log_mean > np.median(log_mean)), _PLANTED_COUNT, replace=False)
    log_values = log_mean[:, None] + simulate_noise(rng, _GENE_COUNT, len(groups), 0.3)
    dose = groups.map({"worker": 0.0, "queen": 1.0, "foundress": 0.7, "callow": 0.3})
    effects = simulate_effects(rng, _PLANTED_COUNT, 1, 2.5)
    log_values[expression_indices] += signal * np.outer(effects, dose - 0.5)
    layers = {"expression": Layer(pd.DataFrame(2**log_values, genes, groups.index), "linear")}
    sample_metadata, truth = groups.to_frame().assign(assay="expression"), {"expression": genes[expression_indices]}
    origin = f"{_GENE_COUNT:,} synthetic genes. {_PLANTED_COUNT} of the better-expressed half differ between castes"
    if with_methylation:
        unchanged = np.setdiff1d(np.arange(_GENE_COUNT), expression_indices)
        methylation_only = rng.choice(unchanged, _PLANTED_COUNT - _SHARED_COUNT, replace=False)
        methylation_indices = np.r_[expression_indices[:_SHARED_COUNT], methylation_only]
        castes = _build_group_labels("meth", {"control": 1, "queen": 3, "worker": 3})
        layers["methylation"] = _simulate_methylation(rng, genes, castes, planted=methylation_indices, signal=signal)
        sample_metadata = pd.concat([sample_metadata, castes.to_frame().assign(assay="methylation")])
        truth |= {"methylation": genes[methylation_indices], "both": genes[expression_indices[:_SHARED_COUNT]]}
        origin += f" in expression and {_PLANTED_COUNT} genes in methylation, {_SHARED_COUNT} of them in both"
    origin += f", at signal = {signal:g}."
    if not signal:
        origin, truth = f"{_GENE_COUNT:,} synthetic genes with nothing planted.", {}
    terms = simulate_gene_sets(rng, genes, "term", 300, {"caste": genes[expression_indices[effects > 0]]})
    return Study(title, "simulated", origin, layers, sample_metadata, gene_sets={"synthetic terms": terms}, truth=truth)


simulate_polistes = partial(_simulate_castes, "Simulated wasps, in the Polistes design", _POLISTES)
simulate_dinoponera = partial(_simulate_castes, "Simulated ants, in the Dinoponera design", _DINOPONERA)
simulate_ferreira = partial(
    _simulate_castes, "Simulated wasps, in Ferreira's four classes", _FERREIRA, with_methylation=False
)


def _build_group_labels(assay: str, sizes: dict[str, int]) -> pd.Series:
    labels = {f"{assay}_{group}{index + 1}": group for group, size in sizes.items() for index in range(size)}
    return pd.Series(labels, name="group")


def _simulate_methylation(
    rng: np.random.Generator, genes: pd.Index, groups: pd.Series, *, planted: np.ndarray, signal: float
) -> Layer:
    """Most insect genes are nearly unmethylated and a minority are methylated. The control has no methylation."""
    is_methylated = rng.random(len(genes)) < 0.1
    is_methylated[planted] = True
    log_odds = np.where(is_methylated, rng.normal(-1.5, 0.7, len(genes)), -5)[:, None]
    log_odds = log_odds + simulate_noise(rng, len(genes), len(groups), 0.15)
    log_odds[planted] += signal * np.outer(simulate_effects(rng, len(planted), 0.6, 1.5), (groups == "queen") - 0.5)
    log_odds[:, groups == "control"] = -5.5
    reads = rng.poisson(rng.lognormal(7, 0.5, (len(genes), 1)), log_odds.shape) + 1
    coverage = pd.DataFrame(reads, genes, groups.index)
    return Layer(rng.binomial(reads, expit(log_odds)) / coverage, "fraction", coverage=coverage)


def load_polistes(options: Options) -> Study:
    study = _load_species_files("paper_polistes", "Polistes canadensis", _POLISTES, options)
    expression = Layer(2 ** study.layers["expression"].values, "linear", "as the file's log2 values were raised to 2^x")
    return replace(study, layers={**study.layers, "expression": expression})


def load_dinoponera(options: Options) -> Study:
    return _load_species_files("paper_dinoponera", "Dinoponera quadriceps", _DINOPONERA, options)


def load_ferreira(options: Options) -> Study:
    path = next(list_registered_downloads("paper_ferreira")).path
    matrix = read_matrix_file(path, first_sample_index=2, merge_duplicates=options.get("merge_duplicates"))
    return Study(
        title="Polistes canadensis in four classes",
        kind="paper",
        origin="Additional file 9 of Ferreira et al. 2013, doi:10.1186/gb-2013-14-2-r20.",
        layers={"expression": Layer(matrix.values, "linear")},
        samples=_get_caste_metadata(matrix.values.columns, path, None, options),
    )


def _load_species_files(dataset: str, name: str, castes: dict[str, int], options: Options) -> Study:
    table_path, *report_paths = (download.path for download in list_registered_downloads(dataset))
    matrix = read_matrix_file(table_path, first_sample_index=6, merge_duplicates=options.get("merge_duplicates"))
    values = matrix.values.iloc[:, : sum(castes.values())]
    sample_metadata = _get_caste_metadata(values.columns, table_path, castes, options)
    if options.get("regions"):
        regions = read_regions(options["regions"], attribute=options.get("region_attribute"))
    else:
        regions = matrix.annotation.iloc[:, :4].set_axis(["chrom", "start", "end", "strand"], axis=1)
        regions[["start", "end"]] = regions[["start", "end"]].apply(pd.to_numeric, errors="coerce")
    bisulfite_metadata = read_samples(DATA_DIRECTORY / "sheets" / f"{dataset}.tsv")
    if "assay" not in sample_metadata or not (sample_metadata["assay"] == "methylation").any():
        sample_metadata = pd.concat([sample_metadata.assign(assay="expression"), bisulfite_metadata])
    notes: list[str] = []
    reports = dict(zip(bisulfite_metadata.index, report_paths, strict=True))
    methylation = read_bismark_layer(reports, regions, options, notes)
    ids = values.index.union(regions.index).to_series()
    return Study(
        title=f"{name} queens and workers",
        kind="paper",
        origin="Brain RPKM and whole-genome bisulfite reports of Patalano et al., GEO GSE59525.",
        layers={"expression": Layer(values, "linear"), "methylation": methylation},
        samples=sample_metadata,
        annotation=pd.DataFrame({"symbol": ids, "transcript": ids + "T1", "protein": ids + "P1"}),
        notes=tuple(notes),
    )


def _infer_caste(column_name: str) -> str | None:
    """Return the class that a word in ``column_name`` gives, or else a capital such as the Q of 21Q."""
    by_word = [name for name, words in _CLASS_PATTERNS.items() if re.search(rf"(?<![a-z])({words})", column_name, re.I)]
    capitals = re.findall(r"(?:^|(?<=[\d_.])|(?<=\d[A-Z]))[A-Z](?=[\d_.]|$)", column_name)
    matches = by_word or [name for name in _CLASS_PATTERNS if name[0].upper() in capitals]
    return matches[0] if len(matches) == 1 else None


def _get_caste_metadata(columns: pd.Index, path: Path, sizes: dict[str, int] | None, options: Options) -> pd.DataFrame:
    """Return the user's sample sheet, or else the classes in the names of ``columns``, which must have ``sizes``."""
    if options.get("samples"):
        return read_samples(options["samples"])
    groups = pd.Series(columns.map(_infer_caste), columns, name="group")
    counts = groups.value_counts().to_dict()
    if groups.isna().any() or (counts != sizes if sizes else len(counts) != len(_CLASS_PATTERNS)):
        raise InputError(
            f"The column names of {path.name} do not show the expected classes: {format_list(columns, 15)}. "
            "Give a sample sheet with the columns sample and group as the parameter `samples`."
        )
    return groups.to_frame()
