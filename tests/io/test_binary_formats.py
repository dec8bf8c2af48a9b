"""Workbooks, R objects and AnnData files."""

import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose
from openpyxl.styles import Font
from support import simulate_noise

import omics_lib as ol
from omics_lib.io import cache, r_objects
from omics_lib.io.matrix import read_matrix_file

requires_h5py = pytest.mark.skipif(sys.version_info >= (3, 15), reason="h5py has no build for Python 3.15")
FILES = Path(__file__).with_name("files")


@pytest.mark.parametrize(
    "name",
    [
        "matrix.rds",
        "data_frame.rds",
        "list.rds",
        "experiment.rds",
        "counts.xls",
        pytest.param("dense.h5ad", marks=requires_h5py),
        pytest.param("sparse.h5ad", marks=requires_h5py),
    ],
)
def test_read_matrix_parses_binary_formats(name):
    assert ol.read_matrix(FILES / name).fillna(-1).to_dict() == {"s1": {"g1": 1.5, "g2": 4}, "s2": {"g1": 20, "g2": -1}}


@pytest.mark.parametrize("name", ["list.rds", "experiment.rds", pytest.param("dense.h5ad", marks=requires_h5py)])
def test_read_samples_parses_binary_formats(name):
    worksheet = ol.read_samples(FILES / name).fillna(-1)
    assert worksheet.to_dict() == {"group": {"s1": "a", "s2": "b"}, "age": {"s1": 3, "s2": -1}}


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("two.RData", None, "holds 2 objects"),
        ("data_frame.rds", 60, "cannot be read as an R object"),
        pytest.param("dense.h5ad", 3000, "not an AnnData file", marks=requires_h5py),
        ("counts.xls", 600, "not a readable"),
    ],
)
def test_read_matrix_rejects_invalid_binary_file(name, size, message, write):
    with pytest.raises(ol.InputError, match=message):
        ol.read_matrix(write((FILES / name).read_bytes()[:size], name))


def test_read_matrix_skips_hidden_worksheets_and_empty_cells(tmp_path):
    workbook = openpyxl.Workbook()
    for worksheet, value in ((workbook.active, 1), (workbook.create_sheet(), 2)):
        worksheet.append(["gene", 101])
        worksheet.append([7157, value])
    workbook.active.sheet_state, worksheet["XFD60000"].font = "hidden", Font(bold=True)
    workbook.save(path := tmp_path / "counts.xlsx")
    assert ol.read_matrix(path).to_dict() == {"101": {"7157": 2}}
    worksheet["XFD60000"] = "stray"
    workbook.save(path)
    with pytest.raises(ol.InputError, match="Delete stray cells"):
        ol.read_matrix(path)


def test_load_cached_r_table_recovers_from_unusable_cache(tmp_path, monkeypatch):
    parsed, parse = [], r_objects._parse_r_file
    monkeypatch.setattr(r_objects, "_parse_r_file", lambda path: parsed.append(path) or parse(path))
    monkeypatch.setattr(cache, "user_cache_path", lambda name: tmp_path)

    def count_parses():
        assert r_objects.load_cached_r_table(FILES / "data_frame.rds")["s1"].tolist() == [1.5, 4]
        return len(parsed)

    assert (count_parses(), count_parses()) == (1, 1)
    [cache_path] = tmp_path.glob("converted/*/*")
    cache_path.write_bytes(cache_path.read_bytes()[:99])
    assert (count_parses(), count_parses()) == (2, 2)
    monkeypatch.setattr(cache, "user_cache_path", lambda name: cache_path)  # no directory can be made there
    assert count_parses() == 3


def test_read_matrix_parses_deseq_dataset():
    matrix = read_matrix_file(FILES / "deseq.rds")
    assert matrix.values.to_dict("list") == {"s1": [15, 4], "s2": [20, 7]}
    assert (matrix.scale, matrix.annotation["symbol"].to_dict()) == ("counts", {"g1": "A", "g2": "B"})


def test_read_matrix_takes_non_integer_counts_of_r_list_as_counts():
    assert read_matrix_file(FILES / "list.rds").scale == "counts"


def test_read_annotation_parses_r_data_frame():
    assert ol.read_annotation(FILES / "data_frame.rds")["s1"].to_dict() == {"g1": "1.5", "g2": "4"}


