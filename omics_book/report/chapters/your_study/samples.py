"""Flagged samples, and sample variables that the model leaves out."""

from omics_book.report.formatting import join_names
from omics_book.report.report import Report
from omics_book.report.sections.samples import format_cli_options, show_flagged_samples, show_sensitivity_warning
from omics_lib.qc.covariates import UnmodelledCovariates
from omics_lib.qc.sample_check import SampleCheck
from omics_lib.study.sensitivity import SensitivityAnalysis


def show_sample_warnings(
    report: Report,
    check: SampleCheck,
    corrected: SensitivityAnalysis | None,
    covariates: UnmodelledCovariates,
    adjusted: SensitivityAnalysis | None,
) -> None:
    """Warn of flagged samples, of a batch that is confounded, and of a variable that the model should adjust for."""
    if not covariates.explains_labels:
        show_flagged_samples(report, corrected, check)
    for batch, comparison in covariates.confounded.items():
        report.show_warning(
            f"The column {batch} is confounded with {comparison}: it changes only where the groups do. A batch effect "
            "will pass for a difference between the groups, and no analysis can tell the two apart."
        )
    if adjusted is None:
        return
    column = covariates.most_needed
    proportion, is_paired = covariates.table.loc[column, ["r_squared", "is_pairing"]]
    problem = f"The column {column} explains {proportion:.0%} of the residual variance, and the model leaves it out."
    if confounded := covariates.table.loc[column, "confounded_proportion"]:
        problem = (
            f"The column {column} partly coincides with the groups, and accounts for {confounded:.0%} of their "
            "difference in the top-ranked genes. The model leaves it out."
        )
    condition = (
        f"If samples with one {column} belong together" if is_paired else "Unless it results from what you compare"
    )
    show_sensitivity_warning(report, adjusted, problem, f"allowing for {column}", f"{condition}, rerun with")
    if covariates.explains_labels and corrected:
        report.show_warning(
            f"The samples {join_names(check.flagged.index)} look like another group, but not once {column} is allowed "
            f"for. If {column} is a batch, their labels are right, and changing them would turn its effect into a "
            f"false gene list. Only if {column} records what the groups really are, rerun with",
            format_cli_options(corrected.parameters),
        )
