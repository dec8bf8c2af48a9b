"""Tables as people save them."""

import csv
import datetime
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import omics_lib as ol
from omics_lib.io.results import serialise_result, write_result
from omics_lib.io.text import LIMITS

CLEAN = "gene\ts1\ts2\ts3\ng1\t1.5\t20\t3\ng2\t4\t5.25\t6\ng3\t7\t8\t1900.5\n"
COMMAS = CLEAN.replace("\t", ",")
EUROPEAN = CLEAN.replace("\t", ";").replace(".", ",")


def build_workbook(rows):
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    workbook.save(content)
    return content.getvalue()


DIALECTS = {
    "commas": COMMAS,
    "semicolons": CLEAN.replace("\t", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas with tabs": CLEAN.replace(".", ","),
    "thousands": CLEAN.replace("1900", "1,900"),
    "european thousands": EUROPEAN.replace("1900", "1.900"),
    "bom and crlf": "\ufeff" + COMMAS.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": build_workbook(
        [["Liver counts"], [], ["gene", "s1", "s2", "s3"], ["g1", 1.5, 20, 3], ["g2", 4, 5.25, 6], ["g3", 7, 8, 1900.5]]
    ),
    "titles": "Liver counts\nExported by the core, May 2020, batch 2\n\n" + COMMAS,
    "padded title": "Liver counts;;;\n" + EUROPEAN,
    "comments": "# made by a pipeline\n#" + CLEAN + "# the end\n",
    "empty rows and columns": CLEAN.replace("\n", "\t\t\n\t\t\t\t\t\n\n"),
    "spaces": COMMAS.replace(",", " , "),
    "quoted": '"' + COMMAS.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "write.table": CLEAN.removeprefix("gene\t"),
    "write.table with spaces": '"s1" "s2" "s3"\n"g1" 1.5 20 3\n"g2" 4 5.25 6\n"g3" 7 8 1900.5\n',
    "row numbers": ",gene,s1,s2,s3\n0,g1,1.5,20,3\n1,g2,4,5.25,6\n2,g3,7,8,1900.5\n",
    "write.table, numbered": '"gene" "s1" "s2" "s3"\n"1" "g1" 1.5 20 3\n"2" "g2" 4 5.25 6\n"3" "g3" 7 8 1900.5\n',
    "filtered row numbers": ",symbol,s1,s2,s3\n2,g1,1.5,20,3\n5,g2,4,5.25,6\n9,g3,7,8,1900.5\n",
    "numeric ids beside": "gene,EntrezID,s1,s2,s3,padj\ng1,7157,1.5,20,3,0.1\ng2,60,4,5.25,6,1\ng3,2,7,8,1900.5,1\n",
    "aligned": "gene  s1   s2   s3\ng1   1.5   20    3\ng2     4 5.25    6\ng3     7    8 1900.5 \n",
    "ditto marks": 'gene\tnote\ts1\ts2\ts3\ng1\t"\t1.5\t20\t3\ng2\t"\t4\t5.25\t6\ng3\t5" tall\t7\t8\t1900.5\n',
    "a line break in a cell": 'gene,note,s1,s2,s3\ng1,"two\nlines",1.5,20,3\ng2,a,4,5.25,6\ng3,b,7,8,1900.5\n',
    "long": "sample,gene,value\n"
    + "".join(f"s{n},{row[0]},{row[n]}\n" for n in (1, 2, 3) for row in map(str.split, CLEAN.splitlines()[1:])),
    "ids last": "s1,s2,s3,gene\n1.5,20,3,g1\n4,5.25,6,g2\n7,8,1900.5,g3\n",
    "write.csv": COMMAS.replace("gene", '""'),
    "gct": "#1.2\n3\t3\nName\tDescription\ts1\ts2\ts3\ng1\t0\t1.5\t20\t3\ng2\t0\t4\t5.25\t6\ng3\t0\t7\t8\t1900.5\n",
    "htseq rows": CLEAN + "__no_feature\t9\t9\t9\n__ambiguous\t9\t9\t9\n",
    "total row": CLEAN + "Total\t12.5\t33.25\t1909.5\n",
    "featurecounts": "# Program:featureCounts\n"
    + CLEAN.replace("gene", "Geneid\tChr\tStart\tEnd\tStrand\tLength")
    .replace("g1", "g1\t1\t5\t9\t+\t5")
    .replace("g2", "g2\t1;1\t5;8\t6;9\t-;-\t4")
    .replace("g3", "g3\t2\t5\t9\t+\t5"),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("dialect", DIALECTS)
def test_read_matrix_parses_each_dialect(dialect, write):
    x = ol.read_matrix(write(DIALECTS[dialect]))
    assert (list(x.index), list(x.columns)) == (["g1", "g2", "g3"], ["s1", "s2", "s3"])
    assert_array_equal(x, [[1.5, 20, 3], [4, 5.25, 6], [7, 8, 1900.5]])


def test_read_matrix_drops_text_column_with_warning(write):
    with pytest.warns(UserWarning, match="what it does"):
        x = ol.read_matrix(write('id,s1,what it does,s2\ng1,1,"binds, cuts",2\ng2,3,,4\n'))
    assert list(x.columns) == ["s1", "s2"]


def test_read_matrix_parses_three_decimals_as_decimals(write):
    for content in ("id\ts1\ts2\ng1\t1.234\t5.000\n", "id;s1;s2\ng1;1,234;5\n"):
        assert ol.read_matrix(write(content)).loc["g1"].tolist() == [1.234, 5]


def test_read_matrix_keeps_ids_as_text(write):
    ids = ["NA", "nan", "007", "1e5", "7", "#x", "=A1"]
    x = ol.read_matrix(write("id,01,NA\n" + "".join(f"{gene},1,2\n" for gene in ids)))
    assert (list(x.index), list(x.columns)) == (ids, ["01", "NA"])


@pytest.mark.parametrize("marker", ["n.d.", "#DIV/0!", "NA", "", "NaN"])
def test_read_matrix_parses_missing_value_marker(marker, write):
    assert ol.read_matrix(write(CLEAN.replace("5.25", marker))).isna().stack().loc[
        lambda cell: cell
    ].index.tolist() == [("g2", "s2")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("5.25", "low"), r"line 3 \(g2\), column 's2': 'low'"),
        (CLEAN.replace("5.25", "inf"), "infinite"),
        (CLEAN.replace("g2", "g1"), "g1. Set merge_duplicates"),
        (CLEAN.replace("g2", ""), "column 'gene' is blank on line 3"),
        (CLEAN.replace("s1\ts2\ts3", "ctrl\tctrl\tctrl.1"), "columns 2, 3 are all named 'ctrl'"),
        (CLEAN.replace("g1", "1-Mar").replace("g2", "1-Mar"), "turned 2 ids into dates"),
        (CLEAN[:-12], "line 4.*ends early"),
        (CLEAN.replace("5.25", "5\t25"), "line 3: column 5 has a value but no name"),
        (CLEAN.replace("g2", '"g2'), "never closed"),
        (CLEAN.replace("g1", '"g1').replace("g2", '"g2'), "line 2: a quotation mark is never closed"),
        ("gene,sample,value\na,x,1\nb,x,2\na,y,3\nb,y,4\nb,y,5\n", "line 6: b has a second value in y"),
        ("gene\ts1\ts2\ng1\t1,234\t5\ng2\t7\t12,000\n", "decimal mark or a thousands separator"),
        ("gene\ts1\ts2\ng1\t1.234\t5\ng2\t7\t12.000\n", "decimal mark or a thousands separator"),
        ("gene;s1;s2\ng1;1.234;5\ng2;7;12.000\n", "decimal mark or a thousands separator"),
        (CLEAN.replace("5.25", "5,25"), "'5,25' is not a number"),
        (CLEAN.split("\n", 1)[1], "no header"),
        (CLEAN.replace("g1", "gène").encode("latin-1"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "truncated"),
        (b"PK\x03\x04 not a workbook", "not a readable .xlsx"),
        ("g1,abc,1,NA\ng2,def,3,4\n", "no header"),
        ("gene,a\nTotal,3\n", "no rows of values"),
        ("chr,start,a,b\n1,5,0.1,0.2\n1,9,0.3,0.4\n", "coordinates but no ids"),
        ("", "empty"),
        ("gene,s1,s2\n", "no rows"),
        ("#1.2\n9\t1\nName\tDescription\ts1\ng1\tx\t1\n", "declares 9 rows"),
    ],
)
def test_read_matrix_rejects_invalid_file(content, message, write):
    with pytest.raises(ol.InputError, match=message):
        ol.read_matrix(write(content))


