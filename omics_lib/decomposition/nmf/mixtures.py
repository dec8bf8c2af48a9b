"""What the profiles of a factorisation are: their proportions in each sample, and the genes that mark them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import xlogy

from omics_lib.decomposition.nmf.fit import Factorisation, validate_non_negative
from omics_lib.decomposition.nmf.solvers import Problem, solve_kl_nmf
from omics_lib.design.permutation import compute_permutation_p, relabellings
from omics_lib.linear_algebra import normalise_rows
from omics_lib.validation import align_labels, align_weights, check_count, check_probability

_MIN_PURITY = 0.9
_MIN_REFIT_CORRELATION = 0.9  # of a profile's proportions before and after the refit
_MIN_ABSENT_GENES = 10  # a single gene could be absent from a sample by chance
MIN_FOLD_CHANGE, MIN_CORRELATION = 2, 0.6
_PUREST_SAMPLE_COUNT = 3


@dataclass(frozen=True)
class Mixtures:
    """The mixture proportions of each sample.

    Attributes
    ----------
    shares
        Classes by samples: the proportion of the sample's signal that each profile supplies.
    purity
        By class: a lower bound on its proportion in its purest sample.
    """

    shares: pd.DataFrame
    purity: pd.Series

    @property
    def classes(self) -> pd.Series:
        """The class with each sample's largest proportion."""
        return self.shares.idxmax().rename("class")

    @property
    def impure(self) -> pd.Index:
        """The classes without a sample that is 90% pure. If there is one, the proportions are only relative."""
        return self.purity.index[self.purity < _MIN_PURITY]

    def __repr__(self) -> str:
        kind = "only relative, since not every profile has a pure sample" if len(self.impure) else "absolute"
        return f"Shares of {len(self.shares)} profiles in {self.shares.shape[1]} samples: {kind}"


@dataclass(frozen=True)
class ProportionTest:
    """The between-group fraction of the variance in proportions (``explained``), its null mean (``chance``) and P.

    ``smallest_p`` is the smallest attainable ``p_value``.
    """

    explained: float
    chance: float
    p_value: float
    smallest_p: float

    def __repr__(self) -> str:
        return f"Groups explain {self.explained:.0%} of the shares; {self.chance:.0%} by chance; P = {self.p_value:.3g}"


def mixtures(result: Factorisation, linear: pd.DataFrame) -> Mixtures:
    """Estimate each sample's proportions of the profiles, on the scale on which RNA mixes.

    The fit is continued from ``result`` on the untransformed values, with the KL loss. If a few abundant genes pull
    it to other profiles, the proportions of ``result`` itself are kept.

    NMF cannot tell a pure sample from the least mixed one. A sample is known to be pure only if it lacks genes that
    the other profiles have, and that is what ``purity`` measures.

    Parameters
    ----------
    result
        A factorisation of these samples, under any transform.
    linear
        Genes by samples, on a linear scale.

    Returns
    -------
    Mixtures

    Examples
    --------
    >>> x = pd.DataFrame(np.random.default_rng(0).gamma(0.2, size=(300, 2)) @ [[1, 0.7, 0], [0, 0.3, 1]])
    >>> from omics_lib import nmf
    >>> mixtures(nmf(x, 2, loss="kl"), x)
    Shares of 2 profiles in 3 samples: absolute
    """
    values, initial = align_to_factorisation(result, linear), result.shares.to_numpy()
    refit = solve_kl_nmf(Problem(values), result.H.to_numpy(), tolerance=1e-4, max_iterations=300, warm_start=True)
    amounts = refit.h * refit.w.sum(axis=0)[:, None]
    proportions = amounts / amounts.sum(axis=0)
    if not (np.vecdot(normalise_rows(proportions), normalise_rows(initial)) >= _MIN_REFIT_CORRELATION).all():
        proportions = initial
    purest = values[:, proportions.argmax(axis=1)]
    purity = np.minimum(proportions.max(axis=1), _estimate_sample_purity(purest / purest.sum(axis=0)))
    return Mixtures(pd.DataFrame(proportions, result.H.index, result.H.columns), pd.Series(purity, result.H.index))


