"""The analysis of the vinclozolin chapter."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import build_parameter_flags, run_command, simulate_noise

import omics_lib as ol
from omics_lib.papers.vinclozolin import analysis
from omics_lib.papers.vinclozolin.analysis import OverlapOutcome


def test_t_test_on_ratios_is_anticonservative_unlike_test_on_arrays():
    study = ol.load_study("vinclozolin", signal=0)
    rates = analysis.estimate_ratio_false_positive_rate(study.layers["expression"], study.rescale(), ("E13", "E16"))
    assert rates["ratios"] == pytest.approx(0.23, abs=0.03)
    assert rates["arrays"] == pytest.approx(0.05, abs=0.01)


def test_check_published_overlap_finds_max_length_for_published_p():
    published = analysis.check_published_overlap()
    lengths = np.array([published.max_length, published.max_length + 1])
    at_max, above_max = stats.binom.sf(47, lengths, lengths / 13_324)
    assert at_max <= 0.04 < above_max
    assert published.table.round().to_numpy().tolist() == [[48, 75], [179, 300]]


@pytest.mark.parametrize(
    ("size", "changed_in_b", "expected"),
    [
        (4, slice(150), OverlapOutcome.EXCESS),
        (3, slice(150), OverlapOutcome.POSSIBLE_EXCESS),
        (6, slice(150, 300), OverlapOutcome.DEFICIT),
        (4, slice(0), OverlapOutcome.CHANCE),
    ],
)
def test_assess_overlap_distinguishes_outcomes(size, changed_in_b, expected):
    (a, groups), (b, _) = simulate_noise(600, [size, size]), simulate_noise(600, [size, size], seed=1)
    a.iloc[:150] += 3 * (groups == "b")
    b.iloc[changed_in_b] += 3 * (groups == "b")
    evidence = analysis.assess_overlap(ol.overlap_test(a, b, groups, groups))
    assert (evidence.outcome, evidence.can_be_significant) == (expected, size > 3)


def test_random_groups_give_enriched_terms_but_no_significant_gene_sets():
    splits = analysis.run_paper_method_on_random_groups(0.15).splits
    assert (splits["enriched_terms"] > 50).all()
    assert not splits["gene_sets"].any()


def test_select_best_probes_counts_each_gene_once():
    study = ol.load_study("vinclozolin")
    layer = study.layers["expression"]
    test = analysis.run_moderated_test(layer, study.rescale(), ("E13", "E16"))
    probes = analysis.select_best_probes(study, "expression", test).discoveries()
    assert len(probes) == layer.genes[test.discoveries()].nunique() < len(test.discoveries())


def test_run_tests_interaction_within_subjects_in_both_assays(tmp_path):
    (a, groups), (b, _) = simulate_noise(400, [8, 8]), simulate_noise(400, [8, 8], seed=1)
    metadata = groups.to_frame().assign(treatment=["control", "treated"] * 8, animal=np.arange(16) // 2)
    for name, x in {"expression": a, "methylation": b}.items():
        x.iloc[:40] += 3 * ((groups == "b") & (metadata["treatment"] == "treated"))
        x.iloc[40:80] += 3 * (groups == "b")
        x.mask(np.random.default_rng(0).random(x.shape) < 0.02).to_csv(tmp_path / f"{name}.csv", index_label="gene")
    metadata.to_csv(tmp_path / "samples.csv", index_label="sample")
    files = {name: tmp_path / f"{name}.csv" for name in ("expression", "methylation", "samples")}
    design = {"treatment_column": "treatment", "subject_column": "animal", "normalise": "none"}
    scales = {"expression_scale": "log", "methylation_scale": "log"}
    run_command("run", "vinclozolin", *build_parameter_flags(**files, **design, **scales), "-o", tmp_path / "out")
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert record["evidence"] == {"overlap": ol.Verdict.SUPPORTED}
    shared_genes = ol.read_result(tmp_path / "out/results/agreeing_genes.tsv")
    assert pd.Index(shared_genes.index).isin(a.index[:40]).mean() > 0.9
    assert len(ol.read_result(tmp_path / "out/results/expression_tests.tsv")) == 400


def test_top_sets_cutoff_of_answer_and_of_every_list(tmp_path):
    flags = build_parameter_flags(top=450, permutations=40, title="Without the teaching cells")
    run_command("run", "vinclozolin", *flags, "-o", tmp_path / "out")
    record = json.loads((tmp_path / "out/run.json").read_text())
    scans = ol.read_result(tmp_path / "out/results/overlap_scan.tsv").query("size == 450")["overlap"]
    by_limma, by_pca = (ol.read_result(tmp_path / f"out/results/{name}_genes.tsv") for name in ("agreeing", "shared"))
    assert (len(by_limma), len(by_pca)) == (scans["limma"], scans["PCA"])
    assert record["headline"]["cut_off"] == 450
    assert {"450", str(len(by_limma))} <= set(record["answer"][1].split())