def test_read_matrix_warns_of_ids_converted_to_dates(write):
    content = build_workbook(
        [["gene", "s1", "s2"], [datetime.datetime(2020, 3, 1), 1, 2], ["7-Sep", 3, 4], ["SEPT7", 5, 6]]
    )
    with pytest.warns(UserWarning, match="2 ids into dates: 2020-03-01, 7-Sep"):
        assert list(ol.read_matrix(write(content)).index[1:]) == ["7-Sep", "SEPT7"]


@pytest.mark.parametrize(("method", "expected"), [("sum", [5.5, 25.25, 9]), ("mean", [2.75, 12.625, 4.5])])
def test_read_matrix_merges_duplicates(method, expected, write):
    with pytest.warns(UserWarning, match="merged"):
        assert ol.read_matrix(write(CLEAN.replace("g2", "g1")), merge_duplicates=method).loc["g1"].tolist() == expected


def test_read_matrix_joins_htseq_files_by_id(write):
    write("g1\t5\ng2\t6\n__no_feature\t99\n", "counts/a.txt")
    with pytest.warns(UserWarning, match="__no_feature"):
        x = ol.read_matrix(write("g2\t8\ng1\t7\n__no_feature\t99\n", "counts/b.txt").parent)
    assert x.to_dict("list") == {"a": [5, 6], "b": [7, 8]}


