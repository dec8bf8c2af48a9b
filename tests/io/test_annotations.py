"""Gene sets, ontologies, interactions and GEO's descriptions."""

import pytest

import omics_lib as ol

OBO = """format-version: 1.2

[Term]
id: GO:0000001
name: root

[Term]
id: GO:0000002
is_a: GO:0000001 ! root

[Term]
id: GO:0000003
relationship: part_of GO:0000001 ! root
relationship: regulates GO:0000006

[Term]
id: GO:0000004
alt_id: GO:0000040
is_a: GO:0000002
is_a: GO:0000003

[Term]
id: GO:0000005
is_obsolete: true
replaced_by: GO:0000002

[Term]
id: GO:0000006
"""
SERIES = """!Series_title\t"x"
!Sample_geo_accession\t"GSM1"\t"GSM2"
!Sample_characteristics_ch1\t"sex: male"\t"time: 10:30"
!Sample_characteristics_ch1\t"time: 9:15"\t""
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"
"p1"\t1.5\tnull
!series_matrix_table_end
"""


def test_read_gene_sets_propagates_gaf_over_ontology(write):
    lines = [("a", "", "GO:0000040"), ("b", "enables", "GO:0000005"), ("c", "NOT|enables", "GO:0000004")]
    gaf = "!gaf-version: 2.2\n" + "".join(
        f"DB\tid\t{gene}\t{qualifier}\t{term}\tref\n" for gene, qualifier, term in lines
    )
    sets = ol.read_gene_sets(write(gaf), ontology=write(OBO, "go.obo"))
    assert {term[-1]: "".join(sorted(genes)) for term, genes in sets.items()} == {
        "1": "ab",
        "2": "ab",
        "3": "a",
        "4": "a",
    }
    assert sets.names["GO:0000001"] == "root"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.gmt", "GO:0000001\tfirst\tNA\tb\tb\t\t\r\nGO:0000002\t\tb\n"),
        ("a.csv", "term,gene\nGO:0000001,NA\nGO:0000001,b\nGO:0000002,b\n"),
        ("a.tsv", "NA\tGO:0000001\nb\tGO:0000001;GO:0000002\n"),
    ],
)
def test_read_gene_sets_parses_gmt_and_tables(name, content, write):
    assert dict(ol.read_gene_sets(write(content, name))) == {"GO:0000001": {"NA", "b"}, "GO:0000002": {"b"}}


@pytest.mark.parametrize(
    "content",
    [
        "a\tb\nb\ta\nc\tc\nb\tc\n",
        "from,to\nb,a\nb,c\n",
        "protein1 protein2 combined_score\n9.a 9.b 900\n9.c 9.b 400\n9.a 9.c 399\n",
    ],
)
def test_read_edges_parses_edge_lists(content, write):
    assert ol.read_edges(write(content)).to_numpy().tolist() == [["a", "b"], ["b", "c"]]


def test_read_samples_splits_geo_characteristics_by_cell(write):
    metadata = ol.read_samples(write(SERIES))
    assert metadata["time"].tolist() == ["9:15", "10:30"]
    assert metadata["sex"].isna().tolist() == [False, True]
    assert ol.read_matrix(write(SERIES)).isna().to_numpy().tolist() == [[False, True]]


def test_read_matrix_distinguishes_empty_from_truncated_geo_table(write):
    with pytest.raises(ol.InputError, match="supplementary files"):
        ol.read_matrix(write(SERIES.replace('"p1"\t1.5\tnull\n', "")))
    with pytest.raises(ol.InputError, match="truncated"):
        ol.read_matrix(write(SERIES.removesuffix("!series_matrix_table_end\n")))


