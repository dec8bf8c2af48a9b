from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import omics_lib as ol
from omics_lib.study.design import apply_sample_metadata, resolve_replicates_and_blocks
from omics_lib.study.sensitivity import run_sensitivity_analysis


def test_load_study_joins_samples_by_name(load_tables, noise_tables):
    x, metadata = noise_tables
    baseline, reordered = (
        load_tables(expression=x, samples=rows).layers["expression"] for rows in (metadata, metadata.sort_index())
    )
    assert_frame_equal(baseline.values, reordered.values)
    assert baseline.groups.to_dict() == reordered.groups.to_dict() == metadata["group"].to_dict()


def test_load_study_selects_and_reports_sample_subset(load_tables, noise_tables):
    x, metadata = noise_tables
    loaded = load_tables(expression=x, samples=metadata.drop("s3"), exclude_samples=["s4"])
    assert set(x.columns) - set(loaded.layers["expression"].values) == {"s3", "s4"}
    assert loaded.notes == (
        "Excluded on request: s4.",
        "The sample sheet leaves out 1 columns of the expression matrix: s3.",
    )


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda x, s: {"samples": s.rename({"s3": "S-3"})}, "S-3. Only in the matrix: s3"),
        (lambda x, s: {"samples": s.set_axis(["my diet"], axis=1)}, r"my diet \(a, b\).*-p group_column 'my diet'"),
        (lambda x, s: {"group_column": "grup"}, "Did you mean 'group'"),
        (lambda x, s: {"samples": s.assign(group="a")}, "one group"),
        (lambda x, s: {"samples": s.assign(group=[None, *s["group"][1:]])}, "no value in 'group': s1"),
        (lambda x, s: {"exclude_samples": ["s99"]}, "no sample to exclude"),
        (lambda x, s: {"expression": x - 9, "expression_scale": "counts"}, "cannot be 'counts'"),
        (lambda x, s: {"expression": x.assign(s2=0)}, "zero in every gene: s2"),
        (lambda x, s: {"samples": s.assign(age=["about 3", *range(11)]), "covariates": ["age"]}, "holds about 3"),
        (lambda x, s: {"dataset": "airway"}, "would ignore expression, samples"),
        (lambda x, s: {"annotation": s}, "Only 0 of 30 genes match annotation.csv"),
    ],
)
def test_load_study_rejects_invalid_input(transform, message, load_tables, noise_tables):
    with pytest.raises(ol.InputError, match=message):
        load_tables(**{"expression": noise_tables[0], "samples": noise_tables[1]} | transform(*noise_tables))


def test_load_study_builds_blocks_and_covariates(load_tables, noise_tables):
    x, metadata = noise_tables
    metadata = metadata.assign(pair=list(range(6)) * 2, weight=np.arange(12) ** 2)
    layer = load_tables(expression=x, samples=metadata, subject_column="pair", covariates=["weight"]).layers[
        "expression"
    ]
    assert layer.blocks.tolist() == list("012345") * 2
    expected = ol.differential(layer.values, layer.groups, blocks=metadata["pair"], covariates=metadata[["weight"]])
    assert_frame_equal(ol.differential(layer.values, layer.groups, covariates=layer.covariates).table, expected.table)


