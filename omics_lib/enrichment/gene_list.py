"""Tests and summaries of selected gene lists."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import scipy  # scipy.stats is slow to import, and loads only when it is used

from omics_lib.labels import get_levels


def pooled_tests(x: pd.DataFrame, in_group: pd.Series, *, scores: pd.Series | None = None) -> pd.Series:
    """Compare a gene list between the samples marked true and the rest, in two ways.

    ``t``, ``wilcoxon`` and ``ks`` pool every gene's values as if each were an independent observation. ``by_sample``
    is a t test of each sample's mean. None of them allows for genes having been chosen on the same samples.

    Parameters
    ----------
    x
        The list's genes by samples.
    in_group
        For each sample, true or false.
    scores
        Each gene's signed score. ``by_sample`` negates the genes with a negative one, so that up- and downregulated
        genes do not cancel.

    Returns
    -------
    Series
        Each test's P.
    """
    result = pd.Series(np.nan, ["t", "wilcoxon", "ks", "by_sample"])
    first, second = (x[in_group.index[mask]].dropna().to_numpy() for mask in (in_group, ~in_group))
    if min(first.size, second.size) < 2 or not (np.ptp(first) and np.ptp(second)):
        return result
    result["t"] = scipy.stats.ttest_ind(first.ravel(), second.ravel(), equal_var=False).pvalue
    result["wilcoxon"] = scipy.stats.mannwhitneyu(first.ravel(), second.ravel()).pvalue
    result["ks"] = scipy.stats.ks_2samp(first.ravel(), second.ravel(), method="asymp").pvalue
    signs = 1 if scores is None else np.sign(scores[x.index])
    means = x[in_group.index].dropna().mul(signs, axis=0).mean()
    result["by_sample"] = scipy.stats.ttest_ind(means[in_group], means[~in_group]).pvalue
    return result


def pooled_table(x: pd.DataFrame, scores: pd.Series, groups: pd.Series) -> pd.DataFrame:
    """Run :func:`pooled_tests` on the genes in the index of ``scores``.

    With over two groups, each is compared with the rest, and genes with positive and negative scores are tested
    separately.

    Parameters
    ----------
    x, groups
        Genes by samples, and each sample's group.
    scores
        For each gene of the list, its signed score.

    Returns
    -------
    DataFrame
        By ``comparison`` and ``genes``: each test's P.
    """
    names = get_levels(groups)
    if len(names) == 2:
        cases = {(f"{names[0]} against {names[1]}", "all"): (names[0], scores.index)}
    else:
        sides = {"positive": scores.index[scores > 0], "negative": scores.index[scores < 0]}
        cases = {(f"{name} against the rest", side): (name, genes) for name in names for side, genes in sides.items()}
    rows = {case: pooled_tests(x.loc[genes], groups == name, scores=scores) for case, (name, genes) in cases.items()}
    return pd.DataFrame(rows).T.rename_axis(["comparison", "genes"])


def recovery(lists: Mapping[str, Collection[str]], planted: Collection[str]) -> pd.DataFrame:
    """Compute each list's power and false discovery proportion against the true positives.

    Parameters
    ----------
    lists
        Lists of genes, by name.
    planted
        The genes that truly differ.

    Returns
    -------
    DataFrame
        By list: genes ``selected``, how many were ``planted``, its ``power``, and its false discovery proportion,
        ``false_share``.
    """
    counts = {name: (len(genes), len(set(genes) & set(planted))) for name, genes in lists.items()}
    table = pd.DataFrame.from_dict(counts, orient="index", columns=["selected", "planted"])
    false_proportion = (table["selected"] - table["planted"]) / table["selected"].clip(lower=1)
    return table.assign(power=table["planted"] / (len(planted) or np.nan), false_share=false_proportion)


def shared_counts(lists: Mapping[str, Collection[str]]) -> pd.DataFrame:
    """Count the genes in the intersection of each pair of lists.

    Parameters
    ----------
    lists
        Lists of genes, by name.

    Returns
    -------
    DataFrame
        Lists by lists. The diagonal holds their sizes.
    """
    sets = {name: set(genes) for name, genes in lists.items()}
    return pd.DataFrame([[len(a & b) for b in sets.values()] for a in sets.values()], list(sets), list(sets))


def intersections(members: pd.DataFrame) -> pd.Series:
    """Count the genes in exactly each combination of lists, as an UpSet plot does.

    Parameters
    ----------
    members
        Genes by lists: true or false.

    Returns
    -------
    Series
        The counts, largest first, indexed by whether the combination includes each list.
    """
    return members[members.any(axis=1)].value_counts().rename("genes")
