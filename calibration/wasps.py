"""Recompute the results on real wasps that the social insects chapter stores. Needs their downloaded counts."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import omics_lib as ol
from omics_lib.datasets.registry import list_registered_downloads
from omics_lib.io.results import write_result
from omics_lib.papers.social_insects import analysis

SUBSAMPLE_SIZES = ((4, 6), (6, 6), (9, 9))  # queens and workers; the first is the paper's design
_SUBSAMPLE_COUNT = 100


def store_wasp_results(directory: Path, subsample_sizes: tuple[tuple[int, int], ...] = SUBSAMPLE_SIZES) -> None:
    """Write the tables of ``analysis.WaspResults`` to ``directory``."""
    studies = {name: ol.load_study("social_insects", dataset=name) for name in ("polistes", "polistes_dominula")}
    rows, loadings = {}, []
    for name, study in studies.items():
        groups, (x, selection, genes) = pd.Series(study.layers["expression"].groups), _select_caste_genes(study)
        select = partial(ol.pca_fe, x, groups)
        permuted = analysis.select_outliers_under_permutations(select, study.settings["null_runs"])
        rows[name] = {
            **groups.value_counts()[["queen", "worker"]],
            "genes": len(selection.table),
            "component": selection.search.best,
            "group_p": selection.group_p,
            "verdict": analysis.assess_group_association(selection.search).verdict,
            "outliers": len(selection.outliers),
            "null_median_outliers": permuted.median_outliers,
            **ol.pooled_table(x, selection.table.loc[selection.outliers, "score"], groups).iloc[0],
            "discoveries": len(genes),
            "confirmed_outliers": selection.outliers.isin(genes).sum(),
        }
        loading = selection.loadings[selection.search.best]
        loadings.append(pd.DataFrame({"dataset": name, "group": groups, "loading": loading}))
    _, deseq2_download = list_registered_downloads("polistes")
    deseq2_q_values = pd.read_csv(deseq2_download.path, sep="\t")["padj"]
    rows["polistes"]["deseq2_genes"] = (deseq2_q_values < studies["polistes"].settings["q"]).sum()
    write_result(pd.DataFrame.from_dict(rows, orient="index").rename_axis("dataset"), directory / "summary.tsv")
    write_result(pd.concat(loadings).rename_axis("sample"), directory / "loadings.tsv")
    write_result(_estimate_subsample_power(studies["polistes_dominula"], subsample_sizes), directory / "subsamples.tsv")


def _select_caste_genes(study: ol.Study) -> tuple[pd.DataFrame, ol.PcaExtraction, pd.Index]:
    """Return the values on the paper's linear scale, their PCA outliers, and the moderated test's significant genes."""
    groups = study.layers["expression"].groups
    normalised = study.rescale(groups=groups)
    genes = ol.differential(normalised, groups, reference="worker").discoveries()
    return normalised.linear, ol.pca_fe(normalised.linear, groups), genes


def _estimate_subsample_power(study: ol.Study, sizes: tuple[tuple[int, int], ...]) -> pd.DataFrame:
    """Analyse random subsets of each size from the start, including filtering and normalisation."""
    assert study.redesign
    rng, groups, rows = np.random.default_rng(0), pd.Series(study.layers["expression"].groups), []
    for queen_count, worker_count in sizes:
        for _ in range(_SUBSAMPLE_COUNT):
            queens = rng.choice(groups.index[groups == "queen"], queen_count, replace=False)
            workers = rng.choice(groups.index[groups == "worker"], worker_count, replace=False)
            subset = study.redesign({**study.settings, "exclude_samples": list(groups.index.drop([*queens, *workers]))})
            _, selection, genes = _select_caste_genes(subset)
            rows.append(
                {
                    "design": f"{queen_count} against {worker_count}",
                    "component_power": analysis.assess_group_association(selection.search).verdict
                    is ol.Verdict.SUPPORTED,
                    "gene_power": not genes.empty,
                    "discoveries": len(genes),
                    "outlier_rate": not selection.outliers.empty,
                }
            )
    by_design = pd.DataFrame(rows).groupby("design")
    return by_design.mean().assign(discoveries=by_design["discoveries"].median(), subsets=_SUBSAMPLE_COUNT)


if __name__ == "__main__":
    store_wasp_results(analysis.WASP_RESULT_DIRECTORY)
