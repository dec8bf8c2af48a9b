"""Load the real data sets of ``public.toml``, from the embedded files or from those that ``fetch`` gets."""

import tarfile
from dataclasses import replace
from pathlib import Path

import pandas as pd

from omics_lib.datasets.registry import PUBLIC_DATASETS
from omics_lib.gene_sets import GeneSets
from omics_lib.io.annotation import read_annotation
from omics_lib.io.cache import load_cached_table
from omics_lib.io.matrix import read_matrix_file
from omics_lib.io.r_objects import load_cached_r_table
from omics_lib.io.samples import read_samples
from omics_lib.io.table import read_table
from omics_lib.labels import is_member
from omics_lib.paths import DATA_DIRECTORY, get_download_directory
from omics_lib.study.layers import build_fraction_layer
from omics_lib.study.organisms import human_go
from omics_lib.study.study import Layer, Study

_HUMAN_TAXON_ID, _MOUSE_TAXON_ID = 9606, 10090
_HTSEQ_SUMMARY_ROWS = ["no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"]


def load_public_study(name: str) -> Study:
    entry, (values, samples) = PUBLIC_DATASETS[name], read_public_tables(name)
    layers = {"expression": Layer(values, entry.get("scale", "counts"))}
    if region := entry.get("methylated_region"):
        layers["methylation"] = _read_methylkit_layer(get_download_directory() / name, region, samples)
    origin = entry["origin"].format(gene_count=len(values))
    study = Study(entry["title"], entry["kind"], origin, layers, samples.drop(columns=["run", "file"], errors="ignore"))
    if name == "golub":
        return replace(study, annotation=read_annotation(DATA_DIRECTORY / name / "genes.tsv.gz"))
    if name == "mouse_ageing":
        return replace(study, annotation=_read_mouse_annotation(), gene_sets=_read_human_gene_sets())
    return study


