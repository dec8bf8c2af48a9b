"""What only this notebook computes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import pandas as pd

from omics_lib.design.column_roles import is_batch_column
from omics_lib.design.contrasts import ContrastSpec
from omics_lib.design.design import Design
from omics_lib.design.model_matrix import combine_label_columns
from omics_lib.differential_expression.evidence import Evidence, EvidenceReason
from omics_lib.qc.covariates import UnmodelledCovariates, check_samples_and_covariates
from omics_lib.study.sensitivity import build_adjustment_parameters
from omics_lib.study.study import Study

__all__ = [
    "build_adjustment_parameters",
    "check_samples_and_covariates",
    "downgrade_confounded_evidence",
    "match_requested_genes",
    "rank_comparisons",
    "select_comparison_pair",
]
_CREDIBLE_REASONS = (EvidenceReason.EXCEEDS_PERMUTATIONS, EvidenceReason.FEW_PERMUTATIONS)


def downgrade_confounded_evidence(
    evidence: Mapping[str, Evidence], covariates: UnmodelledCovariates
) -> dict[str, Evidence]:
    """Return ``evidence`` with no support for a list that a variable outside the model largely accounts for."""
    return {
        name: replace(each, reason=EvidenceReason.OMITTED_CONFOUNDER)
        if name in covariates.biased_comparisons and each.reason in _CREDIBLE_REASONS
        else each
        for name, each in evidence.items()
    }


def rank_comparisons(designs: Mapping[str, Design], evidence: Mapping[str, Evidence]) -> list[str]:
    """Order the comparisons for a summary: credible lists before others, interactions after those, and batches last."""

    def get_sort_key(name: str) -> tuple[bool, bool, bool]:
        changed, is_credible = designs[name].changed, evidence[name].reason in _CREDIBLE_REASONS
        return all(map(is_batch_column, changed)), not is_credible, len(changed) > 1

    return sorted(designs, key=get_sort_key)


def select_comparison_pair(designs: Mapping[str, Design], order: Sequence[str]) -> dict[str, Design]:
    """Return two comparisons to set side by side: one effect in two conditions, or else two of the same variable."""
    main = designs[order[0]]
    for name, design in ((name, designs[name]) for name in order[1:]):
        is_same_effect = main.spec.within and design.spec.within and main.spec.factors == design.spec.factors
        if is_same_effect and main.shares_model_with(design):
            return {order[0]: main, name: design}
    for design in (designs[name] for name in order):
        *others, factor = design.spec.factors
        if len(others) == 1 and len(others[0].weights) == 2:
            conditions = ({**design.spec.within, others[0].column: level} for level in others[0].weights)
            halves = design.builder.build_designs([ContrastSpec((factor,), within) for within in conditions])
            if Design.shares_model_with(*halves.values()):
                return halves
    for first, second in combinations(order, 2):
        if designs[first].changed == designs[second].changed and designs[first].shares_model_with(designs[second]):
            return {first: designs[first], second: designs[second]}
    return {}


def match_requested_genes(study: Study, names: Iterable[str] | None) -> dict[str, str | None]:
    """Return the row id for each of ``names``, or None. Of several ids with one symbol, the most expressed is used."""
    values = study.layers["expression"].values
    ids, symbols = values.index.str.lower(), study.names(values.index).str.lower().array
    rows = {name: values[(ids == name.lower()) | (symbols == name.lower())] for name in names or []}
    return {name: matches.sum(axis=1).idxmax() if len(matches) else None for name, matches in rows.items()}


def count_significant_genes_by_term(tests: pd.DataFrame, q: float) -> pd.Series:
    """Return the number of significant genes for each term of ``tests``."""
    return (tests["q_value"] < q).groupby(level=0, sort=False).sum()


def find_time_course_variable(design: Design) -> tuple[pd.Series, pd.Series] | None:
    """Return the first reported variable with three or more values such as 0h, 6h and 24h, and the other factors."""
    builder = design.builder
    for name in dict.fromkeys(name for term in builder.reported_terms for name in term):
        parts = design.sheet[name].astype(str).str.extract(r"^(\D*?)(-?\d+\.?\d*)(\D*)$")
        if parts.notna().all(axis=None) and len(parts[[0, 2]].drop_duplicates()) == 1 and parts[1].nunique() > 2:
            others = design.sheet[[factor for factor in builder.list_condition_factors() if factor != name]]
            if not is_batch_column(name) and (parts[1].value_counts() > 1).all():
                return parts[1].astype(float).rename(name), combine_label_columns(others)
    return None
