import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import omics_lib as ol
from omics_lib.study.notes import filter_notes_by_kind


@pytest.mark.parametrize(
    ("transform", "scale"),
    [
        (lambda x: x.mask(x % 3 > 0, x + 0.4), "counts"),
        (lambda x: x / x.sum() * 1e6, "linear"),
        (lambda x: (x / x.sum() * 1e6).round(), "linear"),
        (lambda x: x.clip(lower=20), "linear"),
        (lambda x: np.log2(x + 0.5) + 18, "log"),
        (lambda x: x[x.mean(axis=1) > 500], "counts"),
    ],
)
def test_infer_scale_classifies_transformed_real_counts(transform, scale, airway):
    assert ol.infer_scale(transform(airway[0].iloc[:, ::2]))[0] == scale


def test_scale_is_inferred_from_described_columns(load_tables, noise_tables):
    x, metadata = noise_tables
    assert load_tables(expression=x.assign(reads=90_000), samples=metadata).layers["expression"].scale == "log"


def test_ambiguous_scale_requires_parameter(load_tables, noise_tables):
    x, metadata = noise_tables
    with pytest.raises(ol.InputError, match=r"could be 'log' or 'linear'. Set expression_scale"):
        load_tables(expression=x + 60, samples=metadata)
    assert load_tables(expression=x + 60, samples=metadata, expression_scale="log").layers["expression"].scale == "log"
    with pytest.raises(ol.InputError, match="percentages or logs"):
        load_tables(expression=x, samples=metadata, methylation=(x - 8).abs() * 5)
    layer = load_tables(expression=x, samples=metadata, methylation=x, methylation_scale="fraction").layers[
        "methylation"
    ]
    assert layer.values.loc["g0", "s1"] == pytest.approx(x.loc["g0", "s1"] / 100)


@pytest.mark.parametrize(
    ("transform", "scale"), [(lambda x: x + 17, "log"), (lambda x: (2 ** (x + 17)).round(), "linear")]
)
def test_zeros_far_below_all_other_values_are_missing(transform, scale, load_tables, noise_tables):
    x, metadata = transform(noise_tables[0]), noise_tables[1]
    x.loc["g3", "s2"] = 0
    layer = load_tables(expression=x, samples=metadata).layers["expression"]
    assert (layer.scale, layer.values.isna().stack().idxmax()) == (scale, ("g3", "s2"))


@pytest.mark.parametrize(
    ("transform", "note"),
    [
        (lambda x, s: (x.T, s), "was transposed"),
        (lambda x, s: (x.add_prefix("bam/").add_suffix(".bam"), s), "12 of 12 samples match"),
        (lambda x, s: (x.add_prefix("run-"), s.assign(title="run-" + s.index.str.upper())), "as part of a longer name"),
        (lambda x, s: (x.rename(columns=lambda n: f"r{n}"), s.assign(title="r" + s.index)), "by their 'title'"),
    ],
)
def test_load_study_matches_samples_and_reports_rule(transform, note, load_tables, noise_tables):
    x, metadata = transform(*noise_tables)
    loaded = load_tables(expression=x, samples=metadata)
    assert_frame_equal(
        loaded.layers["expression"].values, noise_tables[0].sort_index(), check_names=False, check_index_type=False
    )
    assert note in loaded.notes[0]


def test_numeric_group_labels_keep_their_spelling(load_tables, noise_tables):
    loaded = load_tables(
        expression=noise_tables[0], samples=noise_tables[1].assign(dose=["0", "0.50"] * 6), group_column="dose"
    )
    assert set(loaded.layers["expression"].groups) == {"0", "0.50"}


def test_group_named_na_gets_warning(load_tables, noise_tables):
    loaded = load_tables(
        expression=noise_tables[0], samples=noise_tables[1].assign(group=["NA", *noise_tables[1]["group"][1:]])
    )
    assert filter_notes_by_kind(loaded.notes, "warning") == [
        "'NA' is taken as a group's name. If it means unknown, exclude s1."
    ]


