import pandas as pd
import pytest

import omics_lib as ol
from omics_lib.identifiers import IdMatcher, SampleMatcher


@pytest.mark.parametrize(
    ("query", "reference", "rule"),
    [
        ("ENSG01.12", "ENSG01", "without version numbers"),
        ("NM_001", "NM_001.3", "without version numbers"),
        ("7157.0", "7157", "without version numbers"),
        ("gene-abc", "abc", "without prefixes"),
        ("gene-LOC4081", "4081", "without prefixes"),
        ("9606.ENSP01", "ENSP01", "without prefixes"),
        ("P04637", "UniProtKB:P04637", "without prefixes"),
        ("hsa:7157", "NCBIGene:7157", "without prefixes"),
        ("ENSG01.3|TP53", "TP53", "by a part"),
        ("ENSG01.3_TP53", "ENSG01", "without version numbers"),
        ("X /// B /// C", "B", "by a part"),
        ("Actb", "ACTB", "if case is ignored"),
    ],
)
def test_id_matcher_applies_and_reports_each_rule(query, reference, rule):
    match = IdMatcher(pd.Index(["other", reference])).match(pd.Index([query, "unknown"]))
    assert match.names.tolist() == [reference, "unknown"]
    assert match.describe_matches("genes", "the sets").startswith(f"1 of 2 genes match the sets {rule}")


@pytest.mark.parametrize(
    ("query", "reference"),
    [("F54D5.1", ["F54D5.2"]), ("dl", ["Dl"]), ("HGNC:5", ["5"]), ("ENSG01", ["ENSG01.1", "ENSG01.2"]), ("A|", ["B|"])],
)
def test_id_matcher_keeps_different_genes_unmatched(query, reference):
    assert list(IdMatcher(pd.Index(["a", *reference])).match(pd.Index(["a", query])).matched_names) == ["a"]


@pytest.mark.parametrize(
    "column_names",
    [
        ["X1.ctrl", "X1.ctrl.b"],
        ["bam/1-ctrl.sorted.bam", "C:\\bam\\1-ctrl_b.bam"],
        ["1-ctrl/Aligned.sortedByCoord.out.bam", "1-ctrl_bAligned.out.bam"],
        ["..data.1.ctrl_S1_L001.bam", "..data.1.ctrl_b_S2_L001.bam"],
    ],
)
def test_sample_matcher_matches_tool_column_names(column_names):
    match = SampleMatcher(pd.Index(["11-ctrl", *column_names[::-1]])).match(pd.Index(["1-ctrl", "1-ctrl_b"]))
    assert match.matched_names.tolist() == column_names


@pytest.mark.parametrize(("query", "reference"), [(["wt+", "wt-"], ["wt.", "wt..1"]), (["s1"], ["s1_old"])])
def test_sample_matcher_keeps_ambiguous_sample_unmatched(query, reference):
    assert list(SampleMatcher(pd.Index(["a", *reference])).match(pd.Index(["a", *query])).matched_names) == ["a"]


def test_match_records_rule_counts_and_column():
    annotation = pd.DataFrame({"kind": "x", "symbol": ["C2", "Actb", "Alb", ""]}, list("abcd"))
    match = ol.GeneSets({"T": ["C2", "ACTB", "ALB"]}).match(annotation.index, annotation)
    assert (match.column, list(match.counts_by_rule.values())) == ("symbol", [1, 2])


def test_poor_match_error_lists_ids_from_both_sides():
    ids = pd.Index([f"g{n}" for n in range(99)])
    with pytest.raises(ol.InputError, match=r"Only 1 of 99 genes.*g1, g2, g3.*g0, h0"):
        ol.GeneSets({"T": ["g0", *ids.str.replace("g", "h")]}).match(ids)
    with pytest.raises(ol.InputError, match="genes match the terms"):
        ol.GeneSets(dict.fromkeys(ids, ("T",))).match(ids)


def test_changed_annotation_invalidates_cached_match():
    sets, annotation = ol.GeneSets({"T": ["A", "B"]}), pd.DataFrame({"symbol": ["A", "x"]}, ["a1", "b1"])
    assert sets.match(annotation.index, annotation).count == 1
    annotation.loc["b1"] = "B"
    assert sets.match(annotation.index, annotation).count == 2
