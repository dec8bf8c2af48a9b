"""Classes from a factorisation: their agreement with expected classes, in the fitted samples and in new ones."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment, nnls

from omics_lib.decomposition.nmf.fit import Factorisation, Transform, nmf_input, validate_non_negative
from omics_lib.design.permutation import compute_permutation_p, relabellings
from omics_lib.errors import InputError, build_unknown_name_error, format_list
from omics_lib.labels import get_levels
from omics_lib.validation import align_labels, check_choice

Matching = Literal["one_to_one", "majority"]
get_agreement_row = attrgetter("total", "correct", "chance", "p_value")


@dataclass(frozen=True)
class Agreement:
    """How many of ``total`` samples are ``correct``, the mean number under permutation (``chance``), its
    ``p_value``, and the samples ``missed``.
    """

    correct: int
    total: int
    chance: float
    p_value: float
    missed: pd.Index

    def __repr__(self) -> str:
        return f"{self.correct} of {self.total} agree; {self.chance:.1f} by chance; P = {self.p_value:.3g}"


def match_classes(found: pd.Series, expected: pd.Series, *, match: Matching = "one_to_one") -> pd.Series:
    """Rename the found classes so that most samples get their expected class.

    Parameters
    ----------
    found, expected
        Two classes for each sample.
    match
        ``"one_to_one"`` leaves unmatched classes missing. With ``"majority"``, several classes may take the same name.

    Returns
    -------
    Series
        ``found``, renamed.
    """
    counts = pd.crosstab(found, expected.reindex(found.index))
    rows, columns = _pair_found_with_expected_classes(counts.to_numpy(), match)
    return found.map(dict(zip(counts.index[rows], counts.columns[columns], strict=True)))


def _pair_found_with_expected_classes(counts: np.ndarray, match: Matching) -> tuple[np.ndarray, np.ndarray]:
    check_choice("match", match, get_args(Matching))
    if match == "majority":
        return np.arange(len(counts)), counts.argmax(axis=1)
    return linear_sum_assignment(counts, maximize=True)


def class_agreement(
    found: pd.Series,
    expected: pd.Series,
    *,
    match: Matching | None = "one_to_one",
    permutations: int = 1000,
    seed: int = 0,
) -> Agreement:
    """Count the samples in their expected class, with a permutation test.

    Unless ``match`` is None, the classes are first renamed to maximise agreement, under each permutation too: matching
    alone yields substantial agreement.

    Parameters
    ----------
    found, expected
        Two classes for each sample.
    match
        As for :func:`match_classes`, or None to rename nothing.
    permutations, seed
        The maximum number of permutations, and the random seed.

    Returns
    -------
    Agreement

    Examples
    --------
    >>> class_agreement(pd.Series([2, 2, 2, 1, 1, 1]), pd.Series(list("aaabbb")))
    6 of 6 agree; 4.2 by chance; P = 0.1
    """
    expected, found = align_labels(found.index, expected, "expected class"), found.astype(str)
    permuted_codes = relabellings(expected, permutations=permutations, seed=seed).codes
    if match:
        indicators = pd.get_dummies(found).to_numpy(dtype=float).T
        tables = indicators @ (permuted_codes[:, :, None] == np.arange(permuted_codes.max() + 1))
        correct = np.array([table[_pair_found_with_expected_classes(table, match)].sum() for table in tables])
        found = match_classes(found, expected, match=match)
    else:
        found_codes = found.map(dict(zip(expected, permuted_codes[0], strict=True))).to_numpy()
        correct = (permuted_codes == found_codes).sum(axis=1)
    p_value = compute_permutation_p(correct[0], correct)
    return Agreement(int(correct[0]), len(found), float(correct.mean()), p_value, found.index[found != expected])


def find_majority_classes(classes: pd.Series, groups: pd.Series) -> pd.Series:
    """Return each group's most frequent class. Several groups may have the same one."""
    return classes.groupby(groups).agg(lambda group_classes: group_classes.mode()[0])


def project(result: Factorisation, x: pd.DataFrame) -> pd.DataFrame:
    """Estimate H for new samples, with W held fixed and the same loss.

    Parameters
    ----------
    result, x
        A factorisation, and genes by new samples, transformed as the fitted ones were.

    Returns
    -------
    DataFrame
        Factors by samples.
    """
    if len(missing_genes := result.W.index.difference(x.index)):
        raise InputError(f"The new samples lack {len(missing_genes):,} genes of the fit: {format_list(missing_genes)}.")
    w, values = result.W.to_numpy(), validate_non_negative(x.loc[result.W.index])
    orthonormal, triangular = np.linalg.qr(w)
    h = np.column_stack([nnls(triangular, sample)[0] for sample in (orthonormal.T @ values).T])
    if result.loss == "kl":
        h += 0.01 * h.max(axis=0)  # least squares is a good start, but a zero could never grow
        for _ in range(1000):
            previous, h = h, h * (w.T @ (values / (w @ h + 1e-300))) / w.sum(axis=0)[:, None]
            if np.abs(h - previous).max() <= 1e-4 * h.max():
                break
    return pd.DataFrame(h, result.W.columns, x.columns)


