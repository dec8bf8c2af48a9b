"""Sensitivity analyses: a study's results with its flagged samples, or an unmodelled covariate, dealt with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from omics_lib.errors import InputError
from omics_lib.qc.covariates import UnmodelledCovariates
from omics_lib.qc.sample_check import SampleCheck
from omics_lib.study.study import Study

type Changes = Mapping[str, str | list[str]]
type Results = Mapping[str, float]


@dataclass(frozen=True)
class SensitivityAnalysis:
    """The changed ``parameters``, and some named results ``before`` and ``after`` the change.

    If the changed study cannot be analysed, ``error_message`` says why.
    """

    parameters: Changes
    before: Results = field(default_factory=dict)
    after: Results = field(default_factory=dict)
    error_message: str = ""


def run_sensitivity_analysis(
    study: Study, parameters: Changes, *, before: Results, measure: Callable[[Study], Results]
) -> SensitivityAnalysis | None:
    """Analyse the study again with other parameters, without reading its files again.

    Parameters
    ----------
    study, parameters
        The study, and the changes to its samples or design.
    before, measure
        The named results so far, and the function that computes them from a study.

    Returns
    -------
    SensitivityAnalysis or None
        None if ``parameters`` is empty.
    """
    if not parameters:
        return None
    assert study.redesign
    try:
        return SensitivityAnalysis(parameters, before, measure(study.redesign({**study.settings, **parameters})))
    except InputError as error:
        return SensitivityAnalysis(parameters, error_message=str(error))


def check_corrected_study_is_valid(study: Study, *checks: SampleCheck) -> SensitivityAnalysis | None:
    """Check that the study can be analysed with its flagged samples dealt with, but do not analyse it."""
    return run_sensitivity_analysis(study, build_correction_parameters(study, *checks), before={}, measure=lambda _: {})


def build_correction_parameters(study: Study, *checks: SampleCheck) -> Changes:
    """Return the parameters that exclude the outliers and correct the wrong labels.

    Parameters
    ----------
    study
        The study, whose own ``exclude_samples`` and ``relabel`` are kept.
    *checks
        What :func:`check_samples` returned for each assay.

    Returns
    -------
    dict
        Empty if no sample is flagged.
    """
    group_column = study.settings["group_column"] or "group"
    changes = {
        "exclude_samples": [sample for check in checks for sample in check.table.query("verdict == 'outlier'").index],
        "relabel": [
            f"{sample}={label}" if column == group_column else f"{sample}:{column}={label}"
            for check in checks
            for column, labels in check.corrections.items()
            for sample, label in labels.items()
        ],
    }
    return {name: [*dict.fromkeys([*(study.settings[name] or []), *items])] for name, items in changes.items() if items}


def build_adjustment_parameters(study: Study, covariates: UnmodelledCovariates) -> Changes:
    """Return the parameters that add the most needed covariate to the model."""
    if (column := covariates.most_needed) is None:
        return {}
    if covariates.table.loc[column, "is_pairing"] and not study.settings["subject_column"]:
        return {"subject_column": column}
    return {"covariates": [*(study.settings["covariates"] or []), column]}
