"""A simulation of the paper's design, the loader of its files, and the preparation of any study.

The file layouts follow GEO's conventions: we have not seen the files.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from omics_lib.datasets.registry import Download, list_registered_downloads
from omics_lib.datasets.simulation import (
    generate_ids,
    initialise_simulation,
    simulate_effects,
    simulate_gene_sets,
    simulate_noise,
)
from omics_lib.errors import InputError
from omics_lib.io.geo import read_platform
from omics_lib.io.matrix import read_matrix_file
from omics_lib.io.samples import read_samples
from omics_lib.paths import DATA_DIRECTORY
from omics_lib.study.design import resolve_replicates_and_blocks
from omics_lib.study.layers import build_inferred_scale_layer
from omics_lib.study.methylation_files import read_peak_layer
from omics_lib.study.study import Layer, Options, Study

_GENE_COUNT, _PLANTED_COUNT, _SHARED_COUNT = 13_324, 300, 120
_ARRAY_PAIRS = [("treated1", "control1"), ("treated2", "control1"), ("treated2", "control2")]  # of methylation
_GEO_URL = "https://ftp.ncbi.nlm.nih.gov/geo"


def simulate_germ_cells(options: Options) -> Study:
    rng, signal = initialise_simulation(options)
    genes = generate_ids("SIM", _GENE_COUNT)
    order = rng.permutation(_GENE_COUNT)
    planted_indices = order[:_PLANTED_COUNT], order[_PLANTED_COUNT - _SHARED_COUNT : 2 * _PLANTED_COUNT - _SHARED_COUNT]
    cells = product(("E13", "E16"), ("control", "treated"), (1, 2))
    rows = [(f"{stage}_{treatment}{number}", stage, treatment) for stage, treatment, number in cells]
    arrays = pd.DataFrame(rows, columns=["sample", "group", "treatment"]).set_index("sample")
    # The treatment acts one way at E13 and the other way at E16.
    dose = (arrays["treatment"] == "treated") * ((arrays["group"] == "E16") - 0.5) * signal
    noise_scale = rng.lognormal(0, 0.2, _GENE_COUNT)  # common to both assays: overlap without a treatment effect

    def simulate_assay(prefix: str, planted: np.ndarray) -> tuple[pd.DataFrame, pd.Series, pd.Index]:
        gene_of = np.sort(np.r_[np.arange(_GENE_COUNT), rng.choice(_GENE_COUNT, 3000)])
        effects = np.zeros(_GENE_COUNT)
        effects[planted] = simulate_effects(rng, _PLANTED_COUNT, 0.7, 2)
        log_values = np.outer(effects[gene_of], dose)
        log_values += np.outer(rng.normal(0, 0.4, _GENE_COUNT)[gene_of], arrays["group"] == "E16")
        log_values += simulate_noise(rng, len(gene_of), len(arrays), 0.2) * noise_scale[gene_of, None]
        probes = generate_ids(prefix, len(gene_of))
        return pd.DataFrame(log_values, probes, arrays.index), pd.Series(genes[gene_of], probes), genes[effects > 0]

    expression, expression_genes, upregulated = simulate_assay("RNAPROBE", planted_indices[0])
    methylation, methylation_genes, _ = simulate_assay("DNAPROBE", planted_indices[1])
    expression = 2 ** expression.add(rng.normal(8, 1.5, len(expression)), axis=0)
    ratios = pd.DataFrame()
    for stage, (treated, control) in product(("E13", "E16"), _ARRAY_PAIRS):
        ratios[f"{stage}_{treated}/{control}"] = methylation[f"{stage}_{treated}"] - methylation[f"{stage}_{control}"]
    profiles = pd.DataFrame({"group": ratios.columns.str[:3], "assay": "methylation"}, ratios.columns)
    both = genes[np.intersect1d(*planted_indices)]
    truth = {"expression": genes[planted_indices[0]], "methylation": genes[planted_indices[1]], "both": both}
    effect = f"The treatment acts differently by stage on {_PLANTED_COUNT} genes in each assay, {_SHARED_COUNT} in both"
    return Study(
        title="Simulated germ cells, in the vinclozolin design",
        kind="simulated",
        origin=f"{_GENE_COUNT:,} synthetic genes, some with several probes. "
        + (f"{effect}, at signal = {signal:g}." if signal else "Nothing is planted."),
        layers={
            "expression": Layer(expression, "linear", genes=expression_genes),
            "methylation": Layer(ratios, "log", genes=methylation_genes, shares_arrays=True),
        },
        samples=pd.concat([arrays.assign(assay="expression"), profiles]),
        gene_sets={
            kind + "s": simulate_gene_sets(rng, genes, kind, 100, {"both": both.intersection(upregulated)})
            for kind in ("pathway", "disease")
        },
        edges=_simulate_interaction_edges(rng, genes, both),
        truth=truth if signal else {},
    )


def _simulate_interaction_edges(rng: np.random.Generator, genes: pd.Index, planted: pd.Index) -> pd.DataFrame:
    """Return random edges with some hubs, and extra ones among the planted genes."""
    degree_weights = rng.lognormal(0, 0.8, len(genes))
    random_edges = rng.choice(genes, (2, 50_000), p=degree_weights / degree_weights.sum())
    return pd.DataFrame(np.hstack([random_edges, rng.choice(planted, (2, 120))]).T, columns=["gene_a", "gene_b"])


def load_germ_cells(options: Options) -> Study:
    expression, _, platform, *peaks = (download.path for download in list_geo_downloads("paper_vinclozolin"))
    probes = read_platform(platform).query("accession != ''")
    genes = probes.set_index("probe")["accession"]
    named = pd.concat([probes.drop_duplicates("accession", keep=False), probes[probes["symbol"] != ""]])
    return Study(
        title="Rat germ cells of the vinclozolin lineage",
        kind="paper",
        origin="Expression arrays (GEO GSE43559) and promoter methylation peaks (GSE59510) of Skinner et al. 2013.",
        layers={
            "expression": replace(build_inferred_scale_layer(read_matrix_file(expression).values), genes=genes),
            "methylation": read_peak_layer({path.name.split("_")[0]: path for path in peaks}),
        },
        samples=read_samples(DATA_DIRECTORY / "sheets" / "paper_vinclozolin.tsv"),
        annotation=named.groupby("accession")[["symbol"]].first(),
    )


def list_geo_downloads(dataset: str) -> Iterator[Download]:
    """Yield the two series matrices, then the files that they name. Both must exist before the third is requested."""
    expression, methylation = list_registered_downloads(dataset)
    yield from (expression, methylation)
    platform = read_samples(expression.path)["platform_id"].iloc[0]
    if not re.fullmatch(r"GPL\d+", platform):
        raise InputError(f"{expression.path.name} names no GEO platform, but '{platform}'.")
    name = f"{platform}.annot.gz"
    yield Download(f"{dataset}/{name}", _build_geo_url("platforms", platform, f"annot/{name}"))
    supplements = " ".join(read_samples(methylation.path).filter(like="supplementary_file").stack().dropna())
    for sample in read_samples(DATA_DIRECTORY / "sheets" / f"{dataset}.tsv").query("assay == 'methylation'").index:
        if not (match := re.search(rf"{sample}_[\w.%+-]*ratio_peaks_mapToFeatures_All_Peaks\.txt\.gz", supplements)):
            raise InputError(f"{methylation.path.name} names no table of peaks for {sample}.")
        yield Download(f"{dataset}/{match[0]}", _build_geo_url("samples", sample, f"suppl/{match[0]}"))


def _build_geo_url(section: str, accession: str, path: str) -> str:
    return f"{_GEO_URL}/{section}/{re.sub(r'\d{1,3}$', 'nnn', accession)}/{accession}/{path}"


def prepare_study(study: Study) -> Study:
    published = pd.read_csv(Path(__file__).with_name("published_genes.tsv"), sep="\t", index_col="gene")
    return replace(resolve_replicates_and_blocks(study), published_genes=published, annotation=_annotate_probes(study))


def _annotate_probes(study: Study) -> pd.DataFrame | None:
    """Return the annotation with a row for each probe, copied from its first gene, for pages and gene sets."""
    probes = [layer.genes for layer in study.layers.values() if layer.genes is not None]
    if not probes:
        return study.annotation
    gene_of = pd.concat(probes).groupby(level=0).first()
    gene_annotation = pd.DataFrame(study.annotation)
    rows = gene_annotation.reindex(gene_of).set_axis(gene_of.index).assign(gene_id=gene_of)
    if study.annotation is None:
        return rows
    rows.iloc[:, 0] = study.names(pd.Index(gene_of)).to_numpy()
    return pd.concat([gene_annotation, rows[~rows.index.isin(gene_annotation.index)]])