def test_h5ad_without_h5py_raises_input_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    for read in (ol.read_matrix, ol.read_samples):
        with pytest.raises(ol.InputError, match="requires h5py"):
            read(FILES / "dense.h5ad")


COUNTS = np.random.default_rng(0).poisson(200, (6, 20)).astype(float)
NATURAL_LOGS = np.log1p(COUNTS)
Z_SCORES = (NATURAL_LOGS - NATURAL_LOGS.mean(axis=0)) / NATURAL_LOGS.std(axis=0, ddof=1)


def write_h5ad(path, elements):
    import h5py

    with h5py.File(path, "w") as file:
        for group, size in (("obs", 6), ("var", 20), ("raw/var", 20)):
            file[f"{group}/_index"] = [f"id{index}" for index in range(size)]
            file[group].attrs.update({"_index": "_index", "column-order": []})
        file.create_group("uns/log1p")
        file.update(elements)
    return path


@requires_h5py
@pytest.mark.parametrize(
    ("elements", "expected", "scale"),
    [
        ({"X": Z_SCORES, "layers/counts": COUNTS + 0.5}, COUNTS + 0.5, "counts"),
        ({"X": NATURAL_LOGS, "raw/X": COUNTS}, COUNTS, None),
        ({"X": COUNTS}, COUNTS, None),
        ({"X": NATURAL_LOGS}, np.log2(COUNTS + 1), "log"),
        ({"X": np.log10(COUNTS + 1), "uns/log1p/base": 10}, np.log2(COUNTS + 1), "log"),
        ({"X": Z_SCORES, "raw/X": NATURAL_LOGS}, np.log2(COUNTS + 1), "log"),
    ],
)
def test_read_matrix_prefers_h5ad_counts_and_converts_logs(elements, expected, scale, tmp_path):
    matrix = read_matrix_file(write_h5ad(tmp_path / "a.h5ad", elements))
    assert_allclose(matrix.values, expected.T)
    assert matrix.scale == scale


@requires_h5py
def test_read_matrix_rejects_h5ad_z_scores(tmp_path):
    with pytest.raises(ol.InputError, match="z-scores"):
        ol.read_matrix(write_h5ad(tmp_path / "a.h5ad", {"X": Z_SCORES}))


def test_read_samples_keeps_reordered_r_levels():
    metadata = ol.read_samples(FILES / "factors.rds")
    assert {name: list(column.cat.categories) for name, column in metadata.select_dtypes("category").items()} == {
        "group": ["sick", "control"],
        "dose": ["10", "0", "5"],
    }


@requires_h5py
@pytest.mark.parametrize(
    ("levels", "ordered", "expected"),
    [(["sick", "wt"], False, "sick vs wt"), (["sick", "wt"], True, "wt vs sick"), (["z", "wt"], False, "wt vs z")],
)
def test_h5ad_level_order_sets_reference_unless_default(levels, ordered, expected, tmp_path):
    import h5py

    path = write_h5ad(tmp_path / "a.h5ad", {"obs/group/codes": [0, 1] * 3, "obs/group/categories": levels})
    with h5py.File(path, "r+") as file:
        file["obs"].attrs["column-order"], file["obs/group"].attrs["ordered"] = ["group"], ordered
    assert list(ol.comparisons(ol.read_samples(path))) == [expected]


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, "control vs sick"),
        ({"reference": "control"}, "sick vs control"),
        ({"formula": "~ dose + group", "relabel": ["s1=sick"]}, "control vs sick"),
        ({"group_column": "sorted", "covariates": ["dose"]}, "sick vs control"),
        ({"group_column": "dose", "exclude_samples": ["s9", "s10", "s11", "s12"]}, "dose 5 vs dose 0"),
    ],
)
def test_load_study_takes_reference_from_r_levels(parameters, expected, write):
    expression = write(simulate_noise(30, [12])[0].to_csv())
    study = ol.load_study("your_study", expression=expression, samples=FILES / "factors.rds", **parameters)
    layer, settings = study.layers["expression"], study.settings
    designs = ol.comparisons(layer.sheet, settings["formula"], reference=settings["reference"], groups=layer.groups)
    assert next(iter(designs)) == expected
