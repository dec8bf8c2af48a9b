"""The vervet chapter's decisions, and whole runs of its notebook."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import build_parameter_flags, run_command, simulate_noise

import omics_lib as ol
from omics_lib.papers.vervet import analysis
from omics_lib.papers.vervet.analysis import ModuleReason
from omics_lib.papers.vervet.analysis.preprocessing import filter_genes_by_tissue
from omics_lib.papers.vervet.analysis.traits import select_significant_associations

TISSUES = ["fat", "gut", "skin"]
PIGS = [f"pig{number}" for number in range(12)]


@pytest.fixture
def pig_study(tmp_path):
    """Return the parameters and the outlying pig. Thirty genes rise with weight, and thirty are high in that pig."""
    rng = np.random.default_rng(0)
    x = simulate_noise(1500, [36])[0] + np.tile(rng.normal(0, 0.3, (1500, 12)), 3)
    weights = rng.permutation(12) * 5.0 + 60
    outlier_index = np.argsort(weights)[5]
    x.iloc[:30] += np.tile(weights - weights.mean(), 3) / 8
    x.iloc[30:60] += np.tile(np.arange(12) == outlier_index, 3) * 6
    x = x.mask(rng.random(x.shape) < 0.1)
    metadata = pd.DataFrame(
        {"organ": np.repeat(TISSUES, 12), "pig": PIGS * 3, "weight": np.tile(weights, 3)}, x.columns
    )
    metadata["group"] = np.where(metadata["weight"] > 85, "heavy", "light")
    x.to_csv(tmp_path / "x.csv", index_label="gene")
    metadata.to_csv(tmp_path / "sheet.csv", index_label="sample")
    design = {"tissue_column": "organ", "subject_column": "pig", "expression_scale": "log"}
    return {"expression": tmp_path / "x.csv", "samples": tmp_path / "sheet.csv", **design}, PIGS[outlier_index]


def test_run_finds_modules_and_influential_subject(pig_study, tmp_path):
    parameters, outlier = pig_study
    run_command("run", "vervet", *build_parameter_flags(**parameters, null_runs=2), "-o", tmp_path / "out")
    record = json.loads((tmp_path / "out/run.json").read_text())
    headline = record["headline"]
    assert sorted(record["evidence"].values()) == ["inconclusive", "supported"]
    evidence = ol.read_result(tmp_path / "out/results/module_evidence.tsv").set_index("verdict")
    assert evidence.loc["inconclusive", "rests_on"] == outlier
    assert evidence.loc["supported", "recovered"] > 0.9
    assert (headline["modules_in_all_tissues"], headline["trait_links"]) == (2, 1)
    assert headline["genes"] > 1000  # fewer than 50 are complete
    eigengenes = ol.read_result(tmp_path / "out/results/eigengenes.tsv")
    assert eigengenes.corrwith(ol.read_samples(parameters["samples"])["weight"]).abs().max() > 0.9
    body = (tmp_path / "out/report.html").read_text().partition("<body")[2]
    prose = re.findall(r"<(?:p|h\d|figcaption|summary)\b.*?</(?:p|h\d|figcaption|summary)>", body, re.S)
    assert [text for text in prose if re.search("monkey|the paper", text, re.I) and len(text) < 2000] == []


def test_stored_mouse_results_support_first_screen():
    mice = analysis.load_mouse_results()
    assert (mice["null_check"]["bimodality"] > 0).all()
    assert set(mice["traits"]["trait"]) == {"age_days"}
    assert mice["traits"]["rests_on"].notna().all()


def test_filter_by_tissue_needs_values_and_expression_in_each():
    x, tissues = simulate_noise(20, [4, 4])
    x.iloc[0, 0], x.iloc[1, :2] = np.nan, np.nan
    filtered = filter_genes_by_tissue(ol.rescale(x, "log"), tissues, min_cpm=1e9)
    assert filtered.left_out.index.tolist() == ["g1"]
    with pytest.raises(ol.InputError, match="Lower min_cpm"):
        filter_genes_by_tissue(ol.rescale((2 ** x.fillna(1)).round(), "counts"), tissues, min_cpm=1e6)


def test_prepare_tissues_imputes_mean_within_tissue(pig_study):
    data = analysis.prepare_tissue_matrices(ol.load_study("vervet", **pig_study[0]))
    observed = data.filtered.log.iloc[:, :12]
    assert observed.isna().any(axis=None)
    assert data.matrices["fat"].mean(axis=1, skipna=False).to_numpy() == pytest.approx(observed.mean(axis=1).to_numpy())


def test_follow_up_selects_top_or_named_terms():
    study = ol.load_study("vervet")
    tissues, diseases = analysis.prepare_tissue_matrices(study).matrices, study.gene_sets["diseases"]
    genes, background = study.truth["shared A"], tissues["LV"].index
    terms = analysis.enrich_modules({"m": genes}, study, background).loc["m"]

    def follow_terms(names):
        return analysis.annotate_module_subset(
            replace(study, settings=study.settings | {"follow_up": names}), tissues, genes, terms
        )

    pool = pd.Index({gene for letter in "abc" for gene in diseases[f"planted disease A-{letter}"]})
    result = follow_terms(None)
    assert set(result.genes) == set(genes.intersection(pool))
    expected = ol.enrich(
        result.genes, study.gene_sets["pathways"], background=pool.intersection(background), min_size=1
    )
    actual = result.terms.loc["pathways", "q_within_terms"]
    assert actual.to_numpy() == pytest.approx(expected.loc[actual.index, "q_value"].to_numpy())
    assert set(follow_terms(["planted disease A-a"]).genes) == set(genes.intersection(diseases["planted disease A-a"]))
    with pytest.raises(ol.InputError, match="planted disease A-a"):
        follow_terms(["planted disease Aa"])


def test_assess_modules_needs_stability_and_a_passed_null_check():
    stability = pd.DataFrame({"u": [1, 0.2, 0.9], "v": [1, 0.8, 1], "w": [0.3, 0.2, 0.4]}, list("abc"))
    null_counts = pd.DataFrame({"sign_flip": [0] * 9 + [1], "bimodality": 5})

    def assess_reasons(corrected=None, counts=null_counts, gate="sign_flip"):
        return analysis.assess_modules(stability, counts, corrected, gate=gate)["reason"].tolist()

    assert analysis.assess_modules(stability, null_counts, None, gate="sign_flip").loc["u", "rests_on"] == "b"
    assert assess_reasons() == [ModuleReason.INFLUENTIAL_SUBJECT, ModuleReason.STABLE, ModuleReason.STABLE]
    corrected = ol.SensitivityAnalysis({"exclude_samples": ["s1"]}, after={"u": 0, "v": 1 / 3, "w": 2 / 3})
    assert assess_reasons(corrected)[1:] == [ModuleReason.ATYPICAL_SAMPLES, ModuleReason.STABLE]
    assert assess_reasons(counts=null_counts + 1)[1] == ModuleReason.FAILED_NULL_CHECK
    assert set(assess_reasons(gate="bimodality")) == {ModuleReason.BIMODALITY_ONLY}


def test_select_associations_counts_derived_trait_once():
    index = pd.MultiIndex.from_product([["V1+", "V2+"], ["age", "stage"]], names=["module", "trait"])
    table = pd.DataFrame({"q_value": 0.01, "same_as": [None, "age"] * 2}, index)
    assert select_significant_associations(table, 0.05)["trait"].tolist() == ["age", "age"]


def test_load_study_rejects_covariate_that_varies_within_subject(pig_study):
    parameters, _ = pig_study
    metadata = ol.read_samples(parameters["samples"])
    metadata.loc["s1", "weight"] += 1
    metadata.to_csv(parameters["samples"], index_label="sample")
    with pytest.raises(ol.InputError, match=r"'weight'.* pig0\."):
        ol.load_study("vervet", **parameters, covariates=["weight"])


def test_prepare_tissues_scales_by_spike_ins(pig_study):
    parameters, _ = pig_study
    x = pd.read_csv(parameters["expression"], index_col=0)
    offsets = pd.Series(np.arange(36) % 2, x.columns)
    spike_ins = pd.DataFrame(dict.fromkeys([f"ERCC-{number:05d}" for number in range(10)], 8 + offsets)).T
    pd.concat([x, spike_ins]).to_csv(parameters["expression"], index_label="gene")
    log = analysis.prepare_tissue_matrices(ol.load_study("vervet", **parameters, normalise="spike_ins")).normalised.log
    assert (x - log).mean().to_numpy() == pytest.approx(offsets - 0.5)
