"""Subjects' traits, and their association with modules. The experimental unit is the subject, not the sample."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from omics_lib.design.design import build_indicator_matrix, compute_residuals
from omics_lib.design.permutation import compute_permutation_p, relabellings
from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.errors import InputError
from omics_lib.labels import get_levels
from omics_lib.validation import check_probability


def trait_association(
    profiles: pd.DataFrame,
    traits: pd.DataFrame,
    *,
    covariates: pd.DataFrame | None = None,
    q: float = 0.05,
    permutations: int = 10_000,
    seed: int = 0,
) -> pd.DataFrame:
    """Regress each module's profile on each trait, and check whether an association depends on one subject.

    P values come from permuting the subjects. A t test would be anticonservative: a module that is high in one subject
    matches any trait that is extreme in the same one.

    Parameters
    ----------
    profiles, traits, covariates
        Subjects by modules, by traits, and by what to adjust for. A subject with a missing value is excluded from that
        test.
    q
        The false discovery rate at which an association is retested without its most influential subject.
    permutations, seed
        The maximum number of permutations, and the random seed.

    Returns
    -------
    DataFrame
        By module and trait, smallest P first. ``effect`` is the change for one SD of a numeric trait, or
        between the two levels of a category (second minus first, alphabetically); a category with more has none.
        ``same_as`` names a trait from which this one is derived, as an age group is from age: it is tested, but does
        not count again in the others' ``q_value``. ``rests_on`` names a subject without whom the association no longer
        passes q.
    """
    check_probability("q", q)
    profiles = profiles.sort_index()
    traits, adjustments = traits.reindex(profiles.index), pd.DataFrame(covariates, profiles.index)
    get_orders = cache(lambda count: relabellings(pd.Series(range(count)), permutations=permutations, seed=seed).orders)

    @cache
    def regress_on_trait(trait: str, excluded_subject: object = None) -> dict[str, tuple]:
        others = adjustments.drop(columns=trait, errors="ignore")
        usable = traits[trait].notna() & others.notna().all(axis=1) & ~profiles.index.isin([excluded_subject])
        return _regress_eigengenes_on_trait(profiles[usable], traits.loc[usable, trait], others[usable], get_orders)

    rows = {(module, trait): row for trait in traits for module, row in regress_on_trait(trait).items()}
    index = pd.MultiIndex.from_tuples(list(rows), names=["module", "trait"])
    table = pd.DataFrame(list(rows.values()), index, ["subjects", "effect", "p_value", "rests_on"])
    same_as = _find_redundant_traits(traits[index.unique("trait")])
    table.insert(3, "same_as", [same_as.get(trait) for _, trait in rows])
    table.insert(3, "q_value", _adjust_p_over_distinct_traits(table["p_value"], table["same_as"].isna()))

    def find_influential_subject(module: str, trait: str) -> object:
        subject, p = table.loc[(module, trait), "rests_on"], table["p_value"].copy()
        p[p.index.isin([trait], "trait")] = [row[2] for row in regress_on_trait(trait, subject).values()] or 1.0
        return subject if _adjust_p_over_distinct_traits(p, table["same_as"].isna())[module, trait] >= q else None

    table["rests_on"] = [find_influential_subject(*key) if fdr < q else None for key, fdr in table["q_value"].items()]
    return table.sort_values("p_value", kind="stable")


def _regress_eigengenes_on_trait(
    profiles: pd.DataFrame, trait: pd.Series, covariates: pd.DataFrame, get_orders: Callable[[int], np.ndarray]
) -> dict[str, tuple]:
    """Test ``trait`` by permuting each profile's residuals on ``covariates`` (Freedman–Lane), if it is estimable.

    Return by module the subject count, the effect, its P value, and the subject without whom it is weakest.
    """
    nuisance = np.column_stack(
        [np.ones(len(trait)), *(_build_trait_regressors(covariates[name]) for name in covariates)]
    )
    trait_columns, nuisance_count = _build_trait_regressors(trait), nuisance.shape[1]
    matrix = np.column_stack([nuisance, trait_columns])
    if not trait_columns.size or len(matrix) <= matrix.shape[1] or np.linalg.matrix_rank(matrix) < matrix.shape[1]:
        return {}
    basis, y = np.linalg.qr(matrix)[0], profiles.to_numpy()
    residuals = compute_residuals(y.T, nuisance).T
    squares = np.array([column[get_orders(len(y))] @ residuals for column in basis.T]) ** 2
    null_rss = ((residuals**2).sum(axis=0) - squares[:nuisance_count].sum(axis=0)).clip(1e-12)
    explained = (squares[nuisance_count:].sum(axis=0) / null_rss).clip(1e-9)  # rounding errors about 0 must tie
    p = compute_permutation_p(explained[0], explained)
    effects = np.linalg.lstsq(matrix, y)[0][-1] if trait_columns.shape[1] == 1 else np.full(len(p), np.nan)
    unexplained = _compute_leave_one_out_rss(basis, y) / _compute_leave_one_out_rss(basis[:, :nuisance_count], y)
    subjects = profiles.index[unexplained.argmax(axis=0)]
    return {module: (len(y), effects[index], p[index], subjects[index]) for index, module in enumerate(profiles)}


def _compute_leave_one_out_rss(basis: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return subjects by modules: the residual sum of squares without that subject."""
    squares, leverage = (y - basis @ (basis.T @ y)) ** 2, (basis**2).sum(axis=1, keepdims=True)
    return (squares.sum(axis=0) - squares / (1 - leverage).clip(1e-9)).clip(1e-12)


