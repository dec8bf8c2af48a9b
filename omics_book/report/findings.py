"""The results of a test of each gene, in sentences."""

import numpy as np
import pandas as pd

from omics_book.report.formatting import format_count, format_number, format_p_value
from omics_lib.design.design import Design
from omics_lib.differential_expression.differential import Differential
from omics_lib.differential_expression.evidence import Evidence, EvidenceReason
from omics_lib.study.study import Study


def select_top_genes(study: Study, test: Differential, count: int) -> pd.Index:
    """Return the top-ranked genes, with a third of ``count`` reserved for each direction."""
    significant = test.discoveries(study.settings["q"])
    if significant.empty:
        return test.ranking[:count]
    up, down = test.up(study.settings["q"]), test.down(study.settings["q"])
    selected = up[: count // 3].append([down[: count // 3], significant[:count]]).unique()[:count]
    return test.table.loc[selected, "p_value"].sort_values(kind="stable").index


def list_gene_names(study: Study, genes: pd.Index) -> list[str]:
    """Return the names of ``genes`` in order, those with a symbol first."""
    names = study.names(genes)
    return names.iloc[(names == genes).argsort(kind="stable")].tolist()


def describe_significant_genes(test: Differential, study: Study, q: float, *, named: int = 4) -> str:
    """Say how many genes go each way, and name those with the smallest P values."""
    design, up, down, threshold = test.design, test.up(q), test.down(q), describe_fold_change_threshold(test.design)
    if up.empty and down.empty:
        if len(design.changed) > 1:
            return f"No gene shows a significant {design.comparison}{threshold}."
        return f"No gene is differentially expressed{threshold} for {design.comparison} (adjusted P < {q:g})."

    def describe_direction(genes: pd.Index, words: str) -> str:
        names = study.names(genes[: 4 * named]).drop_duplicates()[:named]
        prefix = "" if len(genes) <= named else "top-ranked: "
        return f"{_conjugate_verb(words, len(genes))} ({prefix}{', '.join(names)})."

    (first, words), (second, opposite) = sorted([(up, design.up), (down, design.down)], key=lambda side: side[0].empty)
    opening = (
        f"{format_count(first, 'gene')} {describe_direction(first, f'{words},{threshold}' if threshold else words)}"
    )
    if second.empty:
        return f"{opening} None goes the other way."
    opposite = "are lower" if opposite.startswith("are lower") else "move the other way"
    return f"{opening} {len(second):,} {describe_direction(second, opposite)}"


def describe_fold_change_threshold(design: Design) -> str:
    threshold = design.min_log2_fold_change
    return f" by more than {format_fold_change(threshold)}-fold" if threshold else ""


def describe_gene(test: Differential, study: Study, gene: str, x: pd.DataFrame, q: float) -> str:
    """Say which way a gene goes, by how much, in which samples, and with what confidence."""
    row, interval, design = test.table.loc[gene], test.interval.loc[gene], test.design
    name, significance = study.names(pd.Index([gene])).iloc[0], f"adjusted P = {row['q_value']:.1g}"
    name = f"Gene {name}" if str(name).isdigit() else name
    if pd.isna(row["q_value"]):
        return f"{name} has too few values to be tested."
    if gene not in test.discoveries(q):
        return f"{name} shows no significant difference{describe_fold_change_threshold(design)} ({significance})."
    direction = _conjugate_verb(design.up if row["effect"] > 0 else design.down, 1)
    if design.predictor is not None and len(design.changed) == 1:
        low, high = design.predictor.min(), design.predictor.max()
        fold_change = format_fold_change(row["effect"] * (high - low))
        change = f"{fold_change}-fold from {format_number(low)} to {format_number(high)}"
        return f"{name} {direction}, about {change} ({significance})."
    if np.count_nonzero(design.weights) != 2:
        estimate = (
            f"log2 effect {row['effect']:.2g}, 95% confidence interval {interval['low']:.2g} to {interval['high']:.2g}"
        )
        return f"{name} {direction} ({estimate}; {significance})."
    limits = " to ".join(map(format_fold_change, sorted(interval, key=abs)))
    change = f"is {format_fold_change(row['effect'])} times {direction.removeprefix('is ')}"
    consistency = _describe_agreement_of_samples(x.loc[gene] * np.sign(row["effect"]), design)
    return f"{name} {change} (95% confidence interval {limits}; {significance}){consistency}."


def describe_evidence(test: Differential, evidence: Evidence, q: float) -> str:
    """Say whether the gene list can be believed and why, or what an empty list means."""
    permutation_test = evidence.permutation_test
    others, p_value = permutation_test.others, permutation_test.p_value
    match evidence.reason:
        case EvidenceReason.NO_GENES:
            return f"An empty list does not show that nothing changes. {_describe_detectable_change(test, q)}"
        case EvidenceReason.UNREPLICATED_GROUP:
            group = evidence.unreplicated_groups[0]
            return f"Not from this study. {group} has no biological replicate, so any oddity of it counts as a change."
        case EvidenceReason.PSEUDOREPLICATION:
            return "No. Replicates differ only by Poisson variation, as sequencing lanes do: they are not biological."
        case EvidenceReason.INFLUENTIAL_SAMPLE:
            return f"Not yet. Most of the list depends on one sample, {evidence.stability.rests_on}."
        case EvidenceReason.OMITTED_CONFOUNDER:
            return "Not yet. A sample variable that the model leaves out accounts for much of the difference."
        case EvidenceReason.MATCHED_BY_PERMUTATIONS:
            return (
                f"No. In a permutation test, shuffled labels often give as strong a list ({format_p_value(p_value)})."
            )
        case _ if not len(others):
            return "That cannot be checked: this design allows no permutation of the labels."
    limit = ", the smallest that this design allows" if permutation_test.is_at_design_limit else ""
    result = (
        f"In a test of {len(permutation_test.counts):,} permutations, the {len(others):,} that split the samples "
        "in another way gave a median of "
        f"{format_count(round(np.median(others)), 'gene')}, against {permutation_test.found:,} with the true labels "
        f"({format_p_value(p_value)}{limit})."
    )
    basis = "Random groups of this size seldom give so long a list. " if not evidence.is_significant else ""
    return {
        EvidenceReason.EXCEEDS_PERMUTATIONS: f"Yes. {result} {basis}Expect up to {q * 100:g}% of the list to be false.",
        EvidenceReason.SHORT_LIST: f"Not yet. {result} With so few samples, random groups often give a few genes.",
        EvidenceReason.UNSTABLE_LIST: f"Not yet. {result} But no gene stays significant when samples are left out.",
        EvidenceReason.FEW_PERMUTATIONS: f"Inconclusive. {result} So few replicates cannot rule out chance.",
    }[evidence.reason]


def format_fold_change(log2_effect: float) -> str:
    ratio = 2 ** min(abs(log2_effect), 100)
    return format_number(float(f"{ratio:.2g}" if ratio >= 1.15 else f"{ratio:.3g}"))


def _describe_detectable_change(test: Differential, q: float) -> str:
    predictor = test.design.predictor
    span, scope = (1, "") if predictor is None else (np.ptp(predictor), f" over the range of {predictor.name}")
    change = format_fold_change((test.detectable(q) + test.design.min_log2_fold_change) * span)
    return f"With these samples a typical gene would have to change about {change}-fold{scope} to be significant alone."


def _conjugate_verb(words: str, count: int) -> str:
    """Make a design's words, which follow a plural, agree with ``count`` genes."""
    if count != 1:
        return words
    verb, _, rest = words.partition(" ")
    rest = rest.replace("(or fall less)", "(or falls less)").replace("(or rise less)", "(or rises less)")
    return f"{'is' if verb == 'are' else verb + 's'} {rest}"


def _describe_agreement_of_samples(values: pd.Series, design: Design) -> str:
    """Say how far the samples agree. ``values`` are signed so that the effect is positive."""
    contrast, reference = design.weights.idxmax(), design.weights.idxmin()
    values = values[design.samples].dropna()
    groups = design.groups[values.index]
    if design.blocks is not None:
        cells = values.groupby([design.blocks[values.index], groups])
        differences = cells.mean().unstack().reindex(columns=[reference, contrast]).diff(axis=1)[contrast].dropna()
        if len(differences) and (cells.size() == 1).all():
            count = (differences > 0).sum()
            pairs = f"all {count}" if count == len(differences) else f"{count} of the {len(differences)}"
            return f", and goes that way in {pairs} pairs"
    is_separated = values[groups == contrast].min() > values[groups == reference].max()
    return ", and the two groups do not overlap" if is_separated else ", though the groups overlap"