def test_size_limits_apply_after_decompression(write, monkeypatch):
    with pytest.raises(ol.InputError, match="100,000 columns"):
        ol.read_matrix(write(("x," * 100_001 + "x\n") * 2))
    monkeypatch.setitem(LIMITS, "bytes once decompressed", 10_000)
    for content in (gzip.compress(CLEAN.encode() * 1000), build_workbook([["gene", 1]] * 500)):
        with pytest.raises(ol.InputError, match="once decompressed"):
            ol.read_matrix(write(content))


def test_read_samples_infers_column_types(write):
    metadata = ol.read_samples(write("group;Sample;age;animal;note\nQueen;01;1,5;007;\nqueen ;02;2;7;x\nQueen;NA;;8\n"))
    assert list(metadata.index) == ["01", "02", "NA"]
    assert metadata["group"].tolist() == ["Queen"] * 3
    assert metadata["animal"].tolist() == ["007", "7", "8"]
    assert_array_equal(metadata["age"], [1.5, 2, np.nan])


def test_read_samples_accepts_unnamed_id_column(write):
    assert ol.read_samples(write(",group\ns1,a\ns2,b\n")).to_dict() == {"group": {"s1": "a", "s2": "b"}}


def test_read_samples_requires_unique_ids_within_assay(write):
    assert len(ol.read_samples(write("sample,assay\na,expression\na,methylation\n"))) == 2
    with pytest.raises(ol.InputError, match="more than one row: a"):
        ol.read_samples(write("sample,assay\na,expression\na,Expression\n"))


