from pathlib import Path

import pytest

from omics_book.runner.record import relativise_parameters, strip_directories


@pytest.mark.parametrize(
    ("path", "directory", "recorded"),
    [
        ("home/ann/study/x.csv", "home/ann/study/run", "../x.csv"),
        ("home/ann/study/x.csv", "home/ann/study", "x.csv"),
        ("home/ann/study/x.csv", "scratch/run", "~/study/x.csv"),
        ("lab/x.csv", "lab/runs/one", "../../x.csv"),
        ("lab/runs/../x.csv", "lab/runs/one", "../../x.csv"),
    ],
)
def test_recorded_path_is_relative_and_hides_user_name(path, directory, recorded, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home/ann")
    parameters = {
        "expression": str(tmp_path / path),
        "gene_sets": [str(tmp_path / path)],
        "title": "/a/b",
        "samples": None,
    }
    expected = parameters | {"expression": recorded, "gene_sets": [recorded]}
    assert relativise_parameters("vervet", parameters, tmp_path / directory) == expected


def test_recorded_path_is_valid_through_symlinks(tmp_path, write):
    write("", "disk/data/x.csv")
    (tmp_path / "study").mkdir()
    (tmp_path / "study/data").symlink_to(tmp_path / "disk/data")
    (tmp_path / "study/runs").symlink_to(tmp_path / "disk")
    parameters = {"expression": str(tmp_path / "study/data/x.csv")}
    assert relativise_parameters("vervet", parameters, tmp_path / "study/run") == {"expression": "../data/x.csv"}
    assert relativise_parameters("vervet", parameters, tmp_path / "study/runs/one") == {"expression": "../data/x.csv"}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Cannot read /home/ann/my study/x.csv: denied.", "Cannot read x.csv: denied."),
        (r"C:\Users\Ann B\lib\a.py:3: Warning", "a.py:3: Warning"),
        ("a / b / c, wt/ko/het and https://doi.org/10/x", "a / b / c, wt/ko/het and https://doi.org/10/x"),
    ],
)
def test_strip_directories_keeps_other_text(message, expected):
    assert strip_directories(message) == expected