def test_load_study_rejects_unmerged_sra_runs(load_tables, noise_tables):
    x, metadata = noise_tables
    metadata = metadata.assign(Experiment=np.arange(12) // 2, BioSample=np.arange(12) // 2)
    with pytest.raises(ol.InputError, match="Set subject_column to BioSample"):
        load_tables(expression=x, samples=metadata)


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "ENST{n}\tG{gene}\n"),
        ("GENEID,TXNAME\n", "G{gene},ENST{n}.7\n"),
        ("", 'c\t.\ttranscript\t1\t9\t.\t+\t.\tgene_id "G{gene}"; transcript_id "ENST{n}";\n'),
    ],
)
def test_transcripts_are_summed_to_genes(header, line, load_tables, noise_tables, write):
    x = (2 ** noise_tables[0]).round().set_axis([f"ENST{n}.1|more" for n in range(30)])
    table = write(header + "".join(line.format(n=n, gene=n // 2) for n in range(28)))
    loaded = load_tables(expression=x, samples=noise_tables[1], transcripts=table)
    values = loaded.layers["expression"].values
    assert (len(values), values.loc["G1"].tolist()) == (14, x.iloc[2:4].sum().tolist())
    assert loaded.notes[0].startswith("28 of 30 transcripts match")


def test_transcripts_rejects_logged_values_and_mismatched_table(load_tables, noise_tables, write):
    x, metadata = noise_tables
    with pytest.raises(ol.InputError, match="look logged"):
        load_tables(expression=x, samples=metadata, transcripts=write("g0,A\ng1,A\n"))
    with pytest.raises(ol.InputError, match="Leave out transcripts"):
        load_tables(expression=2**x, samples=metadata, transcripts=write("t1,g0\nt2,g0\n"))
    with pytest.raises(ol.InputError, match="Only 2 of 30 transcripts"):
        load_tables(expression=2**x, samples=metadata, transcripts=write("g0,A\ng1,A\n"))


def test_load_study_reports_each_join(load_tables, noise_tables, write):
    x, metadata = noise_tables
    x = x.set_axis([f"ENSMUSG{n}.2" for n in range(30)])
    loaded = load_tables(
        "vinclozolin",
        expression=x,
        samples=metadata,
        methylation=(x / 20).set_axis([f"gene:ENSMUSG{n}" for n in range(30)]),
        annotation=write("symbol,id\n" + "".join(f"Abc{n},ENSMUSG{n}\n" for n in range(20)), "names.csv"),
        gene_sets=[write("T\t\tABC1\tABC2\n", "sets.gmt")],
        edges=write("Abc1,Abc2\nAbc2,Abc3\n", "links.csv"),
    )
    assert loaded.layers["methylation"].values.index.equals(loaded.layers["expression"].values.index)
    assert loaded.notes == (
        "20 of 30 genes match 'id' in names.csv without version numbers.",
        "30 of 30 methylation ids match the expression ids without version numbers.",
        "2 of 30 genes match the gene sets 'sets' by their 'symbol' if case is ignored.",
        "3 of 30 genes match links.csv by their 'symbol' as written.",
    )


def test_annotation_maps_probes_to_methylation_ids(load_tables, noise_tables, write):
    x, metadata = noise_tables
    annotation = write("probe,symbol\n" + "".join(f"g{n},A{n} /// B{n}\n" for n in range(30)))
    methylation = (x / 20).set_axis([f"B{n}" for n in range(30)])
    loaded = load_tables("vinclozolin", expression=x, samples=metadata, methylation=methylation, annotation=annotation)
    assert loaded.layers["expression"].genes["g4"].tolist() == ["A4", "B4"]
    with pytest.raises(ol.InputError, match=r"B0, B1, B2.*g0, g1, g2.*region_attribute"):
        load_tables("vinclozolin", expression=x, samples=metadata, methylation=methylation)


def test_load_study_ignores_other_bismark_files(load_tables, noise_tables, write):
    x, metadata = noise_tables
    for sample in metadata.index:
        directory = write("c\t5\t5\t75\t3\t1\n", f"out/{sample}_R1_bismark_bt2.bismark.cov").parent
        write("c\t5\t+\t1\t9\tCG\tCGA\n", f"out/{sample}_R1_bismark_bt2.CpG_report.txt")
        write("CpG context\n", f"out/{sample}_R1_bismark_bt2.M-bias.txt")
    regions = write("c\t.\tgene\t1\t9\t.\t+\t.\tID=gene-g0\n", "genes.gff")
    for strand, expected in (("both", (0.75, 4)), ("same", (0.1, 10))):
        layer = load_tables(
            expression=x, samples=metadata, methylation=directory, regions=regions, strand=strand
        ).layers["methylation"]
        assert (layer.values.loc["g0", "s1"], layer.coverage.loc["g0", "s1"]) == expected