def test_load_study_merges_technical_replicates(load_tables, noise_tables):
    x, metadata = noise_tables
    loaded = load_tables(expression=x, samples=metadata.assign(animal=np.arange(12) // 2), subject_column="animal")
    layer = loaded.layers["expression"]
    assert (layer.values.shape[1], layer.blocks) == (6, None)
    assert layer.values.loc["g0", "s1"] == pytest.approx(x.loc["g0", ["s1", "s2"]].mean())
    assert "Technical replicates" in loaded.notes[0]


def test_load_study_assigns_samples_to_layers(load_tables, noise_tables):
    x, metadata = noise_tables
    percent = (10 * x).add_prefix("m")
    both = pd.concat(
        [metadata.assign(assay="expression"), metadata.add_prefix("m", axis=0).assign(assay="Methylation")]
    )
    for rows in (both, both.drop(columns="assay")):
        layer = load_tables(expression=x, methylation=percent.clip(upper=100), samples=rows).layers["methylation"]
        assert (layer.scale, list(layer.groups.index)) == ("fraction", list(percent.columns))


def test_load_study_reads_bismark_directory(load_tables, noise_tables, write):
    x, metadata = noise_tables
    for number in range(1, 13):
        directory = write(f"c\t5\t5\t0\t{number}\t{20 - number}\n", f"cov/s{number}_R1_bismark.cov").parent
    regions = write("gene,chrom,start,end\ng0,c,1,9\ng1,c,10,19\n", "regions.csv")
    values = (
        load_tables(expression=x, samples=metadata, methylation=directory, regions=regions).layers["methylation"].values
    )
    assert values.loc["g0"].tolist() == [number / 20 for number in range(1, 13)]
    assert values.loc["g1"].isna().all()


def test_load_study_reads_genomestudio_profiles(load_tables, noise_tables, write):
    x, metadata = noise_tables
    columns = {f"{s}.{m}": values for s in x for m, values in (("AVG_Signal", 50 * x[s]), ("Detection Pval", 0.001))}
    profile = pd.DataFrame({"SYMBOL": [f"G{n // 2}" for n in range(30)], **columns}).to_csv(
        sep="\t", index_label="PROBE_ID"
    )
    controls = pd.DataFrame(columns).set_axis(["NEGATIVE"] * 30).to_csv(sep="\t", index_label="TargetID")
    files = {
        "expression": write("[Header]\nGSGX Version\t1.9.0\n[Sample Probe Profile]\n" + profile),
        "controls": write(controls, "c.txt"),
    }
    layer = load_tables("vervet", samples=metadata, tissue_column="group", **files).layers["expression"]
    assert ol.probes_to_genes(ol.neqc(layer.values, layer.controls), layer.genes).shape == (15, 12)
    assert (layer.detection == 0.001).all(axis=None)


def test_load_study_combines_traits_from_metadata_and_file(load_tables, noise_tables):
    x, metadata = noise_tables
    metadata = metadata.rename(columns={"group": "tissue"}).assign(
        animal=list("uvwxyz") * 2, age=list(range(6)) * 2, depth=range(12)
    )
    traits = pd.DataFrame({"speed": [9, 8, 7]}, list("ZYX"))
    loaded = load_tables(
        "vervet", expression=x, samples=metadata, traits=traits, tissue_column="tissue", subject_column="animal"
    )
    assert loaded.traits.loc["z"].to_dict() == {"age": 5, "speed": 9}
    assert "no row for u, v, w" in loaded.notes[-1]


@pytest.mark.parametrize(
    ("chapter", "dataset", "layer", "tidy"),
    [
        ("social_insects", "termite", "expression", "expression_counts"),
        ("social_insects", "termite", "methylation", "methylation_genebody"),
        ("vinclozolin", "raider_ant", "expression", "expression_counts"),
        ("vinclozolin", "raider_ant", "methylation", "methylation_promoter"),
        ("hybrid_fish", "swordtail", "expression", "counts"),
        ("vervet", "mouse_ageing", "expression", "counts"),
    ],
)
def test_companion_loaders_match_tidy_matrices(chapter, dataset, layer, tidy, fetched, real_data):
    expected = pd.read_csv(real_data / "tidy" / dataset / f"{tidy}.tsv.gz", sep="\t", index_col=0)
    values = ol.load_study(chapter, dataset=dataset).layers[layer].values
    np.testing.assert_allclose(values.reindex_like(expected), expected, atol=1e-6)


@pytest.mark.parametrize("chapter", ["social_insects", "vinclozolin", "hybrid_fish", "vervet"])
def test_simulations_are_seeded_labelled_and_null_without_signal(chapter):
    first, repeated, other = (ol.load_study(chapter, seed=seed) for seed in (1, 1, 2))
    assert first.layers["expression"].values.equals(repeated.layers["expression"].values)
    assert not first.layers["expression"].values.equals(other.layers["expression"].values)
    assert first.kind == "simulated"
    assert first.truth
    assert not ol.load_study(chapter, signal=0).truth


@pytest.mark.parametrize(
    ("parameters", "expected"), [({}, ("worker", "queen")), ({"reference": "Queen"}, ("queen", "worker"))]
)
def test_reference_parameter_overrides_dataset_default(parameters, expected):
    study = ol.load_study("social_insects", **parameters)
    sides = {side: study.settings.get(side) for side in ("reference", "contrast")}
    assert ol.compared_groups(study.layers["expression"].groups, **sides) == expected


def test_relabel_updates_layer_metadata(load_tables, noise_tables):
    x, metadata = noise_tables
    metadata = metadata.assign(dose=range(12))[::-1]
    loaded = load_tables(expression=x, samples=metadata, relabel=["s1=B", "s2:Dose=0.5"], exclude_samples=["s3"])
    layer = loaded.layers["expression"]
    assert layer.sheet.index.equals(layer.values.columns)
    assert layer.sheet.iloc[:3].to_dict("list") == {"group": ["b", "a", "a"], "dose": [0, 0.5, 3]}
    assert layer.groups["s1"] == "b"
    assert "Relabelled on request: s1 from a to b (group), s2 from 1 to 0.5 (dose)." in loaded.notes


@pytest.mark.parametrize(
    ("relabel", "message"),
    [
        ("s1", "Write sample=group"),
        ("s99=a", "no sample to relabel"),
        ("s1=bb", "Did you mean 'b'"),
        ("s1:grup=b", "Did you mean 'group'"),
        ("s1=a,s1=b", "more than one group"),
    ],
)
def test_relabel_rejects_invalid_correction(relabel, message, load_tables, noise_tables):
    with pytest.raises(ol.InputError, match=message):
        load_tables(expression=noise_tables[0], samples=noise_tables[1], relabel=relabel)


def test_load_study_rejects_replicates_with_different_covariates(load_tables, noise_tables):
    x, metadata = noise_tables
    metadata = metadata.assign(animal=[f"m{n // 2}" for n in range(12)], age=[1, 1, 2, 3, *[4] * 8])
    with pytest.raises(ol.InputError, match=r"s3, s4 are all of animal 'm1'.*differ in age: 2, 3"):
        load_tables(expression=x, samples=metadata, subject_column="animal", covariates=["age"])


def test_formula_needs_no_groups_and_keeps_time_points_distinct(load_tables, noise_tables):
    x, metadata = noise_tables
    metadata = metadata.assign(animal=np.arange(12) // 4, day=[0, 0, 1, 2] * 3)
    baseline = load_tables("hybrid_fish", expression=x, samples=metadata)
    settings = {"formula": "~ day", "subject_column": "animal", "group_column": "group"}
    parameters = replace(baseline, samples=baseline.samples.drop(columns="group"), settings=settings)
    layer = resolve_replicates_and_blocks(apply_sample_metadata(parameters)).layers["expression"]
    assert (layer.groups, list(layer.covariates)) == (None, ["animal"])
    assert layer.sheet["day"].tolist() == [0, 1, 2] * 3


def test_numbered_batches_are_categories(load_tables, noise_tables):
    x, metadata = noise_tables
    metadata = metadata.assign(seqBatch=[1, 2, 5] * 4, litter=[1, 2] * 6, litter_size=range(12), trunk=range(12))
    loaded = load_tables(expression=x, samples=metadata, covariates=["seqBatch"])
    assert list(loaded.layers["expression"].sheet.select_dtypes("number")) == ["litter_size", "trunk"]
    assert loaded.notes == ("The covariate 'seqBatch' is treated as a category.",)


def test_formula_and_covariates_agree_on_numbered_factors(load_tables, noise_tables):
    x, metadata = noise_tables
    columns = dict.fromkeys(["DonorID", "seq_batch", "donor_age"], (1, 2, 4) * 4) | {"pool_volume": [1.5, 2, 4] * 4}
    metadata = metadata.assign(**columns)
    slopes = [
        name for name in columns if next(iter(ol.comparisons(metadata, f"~ {name}").values())).predictor is not None
    ]
    numeric = load_tables(expression=x, samples=metadata).samples.select_dtypes("number")
    assert slopes == list(numeric) == ["donor_age", "pool_volume"]


def test_redesign_matches_load_study_without_reading_files(load_tables, noise_tables, tmp_path):
    x, metadata = noise_tables
    parameters = {"expression": x, "samples": metadata.assign(donor=list("uvwxyz") * 2), "relabel": ["s1:donor=v"]}
    changes = {"exclude_samples": ["s2"], "subject_column": "donor"}
    first, expected = load_tables("your_study", **parameters), load_tables("your_study", **parameters, **changes)
    for path in tmp_path.glob("*.csv"):
        path.unlink()
    repeated = first.redesign({**first.settings, **changes})
    assert (repeated.notes, repeated.settings, repeated.title) == (expected.notes, expected.settings, expected.title)
    for table in ("values", "covariates"):
        assert_frame_equal(*(getattr(item.layers["expression"], table) for item in (repeated, expected)))
    analysis = run_sensitivity_analysis(
        first, {"exclude_samples": list(x.columns[:6])}, before={}, measure=lambda _: {}
    )
    assert "one group" in analysis.error_message


def test_load_study_separates_spike_ins(load_tables, noise_tables):
    x, metadata = noise_tables
    x = x.rename({"g0": "ERCC-00002", "g1": "SIRV101", "g2": "ERCC1"})
    layer = load_tables(expression=x, samples=metadata, exclude_samples=["s1"]).layers["expression"]
    assert_frame_equal(layer.spike_ins, x.iloc[:2, 1:], check_names=False, check_index_type=False)
    assert (len(layer.values), "ERCC1" in layer.values.index) == (28, True)
