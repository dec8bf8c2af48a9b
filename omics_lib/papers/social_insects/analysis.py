"""What only the ``social_insects`` notebook computes: the paper's tests of its outlier lists, and our checks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import omics_lib as ol
from omics_lib.decomposition.components.outliers import GroupSearch
from omics_lib.decomposition.components.tensor import MAX_SAMPLE_PAIRS
from omics_lib.preprocessing.missing_values import MIN_GENES, impute_if_sparse
from omics_lib.thresholds import SIGNIFICANCE_LEVEL

__all__ = [
    "ComponentEvidence",
    "PermutedSelections",
    "WaspResults",
    "assess_group_association",
    "can_build_tensor",
    "check_assay_samples",
    "compare_outliers_by_scale",
    "count_shared_outliers",
    "load_wasp_results",
    "run_pooled_tests",
    "select_outliers_under_permutations",
]

_ABUNDANT_QUANTILE = 0.9
_PAPER_Q = 0.01
WASP_RESULT_DIRECTORY = Path(__file__).parent / "wasp_results"


@dataclass(frozen=True)
class ComponentEvidence:
    """Whether a component is associated with the groups.

    The ``verdict`` is inconclusive if ``p_value`` is ``min_p``, the smallest possible, and still not significant.
    ``is_design_limit`` says whether the design sets ``min_p``, rather than the number of permutations.
    """

    verdict: ol.Verdict
    p_value: float
    min_p: float
    is_design_limit: bool


@dataclass(frozen=True)
class PermutedSelections:
    """The outlier rule under permuted labels.

    ``table`` has a row for each permutation: its number of ``outliers``, those ``shared`` with the observed list, and
    the best ``component`` with its ``anova_p`` and ``group_p``. ``rejection_rates`` has, for each of those two P
    values, the proportion of permutations in which it is significant.
    """

    table: pd.DataFrame
    rejection_rates: pd.Series
    median_outliers: float


def assess_group_association(search: GroupSearch, *, level: float = SIGNIFICANCE_LEVEL) -> ComponentEvidence:
    """Judge the permutation test of the best component at the significance ``level``."""
    p, permutations = search.group_p, search.relabellings
    if p <= level:
        verdict = ol.Verdict.SUPPORTED
    else:
        verdict = ol.Verdict.INCONCLUSIVE if p <= permutations.smallest_p else ol.Verdict.UNSUPPORTED
    is_design_limit = permutations.exact or permutations.design_floor > level
    min_p = permutations.design_floor if is_design_limit else permutations.smallest_p
    return ComponentEvidence(verdict, p, min_p, is_design_limit)


def count_shared_outliers(a: ol.Extraction, b: ol.Extraction) -> pd.Series | None:
    """Return the ``overlap`` and ``expected`` overlap of two lists among common genes, or None if ``b``'s is empty."""
    common = a.table.index.intersection(b.table.index)
    first, second = common.intersection(a.outliers), common.intersection(b.outliers)
    return ol.enrich(first, {"second": second}, background=common).loc["second"] if len(second) else None


def can_build_tensor(a: ol.PcaExtraction, b: ol.PcaExtraction) -> bool:
    """Return whether two assays have few enough pairs of samples for a tensor, and enough genes in common."""
    pair_count = len(a.loadings) * len(b.loadings)
    return pair_count <= MAX_SAMPLE_PAIRS and len(a.table.index.intersection(b.table.index)) >= MIN_GENES


