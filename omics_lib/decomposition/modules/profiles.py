"""Summaries of a module: its eigengene, its hub genes, its network, and its leave-one-subject-out stability."""

from collections.abc import Mapping

import networkx as nx
import numpy as np
import pandas as pd

from omics_lib.decomposition.modules.coexpression import compute_correlation_p
from omics_lib.decomposition.modules.hogsvd import TissueMatrices
from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.errors import InputError, format_list
from omics_lib.labels import get_levels
from omics_lib.linear_algebra import normalise_rows
from omics_lib.validation import align_labels


def split_tissues(x: pd.DataFrame, tissues: pd.Series, *, subjects: pd.Series | None = None) -> dict[str, pd.DataFrame]:
    """Split a matrix by tissue. Each tissue needs three subjects, since any two genes correlate perfectly in two.

    Parameters
    ----------
    x, tissues
        Genes by samples on a log scale, and each sample's tissue.
    subjects
        Each sample's subject id. The columns are then subject ids, by which :func:`icegm` pairs tissues, and a
        subject's samples of one tissue are averaged.

    Returns
    -------
    dict
        Tissue to genes by samples, or by subjects.
    """
    tissues = align_labels(x.columns, tissues, "tissue")
    matrices = {tissue: x.loc[:, tissues == tissue] for tissue in get_levels(tissues)}
    if subjects is not None:
        subject_ids = align_labels(x.columns, subjects, "subject")
        matrices = {tissue: x.T.groupby(subject_ids[x.columns].to_numpy()).mean().T for tissue, x in matrices.items()}
    sizes = pd.Series({tissue: matrix.shape[1] for tissue, matrix in matrices.items()})
    if len(sizes) < 2 or sizes.min() < 3:
        summary = format_list(f"{tissue} ({size})" for tissue, size in sizes.sort_values().items())
        raise InputError(f"Shared modules need two or more tissues, each of three or more subjects, not {summary}.")
    return matrices


def eigengenes(matrices: TissueMatrices, modules: Mapping[str, pd.Index]) -> pd.DataFrame:
    """Compute each module's eigengene: the first principal component of its standardised genes.

    Parameters
    ----------
    matrices, modules
        Tissue to genes by samples, and name to genes.

    Returns
    -------
    DataFrame
        Samples by modules, tissue after tissue. It has an SD of 1 in each tissue, and rises with the module's mean
        expression. If the columns are subjects, ``.groupby(level=0).mean()`` gives a row for each.
    """
    return pd.concat(
        pd.DataFrame({name: _compute_eigengene(x.loc[genes]) for name, genes in modules.items()}, x.columns)
        for x in matrices.values()
    )


def hub_genes(matrices: TissueMatrices, modules: Mapping[str, pd.Index]) -> pd.DataFrame:
    """Compute each gene's module membership (kME): its correlation with the eigengene.

    Parameters
    ----------
    matrices, modules
        Tissue to genes by samples, and name to genes.

    Returns
    -------
    DataFrame
        By module and gene, hubs first: the correlation with the eigengene in each tissue, and its mean,
        ``connectivity``.
    """

    def correlate_with_eigengene(x: pd.DataFrame) -> np.ndarray:
        return normalise_rows(x.to_numpy()) @ _compute_eigengene(x) / np.sqrt(x.shape[1] - 1)

    tables = {}
    for name, genes in modules.items():
        table = pd.DataFrame({tissue: correlate_with_eigengene(x.loc[genes]) for tissue, x in matrices.items()}, genes)
        tables[name] = table.assign(connectivity=table.mean(axis=1)).sort_values("connectivity", ascending=False)
    return pd.concat(tables, names=["module", "gene"])