def _adjust_p_over_distinct_traits(p: pd.Series, is_distinct: pd.Series) -> pd.Series:
    return pd.Series(np.where(is_distinct, benjamini_hochberg(p.where(is_distinct)), benjamini_hochberg(p)), p.index)


def _find_redundant_traits(traits: pd.DataFrame) -> dict[str, str]:
    """Map each trait that only bins, renames or rescales a finer trait to that trait."""
    same_as: dict[str, str] = {}
    distinct: list[str] = []
    for name in traits.nunique().sort_values(ascending=False, kind="stable").index:
        if finer := [other for other in traits if other in distinct and _is_derived_trait(traits[name], traits[other])]:
            same_as[name] = finer[0]
        else:
            distinct.append(name)
    return same_as


def _is_derived_trait(coarse: pd.Series, fine: pd.Series) -> bool:
    if (coarse.notna() & fine.isna()).any():
        return False
    pairs = pd.DataFrame({"fine": fine, "coarse": coarse}).dropna().drop_duplicates().sort_values("fine")
    ordered = pairs["coarse"]
    if pairs["fine"].duplicated().any():
        return False
    if not pd.api.types.is_numeric_dtype(fine):
        return ordered.is_unique
    if pd.api.types.is_numeric_dtype(coarse):
        return ordered.is_monotonic_increasing or ordered.is_monotonic_decreasing
    return ordered.ne(ordered.shift()).sum() == ordered.nunique()


def _build_trait_regressors(trait: pd.Series) -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(trait):
        return build_indicator_matrix(trait)[:, 1:] if get_levels(trait) else np.empty((0, 0))
    sd = trait.std()
    return ((trait - trait.mean()) / sd).to_numpy()[:, None] if sd > 0 else np.empty((len(trait), 0))


def trait_families(traits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Group numeric traits by the prefix before a colon in their names. Without any colon they form one family.

    Parameters
    ----------
    traits
        Subjects by traits.

    Returns
    -------
    dict
        Family to the traits that vary, in the subjects that have them all. A family needs four such subjects.
    """
    numeric = traits.select_dtypes("number")
    family = pd.Series({name: name.split(":")[0].strip() for name in numeric if ":" in name}, dtype=object)
    families = {name: numeric[family.index[family == name]] for name in family.unique()} or {"all": numeric}
    complete = {name: table.dropna().loc[:, table.dropna().nunique() > 1] for name, table in families.items()}
    return {name: table for name, table in complete.items() if table.shape[1] and len(table) >= 4}


def cluster_subjects(traits: pd.DataFrame) -> pd.Series:
    """Divide subjects into two clusters by Ward's method on standardised traits.

    Parameters
    ----------
    traits
        Subjects by numeric traits, with no value missing.

    Returns
    -------
    Series
        Each subject's cluster. Cluster 1 is lower in the first trait.
    """
    if traits.isna().any(axis=None) or len(traits) < 2 or (traits.nunique() < 2).any():
        raise InputError("Clustering needs at least two subjects, and traits that are complete and that vary.")
    traits = traits.sort_index()
    cluster = pd.Series(fcluster(linkage((traits - traits.mean()) / traits.std(), "ward"), 2, "maxclust"), traits.index)
    order = traits.iloc[:, 0].groupby(cluster).mean().rank(method="first")
    return "cluster " + cluster.map(order).astype(int).astype(str)
