import tracemalloc
from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.mixture import GaussianMixture
from support import simulate_noise

import omics_lib as ol
from omics_lib.decomposition.modules.candidates import assess_bimodality


@cache
def simulate_tissues(**options):
    study = ol.load_study("vervet", **options)
    layer = study.layers["expression"]
    x = ol.probes_to_genes(ol.neqc(layer.values, layer.controls), layer.genes)
    return study, ol.split_tissues(x, layer.tissues, subjects=layer.subjects)


@pytest.mark.parametrize(
    ("genes", "sizes", "centre"), [(60, [4, 5, 6], True), (60, [3, 7], False), (8, [5, 12, 9], False)]
)
def test_hogsvd_matches_dense_formula(genes, sizes, centre):
    matrices = {n: simulate_noise(genes, [size], seed=n)[0] - 8 for n, size in enumerate(sizes)}
    inputs = {n: x.sub(x.mean(axis=1), axis=0) if centre else x for n, x in matrices.items()}
    products = [(x @ x.T).to_numpy() for x in inputs.values()]
    dense = np.mean([a @ np.linalg.pinv(b, rcond=1e-10) for a, b in permutations(products, 2)], axis=0)
    result = ol.hogsvd(matrices, centre=centre)
    values = np.linalg.eigvals(dense)
    actual = result.eigenvalues[result.eigenvalues.abs() > 1e-10]
    assert_allclose(actual, np.sort(values[np.abs(values) > 1e-10].real)[::-1], atol=1e-8)
    real = result.vectors.loc[matrices[0].index, ~result.is_complex]
    assert_allclose(dense @ real.to_numpy(), real * result.eigenvalues[real.columns], atol=1e-8)
    for n, x in inputs.items():
        assert_allclose((result.vectors @ (result.left[n] * result.strengths.loc[n]).T).loc[x.index], x, atol=1e-8)


def test_icegm_reproduces_c3d_example(real_data):
    directory = real_data / "c3d_example"
    ids = [f"node{number}" for number in range(1, 501)]
    matrices = {n: pd.DataFrame(np.loadtxt(directory / f"condition{n}.txt"), ids) for n in range(1, 6)}
    result = ol.icegm(matrices, centre=False)
    assert result.decomposition.eigenvalues[:5].round(4).tolist() == [0.4285, 0.2224, 0.1196, 0.1058, 0.1003]
    rates = [ol.empirical_fdr(result.decomposition.vectors[n])["q_value"] for n in range(1, 6)]
    assert [(q <= 0.05).sum() for q in rates] == [39, 51, 0, 0, 2]
    for genes, q, path in zip(result.modules.values(), rates[:2], sorted(directory.glob("v*.txt")), strict=True):
        stored = pd.read_csv(path, sep="\t", header=None, index_col=0)[1]
        assert set(genes) == set(stored.index)
        assert_allclose(q[stored.index], stored, atol=1e-3)
    assert result.table["tissues"].tolist() == ["1, 2, 3, 4, 5", "2, 3, 5"]


def test_genes_are_aligned_by_id_and_constant_ones_listed():
    a, b = simulate_noise(50, [5])[0], simulate_noise(50, [6], seed=1)[0]
    b.loc["g7"] = 3.0
    result = ol.hogsvd({"a": a, "b": b[::-1].drop("g9")}, centre=True)
    assert set(result.dropped) == {"g7", "g9"}
    clean = ol.hogsvd({"a": a.drop(result.dropped), "b": b.drop(result.dropped)}, centre=True)
    assert_allclose(result.eigenvalues, clean.eigenvalues)


@pytest.mark.parametrize("seed", range(3))
def test_icegm_separates_shared_from_tissue_specific_modules(seed):
    study, tissues = simulate_tissues(seed=seed)
    result = ol.icegm(tissues, flips=39)
    shared_modules = {name: result.modules[name] for name in result.table.query("shared_by_all").index}
    for name, genes in study.truth.items():
        best = ol.recovery(shared_modules, genes).sort_values("power").iloc[-1]
        assert (
            best["power"] > 0.85 and best["false_share"] < 0.15 if name.startswith("shared") else best["power"] < 0.05
        )


def test_only_bimodality_gate_finds_modules_in_noise():
    _, tissues = simulate_tissues(signal=0)
    assert ol.icegm(tissues, gate="bimodality", flips=19).modules
    assert not ol.icegm(tissues).modules