def module_stability(
    matrices: TissueMatrices, modules: Mapping[str, pd.Index], subjects: pd.Series | None = None, *, q: float = 0.05
) -> pd.DataFrame:
    """Leave out each subject in turn, and count the genes of each module that stay co-expressed with the others.

    A gene is retained if it keeps half of its covariance with them, and still correlates with them. Modules are not
    detected again: vectors change order when a subject is removed, which would implicate subjects at random.

    Parameters
    ----------
    matrices, modules
        Tissue to genes by samples, and name to genes.
    subjects
        Each sample's subject id, unless the columns are subject ids.
    q
        The false discovery rate for a gene's correlation, among the module's genes.

    Returns
    -------
    DataFrame
        Subjects by modules: the proportion of the module's genes that are retained without that subject.
    """
    subject_ids = [x.columns if subjects is None else pd.Index(subjects[x.columns]) for x in matrices.values()]
    all_subjects = sorted(set().union(*subject_ids))
    retained = pd.DataFrame(np.nan, pd.Index(all_subjects, name="left_out"), list(modules))
    for name, genes in modules.items():
        normalised = [normalise_rows(x.loc[genes].to_numpy()) for x in matrices.values()]
        full_covariance, _ = _test_gene_module_correlations(normalised)
        for subject in all_subjects:
            subset = [x[:, ids != subject] for x, ids in zip(normalised, subject_ids, strict=True)]
            covariance, p = _test_gene_module_correlations(subset)
            retained.loc[subject, name] = np.mean((covariance >= full_covariance / 2) & (benjamini_hochberg(p) <= q))
    return retained


def _compute_eigengene(x: pd.DataFrame) -> np.ndarray:
    normalised = normalise_rows(x.to_numpy())
    axis = np.linalg.svd(normalised, full_matrices=False)[2][0]
    return axis * np.sqrt(len(axis) - 1) * (1 if normalised.sum(axis=0) @ axis >= 0 else -1)


def _test_gene_module_correlations(tissues: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return each gene's within-tissue covariance with the sum of the other genes, and its one-sided P value."""
    centred = [x - x.mean(axis=1, keepdims=True) for x in tissues if x.size]
    values = np.hstack(centred)
    others, degrees_of_freedom = values.sum(axis=0) - values, max(values.shape[1] - len(centred), 2)
    p_values = compute_correlation_p(np.vecdot(normalise_rows(values), normalise_rows(others)), degrees_of_freedom - 1)
    return np.vecdot(values, others) / degrees_of_freedom, p_values


def mean_correlation(matrices: TissueMatrices, genes: pd.Index) -> pd.DataFrame:
    """Compute the correlation between genes within each tissue, averaged over tissues.

    Parameters
    ----------
    matrices, genes
        Tissue to genes by samples, and the genes to correlate.

    Returns
    -------
    DataFrame
        Genes by genes.
    """
    normalised = np.hstack([normalise_rows(x.loc[genes].to_numpy()) for x in matrices.values()])
    return pd.DataFrame(normalised @ normalised.T / len(matrices), genes, genes)


def correlation_between(correlation: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """Compute the mean correlation between the genes of each pair of groups, without self-correlations.

    Parameters
    ----------
    correlation, members
        Genes by genes, and genes by groups as true or false.

    Returns
    -------
    DataFrame
        Groups by groups.
    """
    membership = members.reindex(correlation.index, fill_value=False).to_numpy(dtype=float)
    off_diagonal = 1 - np.eye(len(membership))
    pair_counts = membership.T @ off_diagonal @ membership
    sums = membership.T @ (correlation.to_numpy() * off_diagonal) @ membership
    return pd.DataFrame(sums / np.where(pair_counts > 0, pair_counts, np.nan), members.columns, members.columns)


def coexpression_network(correlation: pd.DataFrame, *, neighbours: int = 4) -> nx.Graph:
    """Build the k-nearest-neighbour graph of genes, by absolute correlation.

    Parameters
    ----------
    correlation, neighbours
        Genes by genes, and the number of neighbours of each gene.

    Returns
    -------
    networkx.Graph
        Each edge has its ``correlation``.
    """
    values = correlation.to_numpy() * (1 - np.eye(len(correlation)))
    network = nx.Graph()
    network.add_nodes_from(correlation.index)
    for gene, row in zip(correlation.index, values, strict=True):
        for neighbour in np.argsort(-np.abs(row))[: min(neighbours, len(row) - 1)]:
            network.add_edge(gene, correlation.index[neighbour], correlation=round(float(row[neighbour]), 6))
    return network