NAMES = st.text("abcXYZ019 _-,;'\"<>*$={}é中", min_size=1, max_size=8).map(lambda text: f"x{text}".strip())


@given(
    genes=st.lists(NAMES, min_size=2, max_size=6, unique=True),
    samples=st.lists(NAMES, min_size=2, max_size=4, unique=True),
    separator=st.sampled_from("\t,;"),
    seed=st.integers(0, 99),
)
def test_read_matrix_round_trip(genes, samples, separator, seed, tmp_path_factory):
    x = pd.DataFrame(np.random.default_rng(seed).normal(0, 1000, (len(genes), len(samples))), genes, samples)
    path = tmp_path_factory.mktemp("trip") / "x.csv"
    x.to_csv(path, sep=separator, decimal="," if separator == ";" else ".", index_label="gene")
    assert ol.read_matrix(path).to_dict() == x.to_dict()


@given(labels=st.lists(NAMES, min_size=2, max_size=5), quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_read_samples_round_trip(labels, quoting, tmp_path_factory):
    metadata = pd.DataFrame({"group": [f"{' '.join(label.split())}#{n}" for n, label in enumerate(labels)]}).rename(
        index=str
    )
    path = tmp_path_factory.mktemp("trip") / "sheet.csv"
    metadata.to_csv(path, index_label="sample", quoting=quoting)
    assert ol.read_samples(path).to_dict() == metadata.to_dict()


@given(ids=st.lists(st.text("=+-@'\"a1 \tN", min_size=1, max_size=5), min_size=1, max_size=5, unique=True))
def test_write_result_escapes_formulas_reversibly(ids, tmp_path_factory):
    path = tmp_path_factory.mktemp("trip") / "result.tsv"
    write_result(pd.DataFrame({"=value": -1.5}, pd.Index(ids, name="gene")), path)
    with path.open(newline="") as stream:
        assert not any(row[0].startswith(tuple("=+-@")) for row in csv.reader(stream, delimiter="\t"))
    assert ol.read_result(path).to_dict() == {"=value": dict.fromkeys(ids, -1.5)}


@pytest.mark.parametrize("header", ["Symbol,7,9,30", "metabolite,7,8,9"])
def test_read_matrix_accepts_numeric_sample_names(header, write):
    assert list(ol.read_matrix(write(f"{header}\na,1,2,3\nb,4,5,6\n"))) == header.split(",")[1:]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_read_matrix_distinguishes_entrez_ids_from_row_numbers(write):
    assert list(ol.read_matrix(write(",symbol,s1\n60,ACTB,1\n7157,TP53,2\n")).index) == ["60", "7157"]


@pytest.mark.parametrize(
    "content",
    [
        '"group"\n"a" "x"\n"b" "x"\n"c" "y"\n',
        '"sample" "group"\n"1" "a" "x"\n"2" "b" "x"\n"3" "c" "y"\n',
        "sample,group,age\na,x,1\nb,x,2\nc,y,3\nTotal,,6\n",
        "patient,group,CR,age,sex\na,x,CR,1,f\nb,x,no,2,f\nc,y,CR,3,m\n",
        ",id,group\n1,a,x\n2,b,x\n3,c,y\n",
        "sample,fastq_1,group\na,a1.fq,x\na,a2.fq,x\nb,b1.fq,x\nc,c1.fq,y\n",
        "Run,BioProject,BioSample,Sample Name,group\na,P,S1,G1,x\nb,P,S2,G2,x\nc,P,S3,G3,y\n",
    ],
)
def test_read_samples_parses_each_dialect(content, write):
    assert ol.read_samples(write(content))["group"].to_dict() == {"a": "x", "b": "x", "c": "y"}


@pytest.mark.parametrize(
    ("content", "message"),
    [("sample,lane,group\na,1,x\na,2,y\n", "differ in group"), ("a,x\nb,x\nc,y\n", "no header")],
)
def test_read_samples_rejects_ambiguous_file(content, message, write):
    with pytest.raises(ol.InputError, match=message):
        ol.read_samples(write(content))


def test_read_samples_parses_none_as_label_and_na_as_missing(write):
    metadata = ol.read_samples(write("sample,dose,age\na,None,NA\nb,10,3\n"))
    assert (metadata["dose"].tolist(), metadata["age"].isna().tolist()) == (["None", "10"], [True, False])


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("lines", "gene,a\n" + "g,1\n" * 400),
        ("rows", "gene,a\n" + "g,1\n" * 400),
        ("cells", "gene,a,b\n" + "g,1,2\n" * 200),
        ("lines of uneven length", "gene,a,b\n" + "g,1,2\n" * 200 + "g,1\n" * 400),
    ],
)
def test_read_matrix_enforces_each_limit(limit, content, write, monkeypatch):
    monkeypatch.setitem(LIMITS, limit, 300)
    with pytest.raises(ol.InputError, match=f"more than 300 {limit}, the limit"):
        ol.read_matrix(write(gzip.compress(content.encode())))