def _estimate_sample_purity(samples: np.ndarray) -> np.ndarray:
    """Return the proportion of each column that remains after subtracting the largest feasible amount of the others."""
    contamination = np.zeros((samples.shape[1], samples.shape[1]))
    for other, levels in enumerate(samples.T):
        expressed_mask = levels >= np.median(levels[levels > 0])
        ratios = samples[expressed_mask] / levels[expressed_mask, None]
        contamination[other] = np.sort(ratios, axis=0)[min(_MIN_ABSENT_GENES, len(ratios) // 20)]
    return (1 - contamination.sum(axis=0) + contamination.diagonal()).clip(0)


def share_test(shares: pd.DataFrame, groups: pd.Series, *, permutations: int = 1000, seed: int = 0) -> ProportionTest:
    """Test whether mixture proportions differ between groups, by a permutation test (as PERMANOVA).

    Unlike a count of samples in the right class, this allows for groups that are mixtures, and gives no credit for
    putting several groups in one class.

    Parameters
    ----------
    shares, groups
        Classes by samples, from a fit that did not use the groups; and each sample's group.
    permutations, seed
        The maximum number of permutations, and the random seed.

    Returns
    -------
    ProportionTest

    Examples
    --------
    >>> share_test(pd.DataFrame([[1, 0.9, 0.9, 0, 0.1, 0.1]]), pd.Series(list("aaabbb")))
    Groups explain 99% of the shares; 20% by chance; P = 0.1
    """
    permuted = relabellings(align_labels(shares.columns, groups, "group"), permutations=permutations, seed=seed)
    centred = shares.to_numpy() - shares.to_numpy().mean(axis=1, keepdims=True)
    sizes = np.bincount(permuted.codes[0])
    between = sum((((permuted.codes == code) @ centred.T) ** 2).sum(axis=1) / size for code, size in enumerate(sizes))
    explained = np.asarray(between) / max((centred**2).sum(), 1e-300)
    p_value = compute_permutation_p(explained[0], explained)
    return ProportionTest(float(explained[0]), float(explained.mean()), p_value, permuted.smallest_p)


def align_to_factorisation(result: Factorisation, x: pd.DataFrame) -> np.ndarray:
    """Return the values of the fitted genes and samples, in the fit's order."""
    return validate_non_negative(align_weights(x, result.W @ result.H, "values"))


def highly_expressed(result: Factorisation, *, share: float = 0.02) -> pd.DataFrame:
    """Select the genes with the largest weights in each column of W. A gene may be selected in several.

    Parameters
    ----------
    result, share
        A factorisation, and the proportion of genes to select from each column of W.

    Returns
    -------
    DataFrame
        Genes by factors: whether the gene is selected.
    """
    check_probability("share", share)
    return result.W.quantile(1 - share) < result.W


def marker_genes(
    result: Factorisation, linear: pd.DataFrame | None = None, *, classes: pd.Series | None = None, top: int = 20
) -> pd.DataFrame:
    """Select marker genes, which are high in one class only. A class without samples has none.

    A marker is at least twice as high in its class as in any other, by the median of each class's three purest
    samples. Over all samples, its correlation with that profile's proportion is at least 0.6. The classes were made
    from the same values, so markers have no P value.

    Parameters
    ----------
    result
        A factorisation.
    linear
        The samples' values on a linear scale. Without them the fitted values are used, which suits only a fit whose
        transform keeps that scale.
    classes
        Each sample's class, if not ``result.classes``.
    top
        The maximum number of markers for each class.

    Returns
    -------
    DataFrame
        By gene, the best first: its ``class``; the ``fold`` over the next class, once a tenth of the median
        gene's level is added to both; that ``correlation``; a ``score`` from 0 (even) to 1 (in one class only); and
        its ``weight`` in W.
    """
    check_count("top", top)
    h, proportions = result.H.to_numpy(), result.shares.to_numpy()
    values = result.W.to_numpy() @ h if linear is None else align_to_factorisation(result, linear)
    classes = result.classes if classes is None else classes[result.H.columns]
    members = classes.to_numpy() == result.H.index.to_numpy()[:, None]
    non_empty = np.flatnonzero(members.any(axis=1))
    sample_counts = members.sum(axis=1).clip(max=_PUREST_SAMPLE_COUNT)
    purest = [np.argsort(-proportions[k] * members[k], kind="stable")[: sample_counts[k]] for k in non_empty]
    levels = np.column_stack([np.median(values[:, samples], axis=1) for samples in purest])
    levels += 0.1 * np.median(values.mean(axis=1)) + 1e-9 * levels.max()
    genes, best_class, ordered = np.arange(len(values)), non_empty[levels.argmax(axis=1)], np.sort(levels, axis=1)
    relative_levels = levels / levels.sum(axis=1, keepdims=True)
    table = pd.DataFrame({"class": result.H.index[best_class]}, result.W.index)
    table["fold"] = ordered[:, -1] / ordered[:, -min(2, len(non_empty))]
    table["correlation"] = np.vecdot(normalise_rows(values), normalise_rows(proportions)[best_class])
    table["score"] = 1 + xlogy(relative_levels, relative_levels).sum(axis=1) / np.log(max(len(non_empty), 2))
    table["weight"] = result.W.to_numpy()[genes, best_class]
    table = table[(table["fold"] >= MIN_FOLD_CHANGE) & (table["correlation"] >= MIN_CORRELATION)]
    ranking_score = np.log(table["fold"]) * table["correlation"] ** 2
    return table.iloc[np.argsort(-ranking_score.to_numpy(), kind="stable")].groupby("class").head(top)