def test_bimodal_modules_selects_one_tail_by_local_fdr():
    shared = ol.hogsvd(simulate_tissues()[1], centre=True)
    modules, gated = ol.bimodal_modules(shared), ol.icegm(shared, gate="bimodality", flips=19)
    assert gated.table["vector"].is_unique
    assert {name: list(genes) for name, genes in modules.items()} == {n: list(g) for n, g in gated.modules.items()}
    first = shared.vectors[1]
    assert set(modules["V1+"]) == set(first.index[(ol.empirical_fdr(first)["local_fdr"] <= 0.05) & (first > 0)])


def test_modules_may_contain_every_gene():
    """The permutation null is drawn again from the genes outside the modules, and here there are none."""
    rng = np.random.default_rng(0)
    shared = np.repeat([2, -1], [100, 200])[:, None] * rng.normal(0, 4, 10) + rng.normal(0, 2, (300, 10))
    result = ol.icegm({t: pd.DataFrame(shared + rng.normal(size=(300, 10))) for t in "abc"}, q=0.999, flips=39)
    assert len(result.vectors.query("sign_flip_p <= 0.05 < shuffle_p"))
    assert [sorted(genes) for genes in result.modules.values()] == [list(range(100)), list(range(100, 300))]


def test_enrichment_filter_keeps_only_annotated_modules():
    study, tissues = simulate_tissues()
    result = ol.icegm(tissues, gene_sets={"term": study.truth["shared B"], "other": tissues["LV"].index[:50]}, flips=39)
    (genes,) = result.modules.values()
    assert study.truth["shared B"].isin(genes).all()
    assert "no enriched term" in set(result.candidates["status"])


def test_icegm_memory_is_linear_in_genes():
    rng, is_member = np.random.default_rng(0), np.arange(20_000)[:, None] < 200
    tissues = {t: pd.DataFrame(rng.normal(size=(20_000, 30)) + is_member * rng.normal(0, 2, 30)) for t in "abcdef"}
    tracemalloc.start()
    try:
        result = ol.icegm(tissues, flips=19)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.table["shared_by_all"].any()
    assert peak_bytes < 8 * sum(x.to_numpy().nbytes for x in tissues.values())


def test_bimodality_matches_scikit_learns_bic():
    rng = np.random.default_rng(0)
    mixed = np.r_[rng.normal(size=3000), rng.normal(5, 1, 200)][:, None]
    one, two = (GaussianMixture(n, tol=1e-8, random_state=0).fit(mixed).bic(mixed) for n in (1, 2))
    assert assess_bimodality(mixed.ravel()) == (pytest.approx(one - two, abs=0.1), "+")
    assert assess_bimodality(-mixed.ravel())[1] == "-"
    assert assess_bimodality(rng.normal(size=3000))[0] < 0


def test_module_summaries_match_simulated_truth():
    study, tissues = simulate_tissues()
    modules = {name: study.truth[name] for name in ("shared A", "shared B")}
    subject_eigengenes = ol.eigengenes(tissues, modules).groupby(level=0).mean()
    age = ol.trait_association(subject_eigengenes, study.traits[["age"]]).droplevel("trait")
    regression = stats.linregress(stats.zscore(study.traits["age"], ddof=1), subject_eigengenes["shared A"])
    assert age.loc["shared A", ["subjects", "effect"]].tolist() == pytest.approx([11, regression.slope])
    assert regression.slope > 0
    assert age.loc["shared A", "q_value"] < 0.05 < age.loc["shared B", "q_value"]
    assert ol.hub_genes(tissues, modules)["connectivity"].min() > 0.5
    stability = ol.module_stability(tissues, modules)
    assert stability["shared A"].min() > 0.6
    by_sample = {tissue: x.add_prefix(f"{tissue}_") for tissue, x in tissues.items()}
    assert ol.module_stability(by_sample, modules, study.layers["expression"].subjects).equals(stability)
    clusters = ol.cluster_subjects(ol.trait_families(study.traits)["physical"])
    assert ol.class_agreement(clusters, study.traits["group"]).correct >= 10


def test_correlation_between_excludes_self_pairs():
    correlation = pd.DataFrame([[1, 0.2, 0.4], [0.2, 1, 0.6], [0.4, 0.6, 1]])
    members = pd.DataFrame({"x": [True, True, False], "y": [False, True, True]})
    assert_allclose(ol.correlation_between(correlation, members), [[0.2, 0.4], [0.4, 0.6]])