def test_read_matrix_parses_lines_over_csv_field_limit(write):
    genes = [f"{'gene' * 20}{n}" for n in range(2000)]
    assert list(ol.read_matrix(write('"sample",' + ",".join(genes) + '\n"a"' + ",1" * 2000))) == genes


@pytest.mark.parametrize("rows", [0, 4, 12_000])
def test_serialise_result_matches_pandas(rows):
    columns = {
        "float": [1 / 3, np.nan, -np.inf, 1e-300],
        "blank": np.nan,
        "count": pd.array([1, None, -3, 10**12], "Int64"),
        "flag": [True, False, True, True],
        'a "text"': ["a\tb", 'say "x"', "two\nlines, é", None],
        "mixed": [1, True, None, "x"],
        "nothing": None,
        "kind": pd.Categorical(["u", None, "v", "u"]),
    }
    table = pd.DataFrame(columns).iloc[np.arange(rows) % 4].set_index("flag", append=True).rename_axis(["row", "flag"])
    assert serialise_result(table).decode() == table.to_csv(sep="\t", float_format="%.10g", lineterminator="\n")


def format_samples(cells):
    return "sample;x\n" + "".join(f"s{index};{cell}\n" for index, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["34 years", "1\u00a0Year", "NA"], [34, 1, -1]),
        (["0", "2,5 mg/kg", "10mg/kg"], [0, 2.5, 10]),
        (["8-week-old", "12-week-old", "9 weeks"], [8, 12, 9]),
        (["1A", "2A", "3A"], ["1A", "2A", "3A"]),
        (["6 months", "2 years"], ["6 months", "2 years"]),
        (["0h", "6h", "24h"] * 2, ["0h", "6h", "24h"] * 2),
    ],
)
def test_read_samples_parses_numbers_with_units(cells, expected, write):
    assert ol.read_samples(write(format_samples(cells)))["x"].fillna(-1).tolist() == expected


def test_read_samples_parses_units_of_numeric_columns(write):
    assert ol.read_samples(write(format_samples(["0h", "6h"] * 2)), numeric=["x"])["x"].tolist() == [0, 6, 0, 6]
    with pytest.raises(ol.InputError, match="mixes the units"):
        ol.read_samples(write(format_samples(["6 months", "2 years"])), numeric=["x"])


def test_serialise_result_matches_pandas_for_values_repeated_by_gene():
    rng = np.random.default_rng(0)
    means = pd.DataFrame(rng.normal(size=(3000, 2)) * 10.0 ** rng.integers(-8, 12, (3000, 2))).add_prefix("mean")
    tables = {name: means.sample(frac=1, random_state=rng).assign(effect=rng.normal(size=3000)) for name in "abc"}
    table = pd.concat(tables, names=["comparison", "gene"])
    assert serialise_result(table).decode() == table.to_csv(sep="\t", float_format="%.10g", lineterminator="\n")
