"""The ranks of expected pathways in real studies, beside camera's. Run with -s to print them."""

from functools import cache
from pathlib import Path

import pandas as pd
from scipy.stats import gmean
from support import read_reference

import omics_lib as ol
from omics_lib.paths import DATA_DIRECTORY
from omics_lib.study.organisms import load_builtin_gene_sets, look_up_genes


@cache
def fit_study(directory, adjusted_for, factor, level, reference):
    counts, samples = ol.read_matrix(directory / "counts.tsv.gz"), ol.read_samples(directory / "samples.tsv")
    formula, comparison = "~ " + " + ".join(filter(None, [adjusted_for, factor])), f"{level} vs {reference}"
    design = ol.comparisons(samples, formula, contrasts=[comparison])[comparison]
    model = ol.fit_model(ol.rescale(counts, "counts", groups=samples[factor]), design)
    return model, design, look_up_genes(counts.index.to_series()).table


def test_expected_pathways_rank_higher_than_with_camera(real_data):
    expected = pd.read_csv(Path(__file__).parents[1] / "reference/pathways.tsv", sep="\t", keep_default_na=False)
    rows = []
    for row in expected.itertuples():
        parent = DATA_DIRECTORY if (DATA_DIRECTORY / row.study).is_dir() else real_data / "tidy"
        model, design, annotation = fit_study(
            parent / row.study, row.adjusted_for, row.factor, row.level, row.reference
        )
        result = ol.gene_set_test(model, design, load_builtin_gene_sets()[row.collection], annotation=annotation)
        rows.append({**result.loc[row.term, ["name", "q_value"]], "rank": result.index.get_loc(row.term) + 1})
    ranks = pd.DataFrame(rows).join(
        [expected[["role", "study", "level"]], read_reference("pathways_camera").reset_index()]
    )
    means = ranks.groupby("role")[["rank", "camera_rank"]].agg(gmean)
    print(ranks.to_string(), means, sep="\n")
    assert (means["rank"] < means["camera_rank"]).all()