def read_public_tables(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a data set's expression matrix and its sample metadata."""
    if PUBLIC_DATASETS[name]["kind"] == "embedded":
        matrix_path = DATA_DIRECTORY / name / PUBLIC_DATASETS[name]["matrix"]
        return read_matrix_file(matrix_path).values, read_samples(matrix_path.with_name("samples.tsv"))
    samples = _build_yeast_metadata() if name == "yeast" else read_samples(DATA_DIRECTORY / "sheets" / f"{name}.tsv")
    return _read_companion_counts(get_download_directory() / name, samples), samples


def _read_companion_counts(directory: Path, samples: pd.DataFrame) -> pd.DataFrame:
    match directory.name:
        case "polistes" | "polistes_dominula":
            species = "canadensis" if directory.name == "polistes" else "dominula"
            return read_matrix_file(directory.with_name("polistes") / f"{species}_normalized_counts.txt").values
        case "swordtail":
            transcripts = _read_per_sample_files(directory, samples.index.to_series() + "_abundance.tsv")
            return transcripts.groupby(transcripts.index.str.replace(r"\.t\d+$", "", regex=True)).sum().round()
        case "yeast":
            archives = [directory / f"{strain}_countdata.tar.gz" for strain in ("WT", "Snf2")]
            counts = load_cached_table("yeast", archives, lambda: pd.concat(map(_read_htseq_archive, archives), axis=1))
            counts = counts.drop(index=_HTSEQ_SUMMARY_ROWS)[samples.index]
            return counts[counts.any(axis=1)]
        case "mouse_ageing":
            counts = _read_per_sample_files(directory, samples["file"] + "_count.txt")
            coding = load_cached_r_table(directory / "genetype.rds").query("gene_biotype == 'protein_coding'")
            return counts[is_member(counts.index, coding["ensembl_gene_id"])]
    return _rename_runs_to_samples(read_matrix_file(directory / "feature_counts_out.tsv").values, samples)


def _build_yeast_metadata() -> pd.DataFrame:
    """Return each culture's strain, and whether Schurch et al. rejected it."""
    strains = {"WT": ("wild type", (21, 22, 25, 28, 34, 36)), "Snf2": ("snf2 deleted", (6, 13, 25, 35))}
    rows = [
        (f"{strain}_rep{number:02}", group, "rejected" if number in rejected else "kept")
        for strain, (group, rejected) in strains.items()
        for number in range(1, 49)
    ]
    return pd.DataFrame(rows, columns=["sample", "group", "authors_verdict"]).set_index("sample").astype(object)


def _read_htseq_archive(path: Path) -> pd.DataFrame:
    """Read a tar archive of HTSeq files, each named ``SAMPLE_MID...``, as a matrix of genes by samples."""
    columns = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if file := archive.extractfile(member):
                table = pd.read_csv(file, sep="\t", names=["gene", "count"], index_col="gene")
                columns[member.name.partition("_MID")[0]] = table["count"]
    return pd.DataFrame(columns, dtype=float)


def _read_per_sample_files(directory: Path, file_names: pd.Series) -> pd.DataFrame:
    """Return the first column of each file, under the sample that indexes its name."""
    paths = {sample: directory / name for sample, name in file_names.items()}

    def read_first_columns() -> pd.DataFrame:
        return pd.DataFrame({path.name: read_matrix_file(path).values.iloc[:, 0] for path in paths.values()})

    return load_cached_table(directory.name, paths.values(), read_first_columns).set_axis(list(paths), axis=1)


def _rename_runs_to_samples(table: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    sample_by_run = dict(zip(samples["run"], samples.index, strict=True))
    return table.rename(columns=lambda file_name: sample_by_run[file_name.split("_")[0]])


def _read_methylkit_layer(directory: Path, region: str, samples: pd.DataFrame) -> Layer:
    """Read methylKit's counts of each gene's ``region``. Its columns are numbered in the order of the runs."""
    counts, coordinates = load_cached_r_table(directory / f"{region}_region_counts.Rdata"), ["chr", "start", "end"]
    genes = read_table(directory / f"{region}_basicStatsBed.tsv").cells.drop_duplicates(coordinates)
    genes = genes.merge(counts[coordinates].astype(str).reset_index(), on=coordinates).drop_duplicates("name")
    counts = counts.iloc[genes["index"]].set_axis(pd.Index(genes["name"], name="gene"))
    runs = read_table(directory / "bisulfite_treat_table.txt").cells["run"]
    methylated, coverage = (
        pd.DataFrame({run: counts[f"{prefix}{number}"].fillna(0).astype(int) for number, run in enumerate(runs, 1)})
        for prefix in ("numCs", "coverage")
    )
    return build_fraction_layer(*(_rename_runs_to_samples(reads, samples) for reads in (methylated, coverage)))


def _read_mouse_annotation() -> pd.DataFrame:
    """Read each mouse gene's symbol and that of its human ortholog."""
    ids = load_cached_r_table(get_download_directory() / "mouse_ageing" / "idconvert.rds").astype(str)
    symbols = ids.drop_duplicates("ensembl_gene_id").set_index("ensembl_gene_id")["gene_id"]
    homologs = load_cached_r_table(get_download_directory() / "gene_sets" / "homologeneData2.rda")
    mouse, human = (homologs[homologs["Taxonomy"] == species] for species in (_MOUSE_TAXON_ID, _HUMAN_TAXON_ID))
    homolog_groups = symbols.map(mouse.drop_duplicates("Gene.Symbol").set_index("Gene.Symbol")["HID"])
    human_symbols = homolog_groups.map(human.drop_duplicates("HID").set_index("HID")["Gene.Symbol"])
    return pd.DataFrame({"symbol": symbols, "human_symbol": human_symbols.astype(object)})


def _read_human_gene_sets() -> dict[str, GeneSets]:
    """Read GO, Reactome's pathways and ScType's cell markers."""
    directory = get_download_directory() / "gene_sets"
    pathways = load_cached_r_table(directory / "reactome_genes.rda").groupby("name", sort=False)["value"].agg(list)
    descriptions = load_cached_r_table(directory / "reactome_descriptions.rda")["value"]
    cell_types = read_table(directory / "ScTypeDB_full.xlsx").cells.fillna("")
    markers = cell_types["geneSymbolmore1"].str.upper().str.findall(r"[^,\s]+")
    return {
        "GO": human_go(),
        "pathways": GeneSets(pathways.to_dict(), dict(zip(pathways.index, descriptions, strict=True))),
        "cell types": GeneSets(markers.set_axis(cell_types["tissueType"] + ": " + cell_types["cellName"]).to_dict()),
    }
