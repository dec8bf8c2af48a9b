"""The hybrid fish chapter's decisions, and whole runs of its notebook."""

import json
import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from support import build_parameter_flags, run_command

import omics_lib as ol
from omics_lib.papers.hybrid_fish import analysis
from omics_lib.papers.hybrid_fish.analysis import ClassReason
from omics_lib.paths import DATA_DIRECTORY


def run_chapter(directory, ranks="2,3", **parameters):
    run_command("run", "hybrid_fish", *build_parameter_flags(restarts=3, ranks=ranks, **parameters), "-o", directory)
    cells = json.loads((directory / "notebook.ipynb").read_text())["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert [output["text"] for output in outputs if output.get("name") == "stderr"] == []
    prose = " ".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    return json.loads((directory / "run.json").read_text()), prose


def write_cross(directory, x):
    x.to_csv(directory / "x.csv", index_label="gene")
    metadata = pd.DataFrame({"group": np.repeat(["oak", "elm", "F1"], 4), "plot": list("wxyz") * 3}, x.columns)
    metadata.to_csv(directory / "sheet.csv", index_label="sample")
    return {"expression": directory / "x.csv", "samples": directory / "sheet.csv", "parents": "oak,elm"}


def build_mixtures(*proportions):
    shares = pd.DataFrame(proportions, range(1, len(proportions) + 1)).add_prefix("s")
    return ol.Mixtures(shares, shares.max(axis=1))


def build_labels(labels, size):
    return pd.Series(np.repeat(list(labels), size)).add_prefix("s")


def test_run_recovers_rat_mixtures_from_user_files(tmp_path):
    directory = DATA_DIRECTORY / "rat_mixtures"
    record, prose = run_chapter(
        tmp_path, "2,3,4", expression=directory / "expression.tsv.gz", samples=directory / "samples.tsv"
    )
    expected = pd.read_csv(directory / "samples.tsv", sep="\t", index_col=0)[["liver", "brain", "lung"]]
    actual = ol.read_result(tmp_path / "results/mixtures.tsv").loc[expected.index].to_numpy()
    assert (record["headline"]["rank"], record["evidence"]) == (3, {"classes": "supported"})
    assert min((expected - actual[:, order]).abs().mean(axis=None) for order in permutations(range(3))) <= 0.07
    assert not re.search("fish|paper|BSB", prose)


def test_run_places_hybrid_and_keeps_incomplete_genes(tmp_path):
    rng, dose = np.random.default_rng(0), np.repeat([0, 1, 0.85], 4)
    x = pd.DataFrame(rng.lognormal(5, 1, (900, 2)) @ [1 - dose, dose] * rng.lognormal(0, 0.1, (900, 12)))
    x = x.add_prefix("s").add_prefix("g", axis=0)
    x.iloc[:600, 0] = np.nan
    record, _ = run_chapter(tmp_path / "out", **write_cross(tmp_path, x), replicate_column="plot")
    assert record["evidence"]["nearer one parent"] == "inconclusive"  # the sample check flags s0
    assert ol.read_result(tmp_path / "out/results/hybrid_positions.tsv").loc["F1", "q_value"] < 0.001
    assert record["headline"]["position_of_F1"] == pytest.approx(0.85, abs=0.05)
    assert len(record["warnings"]) == 2
    assert len(ol.read_result(tmp_path / "out/results/hybrid_genes.tsv")) == len(x)


def test_tabulate_classes_separates_mixed_groups():
    first = np.repeat([1, 0.98, 0, 0.6], 3)
    composition = analysis.tabulate_groups_by_class(
        build_mixtures(first, 1 - first, 0 * first), build_labels("abcm", 3)
    )
    assert composition.mixed_groups == ["m"]
    assert composition.counts.idxmax(axis=1).to_dict() == {"a": 1, "b": 1, "c": 2}
    assert composition.counts.sum().tolist() == [6, 3, 0]
    assert composition.misclassified.empty


def test_tabulate_classes_finds_misclassified_sample():
    first = np.array([1, 1, 0, 0, 0, 0])
    composition = analysis.tabulate_groups_by_class(build_mixtures(first, 1 - first), build_labels("ab", 3))
    assert composition.misclassified.tolist() == ["s2"]


@pytest.mark.parametrize(
    ("size", "best_rank", "held_out_p", "expected"),
    [
        (6, 2, None, ClassReason.MATCH_GROUPS),
        (6, 2, 0.01, ClassReason.MATCH_GROUPS),
        (6, 2, 0.02, ClassReason.NOT_REPLICATED),
        (3, 2, None, ClassReason.FEW_PERMUTATIONS),
        (1, 2, None, ClassReason.UNREPLICATED_GROUPS),
        (6, None, None, ClassReason.UNCLEAR_RANK),
    ],
)
def test_assess_classes_needs_rank_association_and_replication(size, best_rank, held_out_p, expected):
    groups, first = build_labels("ab", size), np.repeat([1, 0], size)
    held_out = held_out_p and analysis.HeldOutTest(ol.Agreement(6, 8, 4, held_out_p, pd.Index([])), 3, None, None)
    mixtures = build_mixtures(first, 1 - first)
    evidence = analysis.assess_nmf_classes(mixtures, groups, groups.to_frame(), best_rank=best_rank, held_out=held_out)
    assert evidence.reason is expected


def test_assess_classes_accepts_subgroups_but_not_crossed_batches():
    groups, subtypes = build_labels("aaab", 6), build_labels("wxyz", 6)
    metadata = pd.DataFrame({"subtype": subtypes, "batch": list("uv") * 12})

    def assess_labels(labels, columns):
        mixtures = build_mixtures(*pd.get_dummies(labels).T.to_numpy(float))
        return analysis.assess_nmf_classes(mixtures, groups, metadata[columns], best_rank=2)

    assert assess_labels(subtypes, ["subtype", "batch"]).reason is ClassReason.MATCH_SUBGROUPS
    assert assess_labels(subtypes, ["batch"]).reason is ClassReason.WEAK_ASSOCIATION
    by_batch = assess_labels(metadata["batch"], ["subtype", "batch"])
    assert (by_batch.reason, list(by_batch.variable_tests)) == (ClassReason.NO_ASSOCIATION, ["batch"])


def test_assess_positions_uses_adjusted_p_and_doubtful_samples():
    table = pd.DataFrame({"position": 0.6, "p_value": [0.04, 0.3], "q_value": [0.08, 0.3], "off_line": [0.1, 0.7]})
    positions = ol.Positions(("a", "b"), table.set_axis(["u", "v"]), pd.Series())
    evidence = analysis.assess_hybrid_positions(positions)
    assert (evidence.verdict, len(evidence.nearer_parents)) == (ol.Verdict.INCONCLUSIVE, 0)
    assert evidence.off_axis.tolist() == ["v"]
    evidence = analysis.assess_hybrid_positions(positions, level=0.1)
    assert (evidence.verdict, evidence.nearer_parents.to_dict()) == (ol.Verdict.SUPPORTED, {"u": "b"})
    assert (
        analysis.assess_hybrid_positions(positions, level=0.1, doubtful_samples=["s1"]).verdict
        is ol.Verdict.INCONCLUSIVE
    )


def test_random_groups_reach_published_score_of_one_set_only():
    null = analysis.score_agreement_in_random_groups()
    assert null.published.to_dict() == {"test_set": 6, "all_samples": 17}
    assert (null.is_significant("test_set"), null.is_significant("all_samples")) == (False, True)


def test_run_keeps_global_shift_with_spike_ins(tmp_path):
    rng = np.random.default_rng(0)
    genes = rng.lognormal(6, 1, (600, 1)) * np.repeat([1, 1, 2], 4)
    spike_ins = rng.lognormal(6, 1, (20, 1)) * np.ones(12)
    ids = [*(f"g{number}" for number in range(600)), *(f"ERCC-{number:05d}" for number in range(20))]
    x = pd.DataFrame(rng.poisson(np.vstack([genes, spike_ins]) * rng.gamma(100, 0.01, (620, 12))), ids).add_prefix("s")
    run_chapter(tmp_path / "out", **write_cross(tmp_path, x), normalise="spike_ins")
    assert ol.read_result(tmp_path / "out/results/hybrid_patterns.tsv").loc["above both", "F1"] > 550
