import numpy as np
import pandas as pd
import pytest

import omics_lib as ol
from omics_lib.papers.your_study.analysis import match_requested_genes
from omics_lib.study.notes import filter_notes_by_kind
from omics_lib.study.organisms import ID_PATTERNS, load_gene_table, look_up_genes

COLLECTIONS = ["Hallmark", "Reactome", "GO"]
MOUSE_GENES = {"110308": "Krt5", "22059": "Trp53", "12991": "Csn2"}


def sample_ids(organism, id_type, count):
    ids = load_gene_table(organism)[id_type].drop_duplicates()
    return ids[ids != ""].sample(count, random_state=0)


@pytest.fixture
def load_ids(load_tables, noise_tables):
    x, metadata = noise_tables

    def load(ids, chapter="your_study", organism=None, **parameters):
        values = x.iloc[np.arange(len(ids)) % len(x)].set_axis(pd.Index(ids, name="gene"))
        return load_tables(chapter, organism, expression=values, samples=metadata, **parameters)

    return load


@pytest.fixture
def mouse_ids():
    return list(dict.fromkeys([*MOUSE_GENES, *sample_ids("mouse", "entrez", 300)]))


@pytest.mark.parametrize("organism", ID_PATTERNS)
@pytest.mark.parametrize("id_type", ["ensembl", "entrez", "symbol"])
def test_look_up_genes_infers_organism(organism, id_type):
    annotation = look_up_genes(sample_ids(organism, id_type, 1000))
    has_human_symbols = id_type == "symbol" and ID_PATTERNS[organism][1] is None
    assert (annotation.organism, annotation.id_type) == ("human" if has_human_symbols else organism, id_type)


@pytest.mark.parametrize("id_type", ["ensembl", "entrez"])
def test_look_up_genes_loads_one_table(id_type):
    ids = sample_ids("rat", id_type, 1000)
    load_gene_table.cache_clear()
    look_up_genes(ids)
    assert load_gene_table.cache_info().currsize == 1


@pytest.mark.parametrize("template", ["{}", "gene{}", "LOC10{:07}", "AT1G{:05}", "{}_at"])
def test_look_up_genes_rejects_row_numbers_and_other_ids(template):
    assert look_up_genes(pd.Series([template.format(number) for number in range(1, 9000, 2)])) is None


@pytest.mark.parametrize("version", ["", ".12"])
def test_human_ensembl_ids_get_symbols_and_gene_sets(load_ids, airway, version):
    ids = pd.Index(["ENSG00000111537", *airway[0].index[:98], "ENSG99999999999"]) + version
    study = load_ids(ids)
    assert study.names(ids[[0, 1, -1]]).tolist() == ["IFNG", "TSPAN6", ids[-1]]
    assert match_requested_genes(study, ["IFNG"]) == {"IFNG": ids[0]}
    assert list(study.gene_sets) == COLLECTIONS
    assert "Of the 100 genes, 99 (99%)" in filter_notes_by_kind(study.notes, "source")[0]


def test_mouse_genes_reach_gene_sets_through_orthologs(load_ids, mouse_ids):
    study = load_ids(mouse_ids)
    assert study.names(pd.Index(list(MOUSE_GENES))).to_dict() == MOUSE_GENES
    assert study.gene_sets["Hallmark"].match(pd.Index(mouse_ids), study.annotation).names["22059"] == "TP53"
    assert "human ortholog" in filter_notes_by_kind(study.notes, "source")[1]


def test_mouse_gene_without_an_ortholog_gets_its_symbol(load_ids, mouse_ids):
    annotation = load_ids(list({*mouse_ids, "22373"})).annotation
    assert annotation.loc["22373", ["symbol", "human_symbol"]].tolist() == ["Wap", ""]


def test_user_annotation_takes_precedence(load_ids, mouse_ids, write):
    annotation = write("gene\tsymbol\n" + "".join(f"{gene}\tcustom {gene}\n" for gene in mouse_ids))
    study = load_ids(mouse_ids, annotation=annotation)
    assert study.names(pd.Index(["22059"])).item() == "custom 22059"
    assert list(study.gene_sets) == COLLECTIONS


def test_user_gene_sets_take_precedence(load_ids, mouse_ids, write):
    study = load_ids(mouse_ids, gene_sets=write("milk\tna\tCsn2\tWap\n", "custom.gmt"))
    assert list(study.gene_sets) == ["custom"]


def test_probes_get_gene_sets_through_annotation(load_ids, write):
    symbols = sample_ids("rat", "symbol", 300)
    probes = [f"{number}_at" for number in range(len(symbols))]
    annotation = write(pd.DataFrame({"probe": probes, "symbol": symbols}).to_csv(index=False))
    assert list(load_ids(probes, annotation=annotation).gene_sets) == COLLECTIONS


def test_organism_overrides_inference(load_ids, mouse_ids):
    assert "pig symbols" in " ".join(load_ids(sample_ids("pig", "symbol", 300), organism="pig").notes)
    other = load_ids(mouse_ids, organism="other")
    assert (other.annotation, other.gene_sets) == (None, {})
    with pytest.raises(ol.InputError, match="organism is 'fly'"):
        load_ids(mouse_ids, organism="fly")


def test_unknown_ids_get_advice(load_ids):
    study = load_ids([f"SPAC{number}.01" for number in range(30)])
    assert (study.annotation, study.gene_sets) == (None, {})
    assert "set annotation" in study.notes[-1]


def test_chapter_without_gene_sets_gets_symbols_only(load_ids, mouse_ids):
    study = load_ids(mouse_ids, "hybrid_fish")
    assert (study.names(pd.Index(["110308"])).item(), study.gene_sets) == ("Krt5", {})


def test_simulated_ids_are_not_annotated():
    assert ol.load_study("hybrid_fish", organism="human").annotation is None
