"""Tests of each gene for a difference between groups."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from omics_lib.design.design import Design, Variance, build_indicator_matrix
from omics_lib.design.groups import Contrast
from omics_lib.design.permutation import relabellings
from omics_lib.differential_expression.adaptive import run_adaptive_test
from omics_lib.differential_expression.linear_model import fit_genes
from omics_lib.differential_expression.model_input import prepare_model_input, resolve_design
from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.differential_expression.sam import run_sam_test
from omics_lib.errors import InputError
from omics_lib.labels import get_levels
from omics_lib.preprocessing.missing_values import impute_if_sparse
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.validation import check_choice, check_probability

Method = Literal["moderated", "t", "sam", "adaptive"]


@dataclass(frozen=True)
class Differential:
    """A test of each gene.

    Attributes
    ----------
    table
        By gene: ``effect`` (log2 fold change), ``statistic``, ``p_value`` and ``q_value`` (adjusted P value). With
        three or more groups, the t tests add an F test: ``f_statistic``, ``f_p_value`` and ``f_q_value``.
    comparison
        Which way a positive effect points, such as ``"treated − control"``.
    design
        The model and the comparison, with its words.
    mean, group_means
        Each gene's mean on the log scale that was tested: over all samples, and in each of the design's groups.
    error, freedom
        The standard error of each effect, and its degrees of freedom. The adaptive test's own effects have none.
    s0
        SAM's fudge factor.
    response
        From the adaptive test, by sample: ``group``, the estimated ``response`` (the reference's mean is 0 and the
        other group's 1), and ``suspect``, for a sample nearer to the other group than to its own.
    fell_back
        Whether the adaptive test found no response that improves on the labels, and so gave the moderated test.
    correlation
        With a random effect, the consensus correlation between a subject's samples.
    variance_by_group
        Whether each group had its own variance.
    """

    table: pd.DataFrame
    method: str
    design: Design
    mean: pd.Series
    group_means: pd.DataFrame
    error: pd.Series
    freedom: pd.Series
    s0: float | None = None
    response: pd.DataFrame | None = None
    fell_back: bool = False
    correlation: float | None = None
    variance_by_group: bool = False

    @property
    def comparison(self) -> str:
        return self.design.comparison

    @cached_property
    def row_order(self) -> np.ndarray:
        """The row indices of ``table`` with the strongest evidence first, and any untested genes last."""
        genes = self.table.index
        by_name = np.arange(len(genes)) if genes.is_monotonic_increasing else genes.argsort()
        statistics, p_values = self.table[["statistic", "p_value"]].to_numpy()[by_name].T
        return by_name[np.lexsort((-np.abs(statistics), p_values))]

    @property
    def ranking(self) -> pd.Index:
        """Every tested gene, the strongest evidence first."""
        return self._rank_genes(self.table["p_value"].notna())

    def discoveries(self, q: float = 0.05) -> pd.Index:
        """Return the differentially expressed genes (adjusted P value below ``q``), the smallest P value first."""
        return self._rank_genes(self.table["q_value"] < q)

    def up(self, q: float = 0.05) -> pd.Index:
        """Return the significant genes with a positive effect."""
        return self._rank_genes((self.table["q_value"] < q) & (self.table["effect"] > 0))

    def down(self, q: float = 0.05) -> pd.Index:
        """Return the significant genes with a negative effect."""
        return self._rank_genes((self.table["q_value"] < q) & (self.table["effect"] < 0))

    @property
    def interval(self) -> pd.DataFrame:
        """By gene, the ``low`` and ``high`` ends of the effect's 95% confidence interval."""
        codes, distinct = pd.factorize(self.freedom)
        margin = self.error * stdtrit(distinct.to_numpy(), 0.975)[codes]
        return pd.DataFrame({"low": self.table["effect"] - margin, "high": self.table["effect"] + margin})

    def detectable(self, q: float = 0.05) -> float:
        """Return the effect that a gene of median variance needs for 80% power, if no other gene differs."""
        check_probability("q", q)
        tested = self.table["p_value"].notna()
        freedom = self.freedom[tested].median()
        critical_t = -stdtrit(freedom, q / max(tested.sum(), 1) / 2)
        return float(self.error[tested].median() * (critical_t + stdtrit(freedom, 0.8)))

    def __repr__(self) -> str:
        method = f"{self.method} test{' (fell back to moderated)' if self.fell_back else ''}"
        significant = (self.table["q_value"] < 0.05).sum()
        return f"{method} of {self.comparison}: {significant:,} of {len(self.table):,} genes at q < 0.05"

    def _rank_genes(self, is_selected: pd.Series) -> pd.Index:
        return self.table.index[self.row_order[is_selected.to_numpy()[self.row_order]]]


def differential(
    x: pd.DataFrame | Rescaled,
    groups: pd.Series | Design,
    *,
    method: Method = "moderated",
    reference: str | None = None,
    contrast: Contrast = None,
    blocks: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    weights: pd.DataFrame | None = None,
    trend: bool | None = None,
    variance: Variance | None = None,
    min_log2_fold_change: float | None = None,
    permutations: int = 1000,
    seed: int = 0,
) -> Differential:
    """Test each gene for differential expression, with adjusted P values (Benjamini–Hochberg).

    Parameters
    ----------
    x
        What :func:`rescale` returns, or genes by samples on a log scale. Give the former where you can: counts then
        get voom's log scale and precision weights, and fractions are weighed by their coverage.
    groups
        Each sample's group, or a design from :func:`comparisons`, which replaces the four options that describe one.
    method
        ``"moderated"`` is limma's test, ``"t"`` the ordinary one with pooled variance, and ``"sam"`` is SAM.
        ``"adaptive"`` is this project's own, not peer reviewed: it estimates how strongly each sample responded and
        tests against that. The last two use only the two groups compared, and no weights.
        A gene with missing values has its own degrees of freedom, except in SAM, which treats it as
        :func:`pca_fe` does.
    reference, contrast
        The effect is ``contrast`` minus ``reference``: by default the second minus the first in alphabetical order
        (groups of one sample last) or in an ordered Categorical. ``contrast`` may also map groups to weights that add
        up to 0.
    blocks, covariates
        Each sample's subject or batch, and other columns to adjust for. Text columns are factors. Subjects that are
        nested in the groups are a random effect.
    weights
        Genes by samples: each value's precision, in place of any that ``x`` brings.
    trend
        Let the prior variance depend on a gene's mean. By default it does for what :func:`rescale` returns, except
        for counts, whose weights do that job, and it does not for a bare table.
    variance
        ``"pooled"`` gives the groups one variance, and ``"by_group"`` each its own, as edgeR's voomLmFit does. By
        default (``"auto"``) the latter is used for what :func:`rescale` returns if group sizes and variances both
        differ. Only the moderated test uses it.
    min_log2_fold_change
        Test whether the effect exceeds this size, as limma's treat does.
    permutations, seed
        SAM's maximum number of permutations, and the seed that draws them.

    Returns
    -------
    Differential

    Examples
    --------
    >>> x = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 6)))
    >>> x.iloc[:5, 3:] += 8
    >>> differential(x, pd.Series(["control"] * 3 + ["treated"] * 3))
    moderated test of treated − control: 5 of 500 genes at q < 0.05
    """
    check_choice("method", method, get_args(Method))
    options = {"reference": reference, "contrast": contrast, "blocks": blocks, "covariates": covariates}
    design = resolve_design(x, groups, **options, variance=variance, min_log2_fold_change=min_log2_fold_change)
    if method in ("sam", "adaptive"):
        design = _restrict_to_two_groups(design, method)
    if method != "moderated":
        design = replace(design, variance="pooled")
    model = prepare_model_input(x, design, weights=weights, trend=trend).model
    is_moderated, details = method in ("moderated", "adaptive"), dict[str, Any]()
    fit = model.estimate_contrast(design.contrast, moderated=is_moderated)
    if method == "sam":
        fit = fit_genes(model.x.to_numpy(dtype=float), design.matrix, design.contrast[None])
        statistic, p, details["s0"] = _run_sam(model.x, design, permutations, seed)
    else:
        statistic, p = fit.run_t_test(design.min_log2_fold_change)
    effect, error = fit.effects[:, 0], fit.compute_standard_error()
    if method == "adaptive":
        adapted, details["response"] = run_adaptive_test(model.x, design, fit, model.trend or model.is_weighted)
        details["fell_back"] = adapted is None
        if adapted:
            (effect, statistic, p), error = adapted, error * np.nan
    columns = {"effect": effect, "statistic": statistic, "p_value": p, "q_value": benjamini_hochberg(p)}
    if len(design.joint):
        f, f_p = model.run_f_test(design.joint_null_matrix, moderated=is_moderated)
        columns |= {"f_statistic": f, "f_p_value": f_p, "f_q_value": benjamini_hochberg(f_p)}
    if (key := ("means", *design.groups)) not in model.results:
        model.results[key] = _compute_overall_and_group_means(model.x, design.groups)
    genes, (mean, group_means) = model.x.index, model.results[key]
    return Differential(
        table=pd.DataFrame(columns, genes),
        method=method,
        design=design,
        mean=mean,
        group_means=group_means,
        error=pd.Series(error, genes, name="error"),
        freedom=pd.Series(fit.freedom, genes, name="freedom"),
        correlation=None if design.subjects is None else model.solution.observations.precision.correlation,
        variance_by_group=model.variance_groups is not None,
        **details,
    )


def _compute_overall_and_group_means(x: pd.DataFrame, groups: pd.Series) -> tuple[pd.Series, pd.DataFrame]:
    values, members = x.to_numpy(dtype=float), build_indicator_matrix(groups)
    is_observed = ~np.isnan(values)
    sums, counts = np.where(is_observed, values, 0) @ members, is_observed @ members
    overall = pd.Series(sums.sum(axis=1), x.index) / counts.sum(axis=1)
    return overall.rename("mean"), pd.DataFrame(sums, x.index, get_levels(groups)) / counts


def _restrict_to_two_groups(design: Design, method: str) -> Design:
    compared = design.weights[design.weights != 0]
    if len(compared) != 2 or design.subjects is not None or design.min_log2_fold_change:
        raise InputError(
            f"The {method} test compares two groups with no random effect or threshold, unlike {design.words}."
        )
    return design.among(design.samples[design.groups.isin(compared.index)])


def _run_sam(x: pd.DataFrame, design: Design, permutations: int, seed: int) -> tuple[np.ndarray, np.ndarray, float]:
    values = impute_if_sparse(x).to_numpy(dtype=float)
    is_complete = ~np.isnan(values).any(axis=1)
    if not is_complete.any():
        raise InputError("SAM needs genes with values, and most of these have none.")
    permuted = relabellings(design.groups, blocks=design.blocks, permutations=permutations, seed=seed)
    d, p = np.full((2, len(values)), np.nan)
    d[is_complete], p[is_complete], s0 = run_sam_test(values[is_complete], design.nuisance, permuted)
    return d * np.sign(design.weights.iloc[1]), p, s0
