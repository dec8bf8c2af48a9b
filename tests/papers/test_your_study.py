"""Whole runs of your_study, read as the owner of the data would read them."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from support import build_parameter_flags, run_command, simulate_noise

import omics_lib as ol


@pytest.fixture(scope="module")
def leukaemia():
    """Five B-cell and five T-cell leukaemias."""
    layer = ol.load_study("your_study", dataset="leukaemia").layers["expression"]
    sheet = layer.sheet.groupby("group").head(5)[["group"]].sort_values("group", kind="stable")
    return layer.values[sheet.index], sheet


def run_report(directory, x, sheet, *options, **parameters):
    x.to_csv(directory / "x.csv", index_label="gene")
    sheet.to_csv(directory / "sheet.csv", index_label="sample")
    files = build_parameter_flags(expression=directory / "x.csv", samples=directory / "sheet.csv", **parameters)
    run_command("run", "your_study", *files, *options, "-o", directory / "out")
    assert '"name": "stderr"' not in (directory / "out/notebook.ipynb").read_text(encoding="utf-8")
    record = json.loads((directory / "out/run.json").read_text(encoding="utf-8"))
    assert not re.search(r"\b(nan|inf|None)\b(?! of| goes)", " ".join(record["answer"] + record.get("warnings", [])))
    return record


def test_airway_report_states_dexamethasone_effect(tmp_path):
    run_command("run", "your_study", "-o", tmp_path)
    record = json.loads((tmp_path / "run.json").read_text(encoding="utf-8"))
    assert re.search(r"FKBP5 is 1\d times higher in dexamethasone than in untreated.*all 4 pairs", record["answer"][1])
    assert "warnings" not in record
    genes = ol.read_result(tmp_path / "results/genes.tsv")
    assert genes.index.name == "comparison"
    assert {"gene", "effect", "p_value", "q_value", "mean_expression", "mean_untreated"} <= set(genes)
    assert (genes["q_value"] < 0.05).sum() == record["headline"]["discoveries"]
    assert all(step in record["methods"] for step in ("TMM", "voom", "allowing for cell_line", "Benjamini"))
    assert (tmp_path / "figures/volcano.svg").is_file()


def test_swapped_pair_is_flagged_and_rerun_matches_warning(leukaemia, tmp_path):
    x, sheet = leukaemia
    pair = sheet.index[[0, -1]]
    swapped = sheet.assign(group=sheet["group"].where(~sheet.index.isin(pair), sheet["group"].to_numpy()[::-1]))
    (warning,) = (given := run_report(tmp_path, x, swapped))["warnings"]
    assert {sample for sample in sheet.index if sample in warning} == set(pair)
    before, after = (int(n.replace(",", "")) for n in re.search(r"from ([\d,]+) to ([\d,]*\d)", warning).groups())
    assert given["headline"]["discoveries"] == before < after / 10
    mended = run_report(tmp_path, x, swapped, *shlex.split(warning.partition("rerun with ")[2]))
    assert mended["headline"]["discoveries"] == after
    assert "warnings" not in mended
    assert "Relabelled" in mended["methods"]


def test_formula_reports_each_term_and_suggests_batch(tmp_path):
    x, _ = simulate_noise(2000, [16])
    sheet = pd.DataFrame(
        {"genotype": np.repeat(["wt", "ko"], 8), "diet": ["control", "fat"] * 8, "day": list("mmtt") * 4}, x.columns
    )
    x.iloc[:40] += 4 * ((sheet["genotype"] == "ko") & (sheet["diet"] == "fat"))
    x.iloc[1000:1500] += np.outer(np.resize([1, -1], 500), sheet["day"] == "t")
    record = run_report(tmp_path, x, sheet, formula="~ genotype * diet", expression_scale="log")
    genes = ol.read_result(tmp_path / "out/results/genes.tsv")
    interaction = genes.loc["ko vs wt : fat vs control"].query("q_value < 0.05")
    assert genes.index.nunique() == 7 and genes.index[0] == "fat vs control in ko"
    assert x.index[:40].isin(interaction.query("effect > 0")["gene"]).mean() >= 0.9
    assert "of the 7 comparisons" in record["answer"][0]
    assert len(ol.read_result(tmp_path / "out/results/term_tests.tsv").loc["genotype:diet"]) == 2000
    patterns = ol.read_result(tmp_path / "out/results/side_by_side.tsv")["pattern"]
    assert (patterns[x.index[:40]] == "first only").mean() >= 0.8
    assert record["evidence"]["ko vs wt : fat vs control"] == "supported"
    assert record["warnings"][0].endswith("-p covariates day")


def test_null_data_reports_no_genes(tmp_path):
    x, groups = simulate_noise(1500, [4, 4])
    sheet = groups.to_frame().assign(batch=np.repeat([1, 2], 4))
    record = run_report(tmp_path, x, sheet, expression_scale="log", genes="g1,absent")
    answer = " ".join(record["answer"])
    assert answer.startswith("No gene")
    assert "does not show that nothing changes" in answer
    assert "no analysis can tell the two apart" in record["warnings"][0]
    assert "absent was not tested: no gene is known by that id or symbol" in (tmp_path / "out/report.html").read_text(
        encoding="utf-8"
    )


def test_undeclared_pairing_is_suggested(tmp_path):
    x, groups = simulate_noise(1500, [5, 5])
    x += np.tile(np.random.default_rng(1).normal(0, 2, (1500, 5)), 2)
    x.iloc[:100, 5:] += 3
    sheet = groups.to_frame().assign(colony=list("vwxyz") * 2, coat=list("uuvvv") + list("vuvuv"))
    record = run_report(tmp_path, x, sheet, expression_scale="log")
    (warning,) = record["warnings"]
    assert warning.endswith("-p subject_column colony")
    assert int(re.search(r"from 0 to (\d+)", warning)[1]) > 80
    assert "Settle the warning" in record["answer"][-1]


def test_influential_sample_is_reported_first(tmp_path):
    x, _ = simulate_noise(1500, [10])
    sheet = pd.DataFrame({"age": [1, 2, 3, 4, 5, 6, 7, 8, 9, 30]}, x.columns)
    x.iloc[:100, -1] += np.resize([3, -3], 100)
    x.iloc[100:110] += 0.5 * sheet["age"]
    record = run_report(tmp_path, x, sheet, formula="~ age", expression_scale="log")
    assert "s10" in " ".join(record["answer"] + record.get("warnings", []))


def test_batch_that_nearly_coincides_with_groups_makes_list_inconclusive(tmp_path):
    x, groups = simulate_noise(2000, [10, 10])
    is_late = (groups == "b").to_numpy() ^ np.isin(range(20), [0, 19])
    x.iloc[:300] += np.outer(np.resize([3, -3], 300), is_late) * x.stack().std()
    sheet = groups.to_frame().assign(prep_day=np.where(is_late, "late", "early"))
    record = run_report(tmp_path, x, sheet, expression_scale="log")
    assert record["headline"]["discoveries"] > 100
    assert list(record["evidence"].values()) == ["inconclusive"]
    assert record["warnings"][0].endswith("-p covariates prep_day")
