"""A verdict on each sample of a study."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from omics_lib.design.design import Design, build_nuisance_basis, validate_covariates
from omics_lib.design.model_matrix import combine_label_columns
from omics_lib.errors import InputError, format_list
from omics_lib.labels import get_natural_sort_key
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.qc.distances import (
    centre_genes_and_samples,
    compute_distance_matrix,
    compute_outlier_scores,
    find_duplicate_samples,
    find_outliers,
    mask_last_sample_of_group,
)
from omics_lib.qc.label_check import LabelCheck, check_labels
from omics_lib.validation import align_labels, select_samples, validate_matrix

Labels = Mapping[str, Mapping[str, str]]

# Both are relative to the median sample.
_MIN_DETECTED_RATIO, _LOW_LIBRARY_SIZE_RATIO = 1 / 3, 1 / 4
_UNRESOLVED_REASON = "may be mislabelled: two groups of two hold a swap, and the data cannot say which pair it is"
_SEX_LABELS = {"f", "m", "female", "male", "females", "males", "woman", "man", "women", "men", "xx", "xy"}


@dataclass(frozen=True)
class SampleCheck:
    """Which samples are sound.

    Attributes
    ----------
    table
        By sample: its ``group``; the ``verdict``, which is ``"ok"``, ``"outlier"`` or ``"mislabelled"``; the
        ``reason``, which can follow the sample's name in a sentence; the ``column`` in which a label is wrong, and
        the group that the sample ``looks_like``; the sample that it is a ``copy_of``; its ``nearest`` sample; its
        ``isolation``, which is about 1 for a typical sample; the genes ``detected``; and its ``reads``, for counts.
        Where several columns were checked, names and labels are joined, as in ``"ko / treated"``.
    corrections
        For each column that has wrong labels, the label that each of those samples should have. The ``unresolved``
        samples have none.
    suspects
        In the same form, the move or swap that fits the data best, if the search finds one that fits better than the
        given labels. One often does by chance, so this is no verdict, and no reason to change a label.
    """

    table: pd.DataFrame
    corrections: Labels
    suspects: Labels

    @property
    def flagged(self) -> pd.DataFrame:
        """The rows of the samples that are not ok."""
        return self.table[self.table["verdict"] != "ok"]

    @property
    def unresolved(self) -> pd.DataFrame:
        """The rows of two groups of two that hold a swap. Exchanging either pair of labels would fit equally well."""
        return self.table[(self.table["verdict"] == "mislabelled") & (self.table["looks_like"] == "")]

    @property
    def corrected(self) -> pd.Series:
        """The groups without the outliers and the unresolved samples, and with the corrections applied."""
        retained = self.table[self.table["verdict"] != "outlier"].drop(self.unresolved.index)
        return retained["group"].where(retained["verdict"] == "ok", retained["looks_like"])

    def __repr__(self) -> str:
        lines = [f"{sample} {reason}." for sample, reason in self.flagged["reason"].items()]
        return "\n".join([f"{len(self.table) - len(lines):,} of {len(self.table):,} samples look sound.", *lines])


def check_samples(
    x: pd.DataFrame | Rescaled,
    groups: pd.Series | Design | Mapping[str, Design] | None,
    *,
    blocks: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    counts: pd.DataFrame | None = None,
) -> SampleCheck:
    """Name the samples that failed, that copy another, or that look like another group. Nothing is changed.

    An ``"outlier"`` is nearly empty, is a copy, or is far from every other sample. A sample is ``"mislabelled"`` if it
    sits in another group and the groups are clearly apart once it is moved. The only sample of a group may be as
    different as it likes, and a label is doubted only if both groups would be left with two samples. A swap between
    two groups of two flags all four samples, and has no correction.

    Parameters
    ----------
    x
        What :func:`rescale` returns, or genes by samples on a log2 scale. Values may be missing.
    groups
        Each sample's group, or None if the study has none. Given one or all of the designs from :func:`comparisons`,
        each column of categories that they compare is checked, allowing for the others. A label that follows from
        another column, as genotype does from the animal, is not checked.
    blocks, covariates
        Each sample's subject or batch, and other columns to adjust for. Text columns are categories.
    counts
        The raw counts, from which to take each sample's reads and genes detected, unless ``x`` brings them. Without
        counts, a gene is detected if it has a value above the sample's lowest.

    Returns
    -------
    SampleCheck

    Examples
    --------
    >>> x = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 8)), columns=list("ABCDEFGH"))
    >>> x.iloc[:100, 4:] += 3
    >>> check_samples(x, pd.Series(list("aaababbb"), x.columns))
    6 of 8 samples look sound.
    D is labelled b but looks like a.
    E is labelled a but looks like b.
    """
    if isinstance(x, Rescaled):
        x, counts = x.log, x.given if counts is None and x.depths is not None else counts
    validate_matrix(x)
    metadata, checked_columns = _collect_sample_metadata(x, groups, blocks, covariates)
    x, metadata = select_samples(x, metadata.index), metadata.loc[sorted(metadata.index, key=get_natural_sort_key)]
    table = pd.DataFrame({"group": combine_label_columns(metadata[checked_columns]), "verdict": "ok"}, dtype=object)
    table[["reason", "column", "looks_like", "copy_of", "nearest"]] = ""
    table = table.astype(object).assign(isolation=np.nan).join(_summarise_libraries(x, counts))

    _flag_empty_samples(table)
    if len(names := table.index[table["verdict"] == "ok"]) < 3:
        return SampleCheck(table.loc[x.columns], {}, {})
    values = centre_genes_and_samples(x[names].to_numpy(dtype=float))
    samples = _Samples(metadata.loc[names], values, compute_distance_matrix(values))
    table.loc[names, "nearest"] = names[samples.distances.argmin(axis=1)]
    _flag_duplicates(table, samples)
    samples = samples.drop_flagged(table)
    # One outlier can mask another, so repeat the search until it finds none.
    while len(samples.names) >= 3 and _flag_outliers(table, samples, checked_columns):
        samples = samples.drop_flagged(table)
    corrections, suspects = _flag_wrong_labels(table, samples, checked_columns)
    return SampleCheck(table.loc[x.columns], corrections, suspects)


@dataclass(frozen=True)
class _Samples:
    metadata: pd.DataFrame
    values: np.ndarray
    distances: np.ndarray

    @property
    def names(self) -> pd.Index:
        return self.metadata.index

    def drop_flagged(self, table: pd.DataFrame) -> _Samples:
        is_ok = (table["verdict"][self.names] == "ok").to_numpy()
        if is_ok.all():
            return self
        return _Samples(self.metadata[is_ok], self.values[:, is_ok], self.distances[np.ix_(is_ok, is_ok)])

    def build_covariate_basis(self, excluded_columns: list[str]) -> np.ndarray:
        return build_nuisance_basis(self.names, None, self.metadata.drop(columns=excluded_columns))


def _collect_sample_metadata(
    x: pd.DataFrame,
    groups: pd.Series | Design | Mapping[str, Design] | None,
    blocks: pd.Series | None,
    covariates: pd.DataFrame | None,
) -> tuple[pd.DataFrame, list[str]]:
    """Return all sample variables, and the names of the categorical ones that ``groups`` compares."""
    designs = [groups] if isinstance(groups, Design) else list(groups.values()) if isinstance(groups, Mapping) else []
    if designs and all(isinstance(design, Design) for design in designs):
        metadata, compared = designs[0].sheet, {name for design in designs for name in design.changed}
    elif groups is None:
        metadata, compared = pd.DataFrame(index=x.columns), set()
    else:
        labelled = select_samples(x, groups.index) if isinstance(groups, pd.Series) else x
        labels = align_labels(labelled.columns, groups, "group")
        metadata = labels.astype(object).to_frame(str(labels.name or "group"))
        compared = set(metadata)
    checked_columns = [name for name in metadata if name in compared and metadata[name].dtype == object]
    other_columns = validate_covariates(metadata.index, blocks, covariates, taken=metadata.columns)
    return metadata.assign(**other_columns), checked_columns


def _flag_sample(table: pd.DataFrame, sample: object, verdict: str, reason: str, **details: object) -> None:
    for name, value in {"verdict": verdict, "reason": reason, **details}.items():
        table.loc[sample, name] = value


def _flag_empty_samples(table: pd.DataFrame) -> None:
    median = table["detected"].median()
    for sample, gene_count in table["detected"][table["detected"] < _MIN_DETECTED_RATIO * median].items():
        reason = f"is nearly empty: it detects {gene_count:,} of the usual {median:,.0f} genes"
        _flag_sample(table, sample, "outlier", reason)


def _flag_duplicates(table: pd.DataFrame, samples: _Samples) -> None:
    names = samples.names
    group_codes = pd.factorize(table["group"][names])[0]
    for duplicate, original in find_duplicate_samples(samples.distances, group_codes).items():
        reason = f"is a copy of {names[original]}"
        if group_codes[duplicate] != group_codes[original]:
            reason += ": their labels differ, so check which is the original"
        _flag_sample(table, names[duplicate], "outlier", reason, copy_of=names[original])


def _flag_outliers(table: pd.DataFrame, samples: _Samples, checked_columns: list[str]) -> bool:
    """Return whether any sample was flagged."""
    group_codes = pd.factorize(table["group"][samples.names])[0]
    table.loc[samples.names, "isolation"] = isolation = compute_outlier_scores(
        samples.values, samples.distances, group_codes
    )
    is_outlier = find_outliers(samples.values, isolation, group_codes, samples.build_covariate_basis(checked_columns))
    factors = [pd.factorize(column)[0] for _, column in samples.metadata.items() if column.dtype == object]
    for codes in [group_codes, *factors]:
        is_outlier &= ~mask_last_sample_of_group(is_outlier, isolation, codes)
    for sample in samples.names[is_outlier]:
        _flag_sample(table, sample, "outlier", _describe_outlier(table, sample))
    return bool(is_outlier.any())


def _flag_wrong_labels(table: pd.DataFrame, samples: _Samples, checked_columns: list[str]) -> tuple[Labels, Labels]:
    """Return the corrections and the suspects."""
    observed = samples.metadata[checked_columns]
    results = _check_label_columns(samples, checked_columns)
    suspects = {name: _decode_labels(observed[name], results[name].suspect_codes) for name in list(results)[:1]}
    # A wrong label in one column distorts the check of the others, so correct the clearest and check them again.
    corrected = observed.copy()
    while flagged_columns := [name for name, result in results.items() if result.has_errors]:
        column = flagged_columns[0]
        result = results.pop(column)
        corrected[column] = _decode_labels(observed[column], result.corrected_codes)
        for sample in samples.names[result.is_ambiguous]:
            _flag_sample(table, sample, "mislabelled", _UNRESOLVED_REASON, column=column)
        samples = replace(samples, metadata=samples.metadata.assign(**corrected))
        results = _check_label_columns(samples, list(results))

    is_wrong = corrected != observed
    for sample, looks_like in combine_label_columns(corrected[is_wrong.any(axis=1)]).items():
        reason = f"is labelled {table.loc[sample, 'group']} but looks like {looks_like}"
        column = " / ".join(is_wrong.columns[is_wrong.loc[sample]])
        _flag_sample(table, sample, "mislabelled", reason, column=column, looks_like=looks_like)
    return _find_changed_labels(observed, corrected), _find_changed_labels(observed, pd.DataFrame(suspects))


def _check_label_columns(samples: _Samples, columns: list[str]) -> dict[str, LabelCheck]:
    """Check each column, adjusting for all others. The one whose score a move or swap improves most comes first."""
    results = {}
    for name in columns:
        codes, levels = pd.factorize(samples.metadata[name])
        is_sex = {str(level).casefold() for level in levels} <= _SEX_LABELS
        nuisance = samples.build_covariate_basis([name])
        results[name] = check_labels(samples.values, codes, nuisance, samples.distances, is_sparse=is_sex)
    return dict(sorted(results.items(), key=lambda item: -item[1].score_ratio))


def _decode_labels(labels: pd.Series, codes: np.ndarray) -> pd.Series:
    """Return the labels that ``codes`` stand for, in the coding of ``pd.factorize(labels)``."""
    return pd.Series(labels.unique()[codes], labels.index, dtype=object)


def _find_changed_labels(observed: pd.DataFrame, changed: pd.DataFrame) -> Labels:
    changes = {str(name): column[column != observed[name]].to_dict() for name, column in changed.items()}
    return {name: labels for name, labels in changes.items() if labels}


def _summarise_libraries(x: pd.DataFrame, counts: pd.DataFrame | None) -> pd.DataFrame:
    """Return each sample's number of detected genes and, given ``counts``, its library size."""
    if counts is None:
        values = x.to_numpy(dtype=float)
        return pd.DataFrame({"detected": (values > np.fmin.reduce(values, axis=0)).sum(axis=0)}, x.columns)
    values = validate_matrix(counts, "The count matrix")
    if len(missing := x.columns.difference(counts.columns)):
        raise InputError(f"The count matrix lacks {len(missing)} of the samples: {format_list(missing)}.")
    library_sizes = np.nansum(values, axis=0).round().astype(int)
    return pd.DataFrame({"detected": (values > 0).sum(axis=0), "reads": library_sizes}, counts.columns)


def _describe_outlier(table: pd.DataFrame, sample: object) -> str:
    row = table.loc[sample]
    reason = f"is {row['isolation']:.1f} times as far from the other samples as is usual"
    if "reads" in table and row["reads"] < _LOW_LIBRARY_SIZE_RATIO * (median := table["reads"].median()):
        return f"{reason}, and has only {row['reads']:,} of the usual {median:,.0f} reads"
    if (nearest_group := table["group"][row["nearest"]]) != row["group"]:
        return f"{reason}, and the nearest of them is {nearest_group}, not {row['group']}"
    return reason
