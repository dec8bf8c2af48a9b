"""Built-in gene symbols, human orthologs and gene sets. data/README.md gives origins and terms."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from omics_lib.gene_sets import GeneSets
from omics_lib.identifiers import IdMatcher
from omics_lib.io.gene_sets import read_gene_sets
from omics_lib.labels import is_member
from omics_lib.paths import DATA_DIRECTORY

SYMBOL_SOURCE = "NCBI Gene of September 2022 (org.Hs.eg.db 3.16)"
ORTHOLOG_SOURCE = "HGNC's HCOP (babelgene 22.9, of September 2022)"
# HomoloGene names the Entrez ids of these organisms' genes that have no human ortholog, such as the mouse's Wap.
SUPPLEMENTED_ORGANISMS, SUPPLEMENT_SOURCE = ("mouse", "rat"), "NCBI's HomoloGene (build 68, with symbols of March 2019)"
COLLECTION_SOURCE = "Hallmark and Reactome from MSigDB 7.5.1, and the Gene Ontology (GO) of 2022-07-01"

_RODENT_SYMBOL = r"[A-Z][a-z]{1,6}\d*[a-z]?\d*"
# Patterns for each organism's Ensembl ids and symbols, which decide whose table is read. Other mammals and the chicken
# use the human symbols, so their symbols alone are read as human.
ID_PATTERNS = {
    "human": (r"ENSG\d{11}", r"[A-Z]{2,7}\d{0,3}[A-Z]?\d?"),
    "mouse": (r"ENSMUSG\d", _RODENT_SYMBOL),
    "rat": (r"ENSRNOG\d", _RODENT_SYMBOL),
    "macaque": (r"ENSMMUG\d", None),
    "pig": (r"ENSSSCG\d", None),
    "cow": (r"ENSBTAG\d", None),
    "dog": (r"ENSCAFG\d", None),
    "chicken": (r"ENSGALG\d", None),
    "zebrafish": (r"ENSDARG\d", r"[a-z]{3,7}\d*[a-z]{0,2}\d?"),
    "fly": (r"FBgn\d", r"C[GR]\d+"),
    "worm": (r"WBGene\d", r"[a-z]{3,4}-\d+"),
    "yeast": (r"\bY[A-P][LR]\d{3}[CW]", r"[A-Z]{3}\d+"),
}
_ID_TYPES = ["symbol", "entrez", "ensembl"]
_MIN_PATTERN_PROPORTION, _SAMPLE_SIZE = 0.2, 2000
_MAX_ROW_NUMBER = 100_000  # most smaller integers are human Entrez ids, but every genome also has larger ones


@dataclass(frozen=True)
class GeneAnnotation:
    """``table`` has ``symbol``, ``entrez``, ``ensembl`` and ``human_symbol`` for each id that matched ``id_type``."""

    organism: str
    id_type: str
    table: pd.DataFrame


def look_up_genes(ids: pd.Series, organism: str | None = None) -> GeneAnnotation | None:
    """Return the annotation of ``ids``, indexed as they are, or None if they do not match.

    Without ``organism``, Entrez ids and symbols must match a majority of ``ids`` or of an organism's genes.
    """
    ids = ids[ids.notna() & (ids != "")].astype(str)
    sample = ids.iloc[:: max(1, len(ids) // _SAMPLE_SIZE)]
    candidates = [(organism, id_type) for id_type in _ID_TYPES] if organism else _guess_organisms_and_id_types(sample)
    annotations = []
    for name, id_type in candidates:
        table = load_gene_table(name).query(f"{id_type} != ''").drop_duplicates(id_type)
        match = IdMatcher(table[id_type]).match(pd.Index(ids))
        is_majority = 2 * match.matched_names.nunique() > min(ids.nunique(), len(table))
        if is_majority or (not match.has_too_few_matches and (organism or id_type == "ensembl")):
            is_matched = match.indices >= 0
            rows = table.iloc[match.indices[is_matched]].set_axis(ids.index[is_matched])
            annotations.append(GeneAnnotation(name, id_type, rows))
    return max(annotations, key=lambda annotation: len(annotation.table), default=None)


def _guess_organisms_and_id_types(ids: pd.Series) -> list[tuple[str, str]]:
    """Return the organisms and id types that ``ids`` resemble, without reading a whole table."""

    def is_common_id_pattern(pattern: str) -> bool:
        return bool(ids.str.contains(pattern).mean() >= _MIN_PATTERN_PROPORTION)

    if ensembl := [(name, "ensembl") for name, (pattern, _) in ID_PATTERNS.items() if is_common_id_pattern(pattern)]:
        return ensembl
    if is_common_id_pattern(entrez_pattern := r"(?:^|[|:])\d+$"):
        numbers = ids[ids.str.contains(entrez_pattern)].str.extract(r"(\d+)$")[0]
        if numbers.astype(float).max() <= _MAX_ROW_NUMBER:
            return []
        return [(max(ID_PATTERNS, key=lambda name: is_member(numbers, _read_first_entrez_ids(name)).sum()), "entrez")]
    return [
        (name, "symbol")
        for name, (_, pattern) in ID_PATTERNS.items()
        if pattern and is_common_id_pattern(f"^{pattern}$")
    ]


def _get_annotation_path(organism: str) -> Path:
    return DATA_DIRECTORY / "annotation" / f"{organism}.tsv.gz"


def _read_first_entrez_ids(organism: str) -> pd.Series:
    """An Entrez id belongs to one organism, so a sample of each table identifies it."""
    return pd.read_csv(_get_annotation_path(organism), sep="\t", usecols=["entrez"], dtype=str, nrows=_SAMPLE_SIZE)[
        "entrez"
    ]


@cache
def load_gene_table(organism: str) -> pd.DataFrame:
    """Return an organism's genes. Of several rows for one id, the first has the preferred symbol or ortholog."""
    table = pyarrow.csv.read_csv(
        _get_annotation_path(organism),
        parse_options=pyarrow.csv.ParseOptions(delimiter="\t"),
        convert_options=pyarrow.csv.ConvertOptions(column_types={"entrez": pa.string()}),
    ).to_pandas()
    if organism == "human":
        table["human_symbol"] = table["symbol"]
        priority = 2 * (table["gene_type"] == "protein-coding") + ~table["symbol"].str.contains("^LOC|-")
    else:  # a shared symbol breaks ties in support
        priority = 2 * table["support"] + (table["symbol"].str.upper() == table["human_symbol"])
    table = table.loc[priority.sort_values(ascending=False, kind="stable").index, [*_ID_TYPES, "human_symbol"]]
    if organism not in SUPPLEMENTED_ORGANISMS:
        return table
    others = pd.read_csv(_get_annotation_path("homologene"), sep="\t", dtype=str, index_col="organism").loc[organism]
    return pd.concat([table, others.assign(ensembl="", human_symbol="")], ignore_index=True)


@cache
def human_go() -> GeneSets:
    """Return the Gene Ontology's terms for human gene symbols, as of 2022-07-01.

    Returns
    -------
    GeneSets
        Terms of 5 to 2,000 genes, each with the genes of its descendants.
    """
    return read_gene_sets(DATA_DIRECTORY / "go_human.gmt.gz")


@cache
def load_builtin_gene_sets() -> dict[str, GeneSets]:
    """Return the built-in collections, by human symbol, the least redundant first."""
    hallmark = read_gene_sets(DATA_DIRECTORY / "gene_sets" / "hallmark.gmt.gz")
    # The file's descriptions are whole sentences. The ids are the names that papers use.
    hallmark.names = hallmark.terms.to_series().str.removeprefix("HALLMARK_").str.replace("_", " ")
    reactome = read_gene_sets(DATA_DIRECTORY / "gene_sets" / "reactome.gmt.gz")
    return {"Hallmark": hallmark, "Reactome": reactome, "GO": human_go()}
