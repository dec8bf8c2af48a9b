"""Whole runs of each chapter on a user's files."""

import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest
from support import build_parameter_flags, run_command, simulate_noise

import omics_lib as ol

FAST_PARAMETERS = {
    "social_insects": {"null_runs": 3},
    "vinclozolin": {"permutations": 100},
    "hybrid_fish": {"restarts": 4},
    "vervet": {"null_runs": 1},
}
REAL_STUDIES = {
    "social_insects": (
        "termite",
        {"expression": "expression_counts", "methylation": "methylation_genebody"},
        {"covariates": "sex"},
    ),
    "vinclozolin": (
        "raider_ant",
        {"expression": "expression_counts", "methylation": "methylation_promoter"},
        {"subject_column": "colony"},
    ),
    "hybrid_fish": ("swordtail", {"expression": "counts"}, {"replicate_column": "replicate"}),
    "vervet": (
        "mouse_ageing",
        {"expression": "counts", "annotation": "genes"},
        {"tissue_column": "tissue", "subject_column": "animal"},
    ),
}


def run_chapter(chapter, directory, **parameters):
    run_command("run", chapter, *build_parameter_flags(**FAST_PARAMETERS[chapter] | parameters), "-o", directory)
    outputs = [
        output
        for cell in json.loads((directory / "notebook.ipynb").read_text())["cells"]
        for output in cell.get("outputs", [])
    ]
    assert [output["text"] for output in outputs if output.get("name") == "stderr"] == []
    findings = " ".join(re.findall(r'<p class="finding">(.*?)</p>', (directory / "report.html").read_text()))
    record = json.loads((directory / "run.json").read_text())
    assert not re.search(r"\b(nan|inf|None(?! of| goes))\b", findings + " ".join(record["answer"]))
    return record


def write_user_files(directory, chapter, x, sheet):
    x.to_csv(directory / "x.csv", index_label="gene")
    sheet.to_csv(directory / "sheet.csv", index_label="sample")
    files = {"expression": directory / "x.csv", "samples": directory / "sheet.csv"}
    if chapter in ("social_insects", "vinclozolin"):
        pd.DataFrame(np.random.default_rng(5).beta(5, 5, x.shape), x.index, x.columns).to_csv(
            directory / "m.csv", index_label="gene"
        )
        files["methylation"] = directory / "m.csv"
    return files | ({"tissue_column": "group"} if chapter == "vervet" else {})


@pytest.mark.parametrize("chapter", REAL_STUDIES)
def test_plain_and_european_files_load_equally(chapter, real_data, tmp_path):
    dataset, names, design = REAL_STUDIES[chapter]
    plain = {name: real_data / "tidy" / dataset / f"{stem}.tsv.gz" for name, stem in names.items()}
    plain["samples"] = real_data / "tidy" / dataset / "samples.tsv"
    european = {name: tmp_path / f"{name}.csv" for name in plain}
    for name, path in plain.items():
        text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
        text = re.sub(r"(?<=\t)(\d+)\.(\d)", r"\1,\2", text).replace("\t", ";").replace("\n", ";;\r\n")
        european[name].write_bytes(text.encode("utf-8-sig"))
    expected, actual = (ol.load_study(chapter, **files, **design) for files in (plain, european))
    pd.testing.assert_frame_equal(actual.samples, expected.samples)
    for assay, layer in expected.layers.items():
        pd.testing.assert_frame_equal(actual.layers[assay].values, layer.values)
        pd.testing.assert_series_equal(actual.names(layer.values.index), expected.names(layer.values.index))


@pytest.mark.parametrize(
    ("chapter", "phrases"),
    [
        ("social_insects", ["No gene is differentially expressed", "Claim no gene"]),
        ("vinclozolin", ["no more than chance"]),
        ("hybrid_fish", ["the rank is unclear"]),
        ("vervet", ["No module is shared"]),
    ],
)
def test_null_data_gives_no_finding(chapter, phrases, tmp_path):
    x, groups = simulate_noise(1500, [4, 5, 6])
    record = run_chapter(chapter, tmp_path / "out", **write_user_files(tmp_path, chapter, x, groups.to_frame()))
    answer = " ".join(record["answer"])
    assert all(phrase in answer for phrase in phrases), answer
    assert not re.search("queen|caste|insect|rat |fish|monkey|vinclozolin", answer)