def run_pooled_tests(
    study: ol.Study, selections: Mapping[str, ol.Extraction], values: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """Run the paper's pooled tests of each list, on the ``values`` of each assay that it was selected from."""
    scores = {name: selection.table.loc[selection.outliers, "score"] for name, selection in selections.items()}
    tables = {
        (name, assay): ol.pooled_table(
            impute_if_sparse(values[assay]), scores[name], ol.without_lone_groups(layer.groups)
        )
        for name in selections
        for assay, layer in study.layers.items()
        if name in ("tensor", f"{assay} PCA")
    }
    return pd.concat(tables, names=["list", "layer"])


def select_outliers_under_permutations(
    select: Callable[..., ol.PcaExtraction], permutations: int, *, level: float = SIGNIFICANCE_LEVEL
) -> PermutedSelections:
    """Repeat ``select``, which is :func:`pca_fe` bound to its data and options, under permutations of the labels."""
    observed = select(permutations=permutations + 1)
    search, is_fixed = observed.search, len(observed.components) > 1
    # The labels only choose among components, so each component's list is computed once.
    lists = {
        component: observed.outliers if is_fixed else select(components=int(component), permutations=1).outliers
        for component in set(search.null_best)
    }
    columns = {
        "outliers": [len(lists[component]) for component in search.null_best],
        "anova_p": search.null_anova_p,
        "group_p": pd.Series(search.null_anova_p).round(12).rank(method="max", pct=True),
        "component": search.null_best,
        "shared": [lists[component].isin(observed.outliers).sum() for component in search.null_best],
    }
    table = pd.DataFrame(columns).rename_axis("shuffle")[~search.relabellings.ties]
    return PermutedSelections(table, (table[["anova_p", "group_p"]] < level).mean(), table["outliers"].median())


def compare_outliers_by_scale(
    by_scale: Mapping[str, ol.PcaExtraction], test: ol.Differential, q: float
) -> pd.DataFrame:
    """Count each scale's ``outliers``, those ``confirmed`` by ``test``, and those in the most ``abundant`` tenth."""
    is_abundant = test.mean.rank(pct=True) > _ABUNDANT_QUANTILE
    rows = {
        scale: {
            "component": selection.search.best,
            "group_p": selection.group_p,
            "outliers": len(selection.outliers),
            "confirmed": selection.outliers.isin(test.discoveries(q)).sum(),
            "abundant": is_abundant[selection.outliers].sum(),
        }
        for scale, selection in by_scale.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("scale")


def check_assay_samples(study: ol.Study, assay: str, x: ol.Rescaled) -> ol.SampleCheck:
    """Run :func:`check_samples` on the group labels, and on the labels of any categorical ``covariates``."""
    layer = study.layers[assay]
    covariates = pd.DataFrame(layer.covariates)
    named = covariates.filter(study.settings["covariates"] or [])
    factors = named.loc[:, named.nunique() > 1].select_dtypes(exclude="number")
    if factors.empty:
        return ol.check_samples(x, layer.groups, covariates=layer.covariates)
    labels = pd.concat([factors, layer.groups], axis=1)
    designs = ol.comparisons(labels, "~ " + " + ".join(f"`{column}`" for column in labels))
    return ol.check_samples(x, designs, covariates=covariates.drop(columns=factors.columns))


def build_term_paper_metrics(terms: pd.DataFrame, *, q: float = _PAPER_Q) -> dict[str, object]:
    """Return each list's number of enriched terms and each term's status, by the keys of ``published.tsv``."""
    metrics: dict[str, object] = {}
    for name, table in terms.groupby("list"):
        prefix, is_enriched = str(name).split()[0], (table["q_value"] < q).groupby("term").any()
        metrics |= is_enriched.map({True: "yes", False: "no"}).add_prefix(f"{prefix}_").to_dict()
        metrics[f"{prefix}_terms"] = is_enriched.sum()
    return metrics


@dataclass(frozen=True)
class WaspResults:
    """The results for the data sets ``polistes`` and ``polistes_dominula``, with their default parameters.

    Attributes
    ----------
    summary
        By data set: the best ``component`` with its ``group_p`` and ``verdict``, its ``outliers`` and their pooled
        tests, and the moderated test's ``discoveries``. ``deseq2_genes`` is the count of the data's authors.
    loadings
        By sample: its ``dataset``, ``group``, and ``loading`` on that component.
    subsamples
        By design, for random subsets of *P. dominula*: the proportion with a significant component
        (``component_power``), with any significant gene (``gene_power``) and with any outlier (``outlier_rate``),
        and the median number of ``discoveries``.
    """

    summary: pd.DataFrame
    loadings: pd.DataFrame
    subsamples: pd.DataFrame


def load_wasp_results() -> WaspResults:
    """Read the stored results. The counts may not be redistributed, and the chapter must not need a download."""
    return WaspResults(**{path.stem: ol.read_result(path) for path in WASP_RESULT_DIRECTORY.glob("*.tsv")})
