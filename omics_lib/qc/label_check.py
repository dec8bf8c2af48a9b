"""Samples that look like another group than their own. docs/methods/samples.md gives the equations."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb

import numpy as np

from omics_lib.qc.splits import SplitModel

# The tuned thresholds. A displacement is a sample's distance from its labelled group, in within-group SDs.
_MIN_DISPLACEMENT, _SMALL_STUDY_DISPLACEMENT = 2.5, 17
_MIN_UNPAIRED_PROPORTION = 0.75
# Limits on the computation.
_MIN_GENE_COUNT, _MAX_MOVE_COUNT, _RANDOM_SPLIT_COUNT = 500, 10, 2000


@dataclass(frozen=True)
class LabelCheck:
    """The result for one column of labels.

    ``corrected_codes`` has the accepted corrections. ``is_ambiguous`` masks two groups of two that hold a swap, where
    the other two samples would serve as well. ``suspect_codes`` has the best single move or swap, accepted or not,
    which multiplies the score by ``score_ratio``.
    """

    has_errors: bool
    corrected_codes: np.ndarray
    is_ambiguous: np.ndarray
    suspect_codes: np.ndarray
    score_ratio: float


def check_labels(
    values: np.ndarray, codes: np.ndarray, nuisance: np.ndarray, distances: np.ndarray, *, is_sparse: bool
) -> LabelCheck:
    """Test each sample against the other group that has its nearest neighbour, two groups at a time.

    ``is_sparse`` says that the groups are known to differ in only a few genes.
    """
    values = _select_complete_genes(values)
    other_codes = codes[np.where(codes[:, None] == codes, np.inf, distances).argmin(axis=1)]
    pairs = sorted({(min(pair), max(pair)) for pair in zip(codes, other_codes, strict=True) if pair[0] != pair[1]})
    corrected_codes, is_ambiguous = codes.copy(), np.zeros(len(codes), dtype=bool)
    suspect_codes, best_ratio = codes, 1.0
    for pair in pairs:
        members = np.flatnonzero(np.isin(codes, pair))
        observed = codes[members] == pair[1]
        model = SplitModel(values[:, members], nuisance[members], is_sparse=is_sparse)
        if not model.is_estimable(observed):
            continue
        candidates = list(
            _generate_candidate_label_corrections(model, observed, is_movable=np.isin(other_codes[members], pair))
        )
        for ratio, split in candidates:
            if ratio > best_ratio and ((split != observed).sum() == 1 or _is_label_swap(observed, split)):
                suspect_codes, best_ratio = codes.copy(), ratio
                suspect_codes[members] = np.where(split, pair[1], pair[0])
        for _, split in sorted(candidates, key=lambda candidate: -candidate[0]):
            if _are_moved_samples_misclassified(
                model, observed, split, pair_count=len(pairs)
            ) and _outscores_random_labels(model, split):
                moved = members[split != observed]
                if 2 * len(moved) == len(members):
                    is_ambiguous[members] = True
                else:
                    corrected_codes[moved] = other_codes[moved]
                break
    has_errors = bool(is_ambiguous.any() or (corrected_codes != codes).any())
    return LabelCheck(has_errors, corrected_codes, is_ambiguous, suspect_codes, best_ratio)


def _select_complete_genes(values: np.ndarray) -> np.ndarray:
    """Return the complete genes or, if those are few, the most nearly complete, with missing values at the mean."""
    missing_counts = np.isnan(values).sum(axis=1)
    return np.nan_to_num(values[missing_counts <= np.sort(missing_counts)[:_MIN_GENE_COUNT].max(initial=0)])


def _generate_candidate_label_corrections(
    model: SplitModel, observed: np.ndarray, *, is_movable: np.ndarray
) -> Iterator[tuple[float, np.ndarray]]:
    """Move one sample at a time, greedily. Yield each split that outscores ``observed``, after the scores' ratio."""
    split, observed_score = observed, model.score_labellings(observed[None])[0] + 1e-12
    for _ in range(min(np.clip(len(observed) // 5, 2, _MAX_MOVE_COUNT), is_movable.sum())):
        scores = np.where(is_movable & (split == observed), model.score_single_label_changes(split), -np.inf)
        split = split ^ (np.arange(len(split)) == scores.argmax())
        if abs(split.sum() - observed.sum()) > max(2, len(split) // 10):
            return  # so many samples that all deviate in one direction are a subclass
        if scores.max() > observed_score and min(split.sum(), (~split).sum()) >= 2 and model.is_estimable(split):
            yield scores.max() / observed_score, split


def _is_label_swap(observed: np.ndarray, split: np.ndarray) -> bool:
    return bool((split != observed).sum() == 2 and split.sum() == observed.sum())


def _are_moved_samples_misclassified(
    model: SplitModel, observed: np.ndarray, split: np.ndarray, *, pair_count: int
) -> bool:
    """Return whether the samples that ``split`` moves are nearer their new groups, and far from their old ones."""
    predictions = model.predict_labels(split)
    is_predicted = np.isfinite(predictions)
    sides = [predictions[is_predicted & (split == side)] for side in (False, True)]
    if min(map(len, sides)) < 2:
        return False
    first_mean, second_mean = (side.mean() for side in sides)
    sd = np.sqrt(sum(side.var() * len(side) for side in sides) / (is_predicted.sum() - 2)) + 1e-12
    displacements = np.where(observed, second_mean - predictions, predictions - first_mean)[split != observed] / sd
    separation = (second_mean - first_mean) / sd
    # With few possible labellings, an unrecorded class often lies within a swap of the observed one.
    small_study_threshold = _SMALL_STUDY_DISPLACEMENT * comb(len(split), int(split.sum())) ** (-1 / 3)
    threshold = max(_MIN_DISPLACEMENT, small_study_threshold) * pair_count**0.25
    # Atypical samples are common, but two seldom deviate in opposite directions, so a swap needs less evidence.
    if _is_label_swap(observed, split):
        return bool(displacements.mean() > threshold and displacements.min() > separation / 2 > 0)
    return bool(displacements.min() > max(2 * threshold, _MIN_UNPAIRED_PROPORTION * separation) and separation > 0)


def _outscores_random_labels(model: SplitModel, split: np.ndarray) -> bool:
    """Return whether no random split outscores ``split``. Up to ten samples, the draws cover nearly every split."""
    splits = np.random.default_rng(0).random((_RANDOM_SPLIT_COUNT, len(split))) < 0.5
    splits = np.unique(splits ^ splits[:, :1], axis=0)
    has_replicates = np.minimum(splits.sum(axis=1), (~splits).sum(axis=1)) >= 2
    scores = model.score_labellings(np.vstack([split, splits[has_replicates]]))
    return bool(np.isclose(scores[0], scores.max()))
