"""Sweep scheduling and summaries, with stubbed runs. test_commands.py sweeps real notebooks."""

import json
import re
import shutil

import pytest

import omics_lib as ol
from omics_book.runner.grid import build_parameter_grid
from omics_book.runner.sweep import run_sweep
from omics_lib.errors import RunError


@pytest.fixture
def sweep_seeds(monkeypatch, tmp_path):
    """Return a function that sweeps seeds and returns those it ran. A run has `seed` genes, and fails above 99."""
    executed_seeds = []

    def execute_stub(parameters, plan):
        executed_seeds.append(seed := parameters["seed"])
        if seed > 99 or parameters["signal"] == 0:
            raise ol.InputError(f"Cannot read {tmp_path}/<b>.csv.")
        genes = "list\tgene\n" + "".join(f"top\tg{number}\n" for number in range(seed))
        files = {"report.html": "", "results/gene_lists.tsv": genes}
        record = plan | {"data_kind": "simulated", "headline": {"genes": seed}, "files": list(files)}
        if seed == 9:
            record |= {"answer": ["First.", "Second."], "warnings": ["<s1> swapped"], "evidence": {"b vs a": "empty"}}
        return {name: text.encode() for name, text in (files | {"run.json": json.dumps(record)}).items()}

    def run_seeds(seeds, directory=tmp_path / "grid", **fixed):
        executed_seeds.clear()
        run_sweep(
            "vervet",
            build_parameter_grid("vervet", fixed, [f"seed={seeds}"], directory),
            directory,
            jobs=1,
            scheduler=None,
        )
        return list(executed_seeds)

    monkeypatch.setattr("omics_book.runner.sweep._execute_in_temporary_directory", execute_stub)
    return run_seeds


def test_page_lists_runs_and_gene_overlaps(sweep_seeds, tmp_path):
    sweep_seeds("2,9,10,100")
    page = (tmp_path / "grid/index.html").read_text(encoding="utf-8")
    assert re.findall(r"<li>(?:<a .*?>)?seed=(\d+)", page) == ["2", "9", "10", "100"]
    assert re.findall(r"every run's list: (\d+)\D+(\d+)", page) == [("2", "10")]
    assert "<td>seed=10</td><td>10</td><td>1</td>" in page
    assert "Cannot read &lt;b&gt;.csv." in page
    assert ol.read_result(tmp_path / "grid/summary.tsv")["status"].tolist() == ["done"] * 3 + ["failed"]


def test_page_shows_answer_warnings_and_evidence_of_each_run(sweep_seeds, tmp_path):
    sweep_seeds("2,9")
    plain, flagged = re.findall(r"<li>.*?</li>", (tmp_path / "grid/index.html").read_text(encoding="utf-8"), re.S)
    for text in ("First.", "Second.", "&lt;s1&gt; swapped", "b vs a", "empty"):
        assert (text in plain, text in flagged) == (False, True)


def test_failure_of_every_run_changes_nothing(sweep_seeds, tmp_path, read_tree):
    sweep_seeds("1,2")
    expected_tree = read_tree(tmp_path / "grid")
    with pytest.raises(RunError, match="Cannot read"):
        sweep_seeds("1,2", signal=0)
    assert read_tree(tmp_path / "grid") == expected_tree


@pytest.mark.parametrize("deleted", ["results", "report.html", "run.json"])
def test_run_with_missing_file_is_repeated(deleted, sweep_seeds, tmp_path, read_tree):
    sweep_seeds("1,2")
    expected_tree, path = read_tree(tmp_path / "grid"), next(tmp_path.glob(f"grid/seed-2-*/{deleted}"))
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert sweep_seeds("1,2") == [2]
    assert read_tree(tmp_path / "grid") == expected_tree


@pytest.mark.parametrize("fixed", [{}, {"signal": 2}], ids=["complete run", "outdated run"])
def test_truncated_table_is_rejected_until_deleted(fixed, sweep_seeds, tmp_path):
    sweep_seeds("1,2")
    table = next(tmp_path.glob("grid/seed-2-*/results/gene_lists.tsv"))
    table.write_bytes(table.read_bytes()[:-7])
    with pytest.raises(ol.InputError, match=r"modified files: results/gene_lists\.tsv"):
        sweep_seeds("1,2", **fixed)
    table.unlink()
    assert sweep_seeds("1,2") == [2]


def test_moved_sweep_resumes(sweep_seeds, study_directory):
    def build_parameters(directory):
        return {"expression": directory / "x.csv", "samples": directory / "sheet.csv", "tissue_column": "group"}

    sweep_seeds("1,2", study_directory / "grid", **build_parameters(study_directory))
    moved = study_directory.rename(study_directory.with_name("moved"))
    assert sweep_seeds("1,2,3", moved / "grid", **build_parameters(moved)) == [3]


@pytest.mark.parametrize(
    ("axis_spec", "expected_labels"),
    [
        ("ranks=2,10;2,3;2", ["ranks=2, 10", "ranks=2, 3", "ranks=2"]),
        ("rank=10,,9,010", ["rank=10", "rank=unset", "rank=9"]),
        ("title=day 10: a, b;day 9", ["title=day 10: a, b", "title=day 9"]),
        ("relabel=s2=b,s1=a", ["relabel=s2=b", "relabel=s1=a"]),
    ],
)
def test_grid_keeps_text_and_order_of_distinct_values(axis_spec, expected_labels, tmp_path):
    assert [point.label for point in build_parameter_grid("hybrid_fish", {}, [axis_spec], tmp_path)] == expected_labels
