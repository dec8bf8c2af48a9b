"""Tissues from the same subjects: subject effects must give no module, and true modules must still be found."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from support import shuffle_table, simulate_noise

import omics_lib as ol
from omics_lib.decomposition.modules.nulls import build_subject_panel, compute_permuted_eigenvalues

Y_GENES = {"Ddx3y", "Eif2s3y", "Kdm5d", "Uty"}


@pytest.fixture(scope="module")
def mice(real_data):
    directory = real_data / "tidy" / "mouse_ageing"
    counts, sample_metadata = ol.read_matrix(directory / "counts.tsv.gz"), ol.read_samples(directory / "samples.tsv")
    symbols = ol.read_annotation(directory / "genes.tsv.gz")["symbol"]
    per_million = ol.cpm(counts, tmm=False).rename(symbols[symbols.isin([*Y_GENES, "Cd37"])])
    x = np.log2(per_million[(per_million.T.groupby(sample_metadata["tissue"]).mean() >= 1).all()] + 1)
    return ol.split_tissues(x, sample_metadata["tissue"], subjects=sample_metadata["animal"]), sample_metadata.groupby(
        "animal"
    ).first()


def permute_subjects(tissues, seed):
    """Permute each gene's subjects, independently of the library's implementation."""
    orders = np.random.default_rng(seed).random(tissues["liver"].shape).argsort(axis=1)
    return {
        t: pd.DataFrame(np.take_along_axis(x.to_numpy(), orders, 1), x.index, x.columns) for t, x in tissues.items()
    }


def remove_subject_ids(tissues):
    return {tissue: x.add_prefix(tissue) for tissue, x in tissues.items()}


def drop_some_samples(tissues):
    return {tissue: x.drop(columns=x.columns[n : n + 2]) for n, (tissue, x) in enumerate(tissues.items())}


@pytest.mark.parametrize(("design", "repeats"), [(dict, 10), (remove_subject_ids, 4), (drop_some_samples, 4)])
def test_subject_effects_give_no_module(mice, design, repeats):
    assert sum(bool(ol.icegm(design(permute_subjects(mice[0], s)), flips=19).modules) for s in range(repeats)) <= 1


@pytest.mark.parametrize("design", [dict, drop_some_samples])
def test_icegm_recovers_only_shared_module_among_subject_effects(mice, design):
    tissues, rng = permute_subjects(mice[0], 0), np.random.default_rng(0)
    module, tissue_specific = np.split(rng.choice(tissues["liver"].index, 120, replace=False), 2)
    activity = np.outer(rng.uniform(0.5, 1, 60), rng.permutation(np.linspace(-1.6, 1.6, 10)))
    for x in tissues.values():
        x.loc[module] += activity
    tissues["liver"].loc[tissue_specific] += 2 * activity[:, rng.permutation(10)]
    result = ol.icegm(design(tissues), flips=39)
    (genes,) = result.modules.values()
    assert len(genes.intersection(module)) / len(genes.union(module)) >= 0.8
    assert result.table["shared_by_all"].all()


@pytest.mark.parametrize("excluded", [[], ["m457"], ["m705"]])
def test_y_linked_module_is_robust_to_excluded_subject(mice, excluded):
    result = ol.icegm({tissue: x.drop(columns=excluded) for tissue, x in mice[0].items()}, flips=39)
    assert any(set(result.modules[name]) == Y_GENES for name in result.table.query("shared_by_all").index)


def test_influential_subject_is_identified(mice):
    tissues, animals = mice
    modules = ol.icegm(tissues, flips=39).modules
    lymphocytes = next(name for name, genes in modules.items() if "Cd37" in genes)
    stability = ol.module_stability(tissues, modules)
    assert stability.index[stability[lymphocytes] < 0.5].tolist() == ["m457"]
    assert stability["V1+"].min() == 1
    associations = ol.trait_association(
        ol.eigengenes(tissues, modules).groupby(level=0).mean(), animals[["age_group", "age_days"]]
    )
    assert set(associations.xs("age_group", level="trait")["same_as"]) == {"age_days"}
    assert associations.query("q_value < 0.05")["rests_on"].notna().all()
    assert associations.loc[(lymphocytes, "age_days"), "rests_on"] == "m457"


def simulate_overlapping_subjects():
    x = simulate_noise(300, [8])[0]
    return {"a": x, "b": x.iloc[:, :6] + simulate_noise(300, [6], seed=1)[0], "c": x.iloc[:, 3:] * 2}


def test_shuffle_subjects_keeps_cross_tissue_covariance():
    tissues = simulate_overlapping_subjects()
    null, centred = ol.shuffle_subjects(tissues), {t: x.sub(x.mean(axis=1), axis=0) for t, x in tissues.items()}
    for one, other in (("a", "a"), ("a", "b"), ("b", "c")):
        cross_products = (null[one] * null[other]).sum(axis=1)
        assert_allclose(cross_products, (centred[one] * centred[other]).sum(axis=1)[cross_products.index])
    assert not np.allclose(null["a"], centred["a"].reindex_like(null["a"]))


@pytest.mark.parametrize("is_large", [False, True], ids=["dense", "arnoldi"])
def test_null_eigenvalue_matches_hogsvd_of_permuted_data(is_large):
    tissues = simulate_overlapping_subjects()
    if is_large:
        tissues = {tissue: simulate_noise(1000, [40], seed)[0] for seed, tissue in enumerate("abc")}
    panel = build_subject_panel(ol.hogsvd(tissues, centre=True).matrices)
    (largest,) = compute_permuted_eigenvalues(panel, 1, np.random.default_rng(3))
    null_decomposition = ol.hogsvd(ol.shuffle_subjects(tissues, seed=3), centre=True)
    assert largest == pytest.approx(null_decomposition.eigenvalues.iloc[0], rel=1e-4)


def test_unshare_keeps_tissue_patterns_without_shared_module():
    member, rng = np.arange(1000)[:, None] < 40, np.random.default_rng(0)
    activity = rng.normal(0, 3, 9)
    tissues = {t: simulate_noise(1000, [9], seed=n)[0] + member * activity for n, t in enumerate("abc")}
    null = ol.unshare(tissues)
    assert ol.icegm(tissues, flips=19).modules and not ol.icegm(null, flips=19).modules
    assert all((x.corrwith(pd.Series(activity, x.columns), axis=1) > 0.9).sum() >= 35 for x in null.values())


def test_icegm_is_invariant_to_input_order():
    tissues = {
        t: x + (np.arange(300)[:, None] < 20) * np.arange(x.shape[1])
        for t, x in simulate_overlapping_subjects().items()
    }
    reordered = {t: shuffle_table(tissues[t]) for t in "cab"}
    one, other = (ol.icegm(matrices, flips=19) for matrices in (tissues, reordered))
    assert_frame_equal(one.candidates, other.candidates)
    assert_allclose(one.shuffled_eigenvalues, other.shuffled_eigenvalues, rtol=1e-4)


def test_split_tissues_averages_repeated_samples():
    x, tissues = simulate_noise(20, [4, 3])
    subjects = pd.Series(list("xxyzxyz"), x.columns)
    split = ol.split_tissues(x, tissues, subjects=subjects)
    assert_allclose(split["a"]["x"], x[["s1", "s2"]].mean(axis=1))
    with pytest.raises(ol.InputError, match=r"a \(2\)"):
        ol.split_tissues(x, tissues, subjects=subjects.replace("y", "x"))
