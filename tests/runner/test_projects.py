"""The final projects, and their key."""

import json

import pandas as pd
from support import build_parameter_flags, run_command

from omics_book.runner.projects import SCENARIOS, write_student_projects


def test_key_agrees_with_report_and_second_run_replaces_first(tmp_path):
    output = tmp_path / "projects"
    write_student_projects(output, student_count=1, seed=0)
    write_student_projects(output, student_count=4, seed=1)
    key = pd.read_csv(output / "key.tsv", sep="\t").set_index("scenario")
    assert set(key.index) == set(SCENARIOS)
    for scenario, project in key["project"].items():
        t_cell_marker = pd.read_csv(output / project / "expression.csv", index_col=0).loc["38319_at"]
        assert (t_cell_marker.max() < 7.5) == (scenario == "no difference")
    assert key.loc["no difference", "genes"] == 0

    row = key.loc["failed sample"]
    flags = build_parameter_flags(expression="expression.csv", samples="sheet.csv")
    run_command("run", "your_study", *flags, "-o", tmp_path / "report", cwd=output / row["project"])
    record = json.loads((tmp_path / "report/run.json").read_text(encoding="utf-8"))
    gene_table = pd.read_csv(tmp_path / "report/results/genes.tsv", sep="\t")
    assert ((gene_table["q_value"] < 0.05).sum(), *record["evidence"].values()) == (row["genes"], row["evidence"])
    assert row["samples"] in record["warnings"][0]