@pytest.mark.parametrize("chapter", FAST_PARAMETERS)
def test_null_simulation_runs(chapter, tmp_path):
    assert run_chapter(chapter, tmp_path, signal=0)["data_kind"] == "simulated"
    assert not (tmp_path / "results" / "recovery.tsv").exists()


@pytest.mark.parametrize(
    ("chapter", "sizes"),
    [("social_insects", [1, 2]), ("vinclozolin", [1, 2]), ("hybrid_fish", [1, 1, 1]), ("vervet", [3, 3])],
)
def test_smallest_design_runs_and_one_sample_fewer_is_refused(chapter, sizes, tmp_path):
    x, groups = simulate_noise(10, sizes)
    files = write_user_files(tmp_path, chapter, x, groups.to_frame())
    answer = run_chapter(chapter, tmp_path / "out", **files)["answer"][0]
    assert not re.search("groups better than|largest supported|gate finds", answer)
    refused = run_command(
        "run",
        chapter,
        *build_parameter_flags(**files, exclude_samples=groups.index[-1]),
        "-o",
        tmp_path / "less",
        ok=False,
    )
    assert re.search("^Error: .*(sample|subject)", refused.stderr, re.M)


@pytest.mark.parametrize("chapter", ["social_insects", "vinclozolin"])
def test_study_with_no_complete_gene_gets_its_whole_report(chapter, tmp_path):
    layers = {}
    for seed, assay in enumerate(["expression", "methylation"]):
        x, groups = simulate_noise(1000, [20, 20], seed)
        x.iloc[:20] += 3 * (groups == "b")
        layers[assay] = x.mask(np.random.default_rng(seed).random(x.shape) < 0.3)
        assert layers[assay].dropna().empty
    files = write_user_files(tmp_path, chapter, layers["expression"], groups.to_frame())
    (1 / (1 + 2 ** (9 - layers["methylation"]))).to_csv(files["methylation"], index_label="gene")
    cut_off = {"top": 30} if chapter == "vinclozolin" else {}
    record = run_chapter(chapter, tmp_path / "out", **files, **cut_off, expression_scale="log")
    lists = ol.read_result(tmp_path / "out/results/gene_lists.tsv")
    found = lists.loc["expression PCA" if chapter == "social_insects" else "PCA", "gene"]
    assert x.index[:20].isin(found).mean() >= 0.9
    assert len(found) < 40
    assert "set to the" in record["methods"]


def test_reference_contrast_and_pairing_reach_the_results(tmp_path):
    x, groups = simulate_noise(800, [4, 4, 4])
    x += np.tile(np.random.default_rng(1).normal(0, 3, (800, 4)), 3)
    x.iloc[:30] += 3 * (groups == "a")
    files = write_user_files(
        tmp_path, "social_insects", x + 8, pd.DataFrame({"diet": groups, "donor": [1, 2, 3, 4] * 3})
    )
    design = {
        "group_column": "diet",
        "subject_column": "donor",
        "reference": "c",
        "contrast": "a",
        "expression_scale": "log",
    }
    record = run_chapter("social_insects", tmp_path / "out", **files, **design)
    planted = ol.read_result(tmp_path / "out/results/expression_genes.tsv").loc[x.index[:30]]
    assert "higher in a than in c" in record["answer"][0]
    assert (planted["effect"] > 0).all()
    assert (planted[["q_value", "f_q_value"]] < 0.05).all(axis=None)


def test_fish_workbook_is_read_from_a_path(tmp_path):
    study = ol.load_study("hybrid_fish")
    study.layers["expression"].values.iloc[:500].to_excel(tmp_path / "livers.xlsx")
    study.samples.to_csv(tmp_path / "sheet.csv")
    record = run_chapter(
        "hybrid_fish",
        tmp_path / "out",
        dataset="paper",
        expression=tmp_path / "livers.xlsx",
        samples=tmp_path / "sheet.csv",
    )
    verdicts = ol.read_result(tmp_path / "out/results/beside_paper.tsv")["verdict"]
    assert (record["data_kind"], verdicts["Genes"], verdicts["Classes (rank)"]) == ("paper", "differs", "agrees")
