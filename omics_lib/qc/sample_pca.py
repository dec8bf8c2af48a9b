"""Principal components of the samples, and the sample variables that are associated with them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.labels import clean_labels
from omics_lib.linear_algebra import decompose_gram_matrix, normalise_rows
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.qc.distances import centre_genes_and_samples
from omics_lib.thresholds import SIGNIFICANCE_LEVEL
from omics_lib.validation import check_count, select_samples, validate_matrix

# Adjusted R² of a component on a sample variable, with and without a significant F test.
_MIN_EXPLAINED, _MIN_TENTATIVE_EXPLAINED = 0.3, 0.5
_MIN_MAJOR_VARIANCE_PROPORTION = 0.1


@dataclass(frozen=True)
class SampleMap:
    """The principal components of the samples, and their associations with sample variables.

    Attributes
    ----------
    scores
        Samples by components, which are named PC1, PC2 and so on.
    share
        Each component's proportion of the variance.
    explained
        Sample variables by components: the proportion of the component's variance that the variable explains
        (adjusted R², and at least 0).
    follows
        For each component, the associated variables, the strongest first. They explain over 30% of it, and their F
        tests are significant after Benjamini–Hochberg adjustment.
    correlation
        Samples by samples, over the genes that both have.
    """

    scores: pd.DataFrame
    share: pd.Series
    explained: pd.DataFrame
    follows: dict[str, list[str]]
    correlation: pd.DataFrame

    @property
    def major_components(self) -> list[str]:
        """PC1, and PC2 if it has a tenth of the variance."""
        is_major = self.share.iloc[1:2] >= _MIN_MAJOR_VARIANCE_PROPORTION
        return [*self.share.index[:1], *is_major.index[is_major]]

    @property
    def tentative_associations(self) -> dict[str, str]:
        """For each component with no significant association, the variable that explains over half of it, if any."""
        return {
            name: self.explained[name].idxmax()
            for name, variables in self.follows.items()
            if not variables and self.explained[name].max() > _MIN_TENTATIVE_EXPLAINED
        }

    def __repr__(self) -> str:
        return "\n".join(
            f"{name} ({self.share[name]:.0%}) is associated with {', '.join(map(str, variables)) or 'no variable'}"
            for name, variables in self.follows.items()
        )


def map_samples(x: pd.DataFrame | Rescaled, sheet: pd.DataFrame, *, components: int = 5) -> SampleMap:
    """Compute the samples' principal components, and test each sample variable against them to show batch effects.

    Parameters
    ----------
    x
        What :func:`rescale` returns, or genes by samples on a log scale. For the components, a missing value counts
        as its gene's mean.
    sheet
        A row for each sample. Text columns are factors. A numeric column is fitted as a line and, if it has two
        samples or more for each value on average, also as a factor: a time course need not be linear. Columns with
        one value, or with another text for every sample, are left out. Blank cells are skipped.
    components
        How many components to give, at most.

    Returns
    -------
    SampleMap

    Examples
    --------
    >>> x = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 8)))
    >>> x.iloc[:100, ::2] += 3
    >>> map_samples(x, pd.DataFrame({"group": list("aaaabbbb"), "day": list("mtmtmtmt")}), components=1).follows
    {'PC1': ['day']}
    """
    check_count("components", components)
    x = x.log if isinstance(x, Rescaled) else x
    validate_matrix(x)
    x = select_samples(x, sheet.index)
    values = np.nan_to_num(centre_genes_and_samples(x.to_numpy(dtype=float)))
    values -= values.mean(axis=1, keepdims=True)
    singular_values, axes = decompose_gram_matrix(values.T @ values)
    names = [f"PC{index + 1}" for index in range(min(components, len(singular_values)))]
    scores = pd.DataFrame((axes * singular_values)[:, : len(names)], x.columns, names)
    proportions = pd.Series(singular_values[: len(names)] ** 2 / (singular_values**2).sum(), names, name="share")

    tests = {name: test for name, column in sheet.loc[x.columns].items() if (test := _test_association(scores, column))}
    explained = pd.DataFrame([r_squared for r_squared, _ in tests.values()], list(tests), names, dtype=float)
    p_values = np.reshape([p_values for _, p_values in tests.values()], explained.shape)
    significant = explained.where((benjamini_hochberg(p_values) < SIGNIFICANCE_LEVEL) & (explained > _MIN_EXPLAINED))
    associations = {
        name: list(significant[name].dropna().sort_values(ascending=False, kind="stable").index) for name in names
    }
    return SampleMap(scores, proportions, explained, associations, _compute_correlation(x))


def _test_association(scores: pd.DataFrame, variable: pd.Series) -> tuple[np.ndarray, np.ndarray] | None:
    """Return each component's adjusted R² and the P value of its F test, or None if ``variable`` cannot be tested."""
    is_numeric = pd.api.types.is_numeric_dtype(variable)
    variable = (variable if is_numeric else clean_labels(variable)).dropna()
    sample_count, level_count = len(variable), variable.nunique()
    if level_count < 2:
        return None
    centred_scores = scores.loc[variable.index] - scores.loc[variable.index].mean()
    model_squares = {}  # by the model's degrees of freedom
    if is_numeric:
        centred = variable.astype(float) - variable.astype(float).mean()
        model_squares[1] = (centred @ centred_scores) ** 2 / (centred @ centred)
    if not is_numeric or 2 * level_count <= sample_count:
        model_squares[level_count - 1] = (centred_scores.groupby(variable).transform("mean") ** 2).sum()
    model_df = np.array(list(model_squares))[:, None]
    residual_df = sample_count - 1 - model_df
    if residual_df.min() < 1:
        return None
    unexplained = (1 - pd.DataFrame(model_squares).T / (centred_scores**2).sum()).to_numpy().clip(1e-12)
    adjusted_r_squared = 1 - unexplained * (sample_count - 1) / residual_df
    p_values = fdtrc(model_df, residual_df, (1 / unexplained - 1) * residual_df / model_df)
    # Bonferroni's correction allows for taking the better of two models.
    return adjusted_r_squared.max(axis=0).clip(0), (len(model_squares) * p_values.min(axis=0)).clip(max=1)


def _compute_correlation(x: pd.DataFrame) -> pd.DataFrame:
    """Return ``x.corr()`` by matrix products. pandas takes minutes for hundreds of samples."""
    if x.notna().all(axis=None):
        rows = normalise_rows(x.to_numpy(dtype=float).T)
        return pd.DataFrame(rows @ rows.T, x.columns, x.columns)
    values, is_observed = np.nan_to_num((x - x.mean()).to_numpy(dtype=float)), x.notna().to_numpy(dtype=float)
    gene_counts, sums = (is_observed.T @ is_observed).clip(1), values.T @ is_observed
    squares = (values**2).T @ is_observed - sums**2 / gene_counts
    norms = np.sqrt((squares * squares.T).clip(0))
    products = values.T @ values - sums * sums.T / gene_counts
    return pd.DataFrame(products / np.where(norms > 0, norms, np.nan), x.columns, x.columns)