@pytest.mark.parametrize(
    "content",
    [
        "GO:0000001\ta\nGO:0000001\tb\nGO:0000002\tb\n",
        "GO:0000001\tfirst\ta\nGO:0000001\tfirst\tb\nGO:0000002\tsecond\tb\n",
        "a\tGO:0000001\nb\tGO:0000001\tGO:0000002\n",
        '"gene" "term"\n"1" "a" "GO:0000001"\n"2" "b" "GO:0000001"\n"3" "b" "GO:0000002"\n',
        "Gene stable ID,Gene name,GO term accession\na,A,GO:0000001\nb,B,GO:0000001\nb,B,GO:0000002\nc,C,\n",
        "##\n#query\tseed_ortholog\tGOs\na\tx\tGO:0000001\nb\ty\tGO:0000001,GO:0000002\nc\tz\t-\n## 3 queries\n",
        "#tax_id\tGeneID\tGO_ID\tQualifier\n9\ta\tGO:0000001\tin\n9\tb\tGO:0000001\tin\n9\tb\tGO:0000002\tin\n"
        "9\tc\tGO:0000002\tNOT in\n",
        "GO:0000001\t\ta,1.0\tb,0.5\t\nGO:0000002\t\tb,1.0\t\n",
        '"GO:0000001"\t"a stray\ta\tb\nGO:0000002\tsecond\tb\n',
    ],
)
def test_read_gene_sets_parses_database_exports(content, write):
    assert dict(ol.read_gene_sets(write(content))) == {"GO:0000001": {"a", "b"}, "GO:0000002": {"b"}}


def test_read_gene_sets_rejects_all_singleton_sets(write):
    with pytest.raises(ol.InputError, match="would hold one gene"):
        ol.read_gene_sets(write("".join(f"g{n}\tprotein{n}\n" for n in range(12))))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("a.csv", "S,T,U\na,b,c\nd,e,f\n", "needs the columns"), ("a.gmt", "S\ta\tb\nT\tb\ta\n", "its second column")],
)
def test_read_gene_sets_rejects_unknown_layout(name, content, message, write):
    with pytest.raises(ol.InputError, match=message):
        ol.read_gene_sets(write(content, name))


def test_read_gene_sets_numbers_duplicate_names(write):
    with pytest.warns(UserWarning, match="share the names S"):
        sets = ol.read_gene_sets(write("S\tx\ta\nS\tx\ta\nS\ty\tb\n", "sets.gmt"))
    assert dict(sets) == {"S": {"a"}, "S (2)": {"b"}}


def test_enrich_uses_unambiguous_gaf_synonyms(write):
    lines = [f"DB\tX{n}\tabc{n}\t\tGO:0000001\t\t\t\t\t\tG{n}|shared\n" for n in (1, 2)]
    sets = ol.read_gene_sets(write("!gaf-version: 2.2\n" + "".join(lines)))
    assert ol.enrich(["G1", "X2"], sets, background=["G1", "X2", "shared"]).iloc[0]["size"] == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.tsv",
            "stringId_A\tstringId_B\tpreferredName_A\tpreferredName_B\tscore\n9.x\t9.y\ta\tb\t0.9\n9.x\t9.z\ta\tc\t0.2\n",
        ),
        ("a.csv", "bait,prey,weight\na,b,3\n"),
        ("a.sif", "a\tpp\tb\n"),
    ],
)
def test_read_edges_parses_database_exports(name, content, write):
    assert ol.read_edges(write(content, name)).to_numpy().tolist() == [["a", "b"]]


def test_read_platform_pairs_accessions_with_symbols(write):
    table = "!platform_table_begin\nID\tGB_LIST\tGene Symbol\np\tNM_1 /// NM_2\tA /// B\n!platform_table_end\n"
    assert ol.read_platform(write(f"^PLATFORM = GPL1\n{table}")).to_numpy().tolist() == [
        ["p", "NM_1", "A"],
        ["p", "NM_2", "B"],
    ]
    for read in (ol.read_platform, ol.read_matrix):
        with pytest.raises(ol.InputError, match="GPL1, GPL2"):
            read(write(f"^PLATFORM = GPL1\n{table}^PLATFORM = GPL2\n{table}"))