@dataclass(frozen=True)
class Replication:
    """The ``table`` has a row for each test design. ``fits`` holds the factorisation that each design refitted."""

    table: pd.DataFrame
    fits: dict[str, Factorisation]

    def __repr__(self) -> str:
        return self.table.drop(columns="missed", errors="ignore").to_string()


def training_samples(
    x: pd.DataFrame, groups: pd.Series, replicates: pd.Series | None, *, chosen: str | None = None
) -> pd.Index:
    """Select a training set: the ``chosen`` replicate set, or the one most correlated with its groups' other samples.

    Only the largest sets are considered. Without a set of three samples whose groups recur elsewhere, all samples are
    used.

    Parameters
    ----------
    x
        Genes by samples, on a log scale.
    groups, replicates
        Each sample's group, and its replicate set if there are any.
    chosen
        The name of a set.

    Returns
    -------
    Index
    """
    if replicates is None and chosen:
        raise InputError("To choose a training set, set replicate_column to the column that holds the replicate sets.")
    if replicates is None:
        return groups.index
    sets, labels = replicates[groups.index].to_numpy(), groups.to_numpy()
    is_replicate_pair = (labels[:, None] == labels) & (sets[:, None] != sets)
    correlation = pd.DataFrame(np.corrcoef(x[groups.index], rowvar=False), columns=groups.index)
    mean_correlation = correlation.where(is_replicate_pair).mean().groupby(sets).mean().dropna()
    sizes = replicates.value_counts()
    usable = [name for name in get_levels(replicates) if name in mean_correlation and sizes[name] >= 3]
    if chosen and chosen not in usable:
        raise build_unknown_name_error("replicate set that can be trained on named", chosen, usable)
    best = chosen or max(usable, key=lambda name: (sizes[name], mean_correlation[name]), default=None)
    return groups.index if best is None else groups.index[sets == best]


def held_out(
    x: pd.DataFrame, trained: Factorisation, groups: pd.Series, transform: Transform
) -> tuple[pd.Series, pd.Series]:
    """Classify the held-out samples of a fit, with W fixed.

    Parameters
    ----------
    x
        Genes by all samples, on a linear scale.
    trained, transform
        A factorisation of some of them, and the transform of its input.
    groups
        Each sample's group.

    Returns
    -------
    tuple of Series
        Each new sample's class, and for every sample the class that its group had in training.
    """
    training = trained.H.columns
    expected = groups.map(find_majority_classes(trained.classes, groups)).dropna().astype(int)
    new_samples = expected.index.difference(training, sort=False)
    return project(trained, nmf_input(x[new_samples], transform, like=x[training])).idxmax(), expected


def replicate_tests(
    x: pd.DataFrame,
    trained: Factorisation,
    groups: pd.Series,
    replicates: pd.Series,
    *,
    transform: Transform,
    refit: Callable[[pd.DataFrame], Factorisation],
    seed: int = 0,
) -> Replication:
    """Test trained classes on each other replicate set, on the training set with the last, and on all samples.

    Each design is scored twice. ``refit`` factorises it afresh and matches the classes, counting training samples
    too. ``held_out`` projects only its new samples onto the trained W, and matches nothing.

    Parameters
    ----------
    x, trained, groups, transform
        As for :func:`held_out`.
    replicates
        Each sample's replicate set.
    refit
        Factorises a matrix as the training set was.
    seed
        The random seed of the permutation tests.

    Returns
    -------
    Replication
    """
    projected, expected = held_out(x, trained, groups, transform)
    training = replicates[trained.H.columns[0]]
    others = [name for name in get_levels(replicates) if name != training]
    designs = {name: [name] for name in others} | {f"{training} + {others[-1]}": [training, others[-1]]}
    if len(others) > 1:
        designs["all"] = [training, *others]
    rows, fits = {}, {}
    for name, sets in designs.items():
        samples = expected.index[replicates[expected.index].isin(sets)]
        new_samples = samples.difference(trained.H.columns)
        if len(samples) < len(trained.H) or new_samples.empty:
            continue
        fits[name] = refit(nmf_input(x[samples], transform))
        refitted = class_agreement(fits[name].classes, expected, seed=seed)
        held = class_agreement(projected[new_samples], expected, match=None, seed=seed)
        rows[name] = *get_agreement_row(refitted), *get_agreement_row(held), ", ".join(map(str, sorted(held.missed)))
    columns = "samples refit refit_chance refit_p new_samples held_out held_out_chance held_out_p missed"
    return Replication(pd.DataFrame(rows.values(), pd.Index(rows, name="design"), columns.split()), fits)
