"""The paper's enrichment filter, and its follow-up of a module's genes in selected terms."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omics_lib.decomposition.modules.hogsvd import TissueMatrices
from omics_lib.decomposition.modules.profiles import correlation_between, mean_correlation
from omics_lib.differential_expression.multiple_testing import benjamini_hochberg
from omics_lib.enrichment.collections import enrich_lists
from omics_lib.enrichment.overrepresentation import compute_log_overlap_p, term_members
from omics_lib.errors import build_unknown_name_error
from omics_lib.study.study import Study
from omics_lib.thresholds import SIGNIFICANCE_LEVEL

type GeneLists = Mapping[str, pd.Index]
MAX_LISTED_P, _TOP_TERM_COUNT = 0.01, 3


@dataclass(frozen=True)
class FollowUp:
    """A module's genes that are in the selected terms, annotated again.

    Attributes
    ----------
    genes
        Those genes.
    terms, confirmed_count
        The terms that they are enriched for against all genes. ``q_within_terms`` is the adjusted P value against
        the genes of the selected terms, and ``confirmed_count`` is how many terms pass that too.
    members
        By collection: genes by its top-ranked terms, whether the gene is in the term.
    term_correlation, tissue_correlation
        The mean correlation of genes between each pair of those terms, and within each term in each tissue.
    """

    genes: pd.Index
    terms: pd.DataFrame
    confirmed_count: int
    members: dict[str, pd.DataFrame]
    term_correlation: pd.DataFrame
    tissue_correlation: pd.DataFrame


def enrich_modules(modules: GeneLists, study: Study, background: pd.Index) -> pd.DataFrame | None:
    """Test each module against the study's gene sets, by module, collection and term. None if either is lacking."""
    if not (modules and study.gene_sets):
        return None
    lists: dict[Hashable, pd.Index] = dict(modules.items())
    sets, annotation = study.gene_sets, study.annotation
    return enrich_lists(lists, sets, by=["module"], background=background, annotation=annotation, min_size=3)


def select_listed_terms(terms: pd.DataFrame, max_p_value: float = MAX_LISTED_P) -> pd.DataFrame:
    """Return the rows of ``enrich_modules`` that a result table keeps."""
    return terms[terms["p_value"] < max_p_value]


def filter_enriched_modules(modules: GeneLists, terms: pd.DataFrame, q: float = SIGNIFICANCE_LEVEL) -> GeneLists:
    """Apply the paper's filter: keep the modules that have an enriched term."""
    enriched = terms[terms["q_value"] < q].index.unique("module")
    return {name: genes for name, genes in modules.items() if name in enriched}


def annotate_module_subset(
    study: Study, tissues: TissueMatrices, genes: pd.Index, terms: pd.DataFrame
) -> FollowUp | None:
    """Annotate the module's ``genes`` in the ``follow_up`` terms, or in its three top-ranked ``terms``, if it has any.

    Genes that were selected by their terms are bound to be enriched for related terms, so they are also tested against
    all genes of the selected terms.
    """
    background, q = next(iter(tissues.values())).index, study.settings["q"]
    pool = _select_genes_in_follow_up_terms(study, background, terms)
    subset = genes.intersection(pool, sort=False)
    if subset.empty:
        return None
    enrichment = enrich_modules({"subset": subset, "pool": pool}, study, background)
    assert enrichment is not None
    table, pool_overlaps = enrichment.loc["subset"], enrichment.loc["pool"].query("overlap > 0")["overlap"]
    overlaps = table["overlap"].reindex(pool_overlaps.index).to_numpy()
    log_p = compute_log_overlap_p(overlaps, pool_overlaps.to_numpy(), len(subset), len(pool))
    p_values = pd.Series(np.exp(log_p), pool_overlaps.index)
    table = table.assign(q_within_terms=p_values.groupby("collection").transform(benjamini_hochberg))
    enriched = table.loc[table["q_value"] < q, ["name", "overlap", "size", "q_value", "genes", "q_within_terms"]]
    members = {
        name: term_members(subset, sets, _select_top_enriched_terms(table, name), annotation=study.annotation)
        for name, sets in study.gene_sets.items()
        if len(_select_top_enriched_terms(table, name))
    }
    confirmed_count = int((enriched["q_within_terms"] < q).sum())
    return FollowUp(subset, enriched, confirmed_count, members, *_correlate_term_genes(tissues, members))


def _select_top_enriched_terms(terms: pd.DataFrame, collection: str) -> pd.Index:
    rows = terms[terms.index.isin([collection], "collection") & (terms["overlap"] > 1)]
    return rows.index.get_level_values("term")[:_TOP_TERM_COUNT]


def _select_genes_in_follow_up_terms(study: Study, genes: pd.Index, terms: pd.DataFrame) -> pd.Index:
    """Return the ``genes`` in the ``follow_up`` terms, given by id or name, or else in the first collection's best."""
    if requested := study.settings["follow_up"]:
        table = terms.reset_index()
        known = {*table["term"], *table["name"]}
        if unknown := [term for term in requested if term not in known]:
            raise build_unknown_name_error("term to follow up named", unknown[0], known)
        table = table[table["term"].isin(requested) | table["name"].isin(requested)]
        selected = table.groupby("collection")["term"].agg(list).to_dict()
    else:
        first = next(iter(study.gene_sets))
        selected = {first: _select_top_enriched_terms(terms, first)}
    is_member = pd.Series(False, genes)
    for name, term_ids in selected.items():
        is_member |= term_members(genes, study.gene_sets[name], term_ids, annotation=study.annotation).any(axis=1)
    return genes[is_member]


def _correlate_term_genes(
    tissues: TissueMatrices, members: Mapping[str, pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if not members:
        return pd.DataFrame(), pd.DataFrame()
    table = pd.concat(members.values(), axis=1)
    table = table.loc[:, ~table.columns.duplicated()]

    def compute_term_correlations(matrices: TissueMatrices) -> pd.DataFrame:
        return correlation_between(mean_correlation(matrices, table.index), table)

    by_tissue = {name: compute_term_correlations({name: x}).to_numpy().diagonal() for name, x in tissues.items()}
    return compute_term_correlations(tissues), pd.DataFrame(by_tissue, table.columns)