def test_geo_readers_separate_channels(write):
    def write_series(first, second):
        rows = (f"!Sample_characteristics_ch{n}\t{cells}\n" for n, cells in ((1, first), (2, second)))
        return write(SERIES.replace("!series_matrix_table_begin", "".join(rows) + "!series_matrix_table_begin"))

    pooled = write_series("age: 34\tage: 51", "age: pool\tage: pool")
    assert ol.read_samples(pooled)[["age", "age_ch2"]].to_numpy().tolist() == [[34, "pool"], [51, "pool"]]
    with pytest.warns(UserWarning, match="two-channel ratios"):
        ol.read_matrix(pooled)
    with pytest.raises(ol.InputError, match="swapped dyes"):
        ol.read_matrix(write_series("age: 34\tage: pool", "age: pool\tage: 51"))


@pytest.mark.parametrize(
    "rows",
    [
        "ENSG01,CFH\nENSG02,DPM1\nENSG03,SCYL3\n",
        "ENSG01,MIR1,miRNA\nENSG02,TP53,protein_coding\nENSG03,MIR2,miRNA\n",
        "ENSG01,,,\nENSG02,TP53,7157,p53\nENSG03,CFH,3075,factor H\n",
        "dl,dorsal\nDl,Delta\nN,Notch\n",
    ],
)
def test_read_annotation_keeps_first_row_without_header(write, rows):
    names = ol.read_annotation(write(rows))
    assert names.reset_index().to_numpy().tolist() == [row.split(",") for row in rows.splitlines()]
    assert names.columns[0] == "column 2"


@pytest.mark.parametrize("header", ["gene,v2", "wormbase,public", ",V1", "A title\nid,public", "wb,WS290_symbol"])
def test_read_annotation_detects_header(write, header):
    names = ol.read_annotation(write(f"{header}\nWB01,aap-1\nWB02,aat-1\nWB03,nduo\n"))
    assert (list(names.index), list(names)) == (["WB01", "WB02", "WB03"], [header.rpartition(",")[2]])


def test_read_gene_sets_reads_all_go_branches_of_ncbi_table(write):
    rows = [
        "GeneID,Symbol,Description,GOFunctionID,GOProcessID,GOComponentID,GOFunction,GOProcess,GOComponent",
        "1,A,first,GO:0000001,GO:0000002///GO:0000003,,binding,growth///death,",
        "2,B,second,,GO:0000003,GO:0000004,,death,nucleus",
    ]
    sets = ol.read_gene_sets(write("\n".join(rows).replace(",", "\t")))
    members = {sets.names[term]: genes for term, genes in sets.items()}
    assert members == {"binding": {"1"}, "growth": {"1"}, "death": {"1", "2"}, "nucleus": {"2"}}


GDS = """^DATABASE = Geo
^DATASET = GDS1
!dataset_value_type = {value_type}
^SUBSET = GDS1_1
!subset_description = control
!subset_sample_id = GSM1,GSM3
!subset_type = agent
^SUBSET = GDS1_2
!subset_description = drug
!subset_sample_id = GSM2
!subset_type = agent
^DATASET = GDS1
#ID_REF = Platform reference identifier
!dataset_table_begin
ID_REF\tIDENTIFIER\tGSM1\tGSM2\tGSM3\tGene title\tGI
p1\tA\t1.000\t2.000\tnull\t"5' end\t77
!dataset_table_end
"""


@pytest.mark.parametrize(("value_type", "factor"), [("count", 1), ("log2 ratio", 1), ("log10 ratio", 3.321928)])
def test_geo_readers_parse_dataset_file(value_type, factor, write):
    path = write(GDS.format(value_type=value_type))
    with pytest.warns(UserWarning):
        values = ol.read_matrix(path).fillna(0)
    assert values.loc["p1"].to_dict() == pytest.approx({"GSM1": factor, "GSM2": 2 * factor, "GSM3": 0})
    assert ol.read_samples(path)["agent"].to_dict() == {"GSM1": "control", "GSM2": "drug", "GSM3": "control"}


def test_read_gene_sets_ignores_spacing_within_terms(write):
    assert dict(ol.read_gene_sets(write("gene,term\na,cell\u00a0cycle\nb,cell cycle\n"))) == {"cell cycle": {"a", "b"}}


def test_read_peaks_rejects_table_without_ids(write):
    with pytest.raises(ol.InputError, match="no peak with both"):
        ol.read_peaks(write("PEAK_ID,PEAK_SCORE,accession\n1,2.5,\n2,3.5,\n"))
