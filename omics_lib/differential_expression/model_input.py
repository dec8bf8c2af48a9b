"""What a test starts from: a design, and the fitted model that it shares with other designs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from omics_lib.design.design import Design, build_indicator_matrix
from omics_lib.design.groups import build_group_design
from omics_lib.design.references import get_ordered_levels
from omics_lib.differential_expression.gene_model import GeneModel, fit_gene_model
from omics_lib.differential_expression.variance_components import estimate_group_variances
from omics_lib.errors import InputError, format_list
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.preprocessing.scales import check_not_counts
from omics_lib.validation import align_groups, select_samples, validate_matrix

# variance="auto" leaves the pooled variance when both ratios are reached.
_MIN_SIZE_RATIO, _MIN_VARIANCE_ERROR = 1.5, 1.2


@dataclass(frozen=True, repr=False)
class FittedModel(Rescaled):
    """A :class:`Rescaled` with the fitted models of some designs. Every test reuses them."""

    models: list[GeneModel] = field(default_factory=list)


@dataclass(frozen=True)
class ModelInput:
    design: Design
    model: GeneModel

    def compute_independent_residuals(self) -> tuple[np.ndarray, int]:
        """Return standardised residuals, genes by units, and their degrees of freedom.

        In a comparison between subjects, these are the subjects' means, since only they replicate the contrast.
        """
        design, solution = self.design, self.model.solution
        residuals = (solution.residuals * np.sqrt(solution.observations.weights)).T
        if not design.is_between_subjects:
            return residuals * np.sqrt(design.freedom / solution.freedom.clip(1))[:, None], design.freedom
        members, rho = build_indicator_matrix(design.subjects), solution.observations.precision.correlation
        sizes = members.sum(axis=0)
        within = design.matrix - members @ (members.T @ design.matrix / sizes[:, None])
        freedom = len(sizes) - design.matrix.shape[1] + np.linalg.matrix_rank(within, tol=1e-8)
        return residuals @ (members / np.sqrt(sizes * (1 + (sizes - 1) * rho))), max(int(freedom), 1)


def fit_model(x: Rescaled, designs: Design | Mapping[str, Design]) -> FittedModel:
    """Fit each distinct linear model once, for all the comparisons within it.

    Parameters
    ----------
    x
        What :func:`rescale` returns.
    designs
        One or all of the designs from :func:`comparisons`.

    Returns
    -------
    FittedModel
        Give it in place of ``x`` to any test of those designs. The results are the same, and come sooner.
    """
    listed = [designs] if isinstance(designs, Design) else [resolve_design(x, design) for design in designs.values()]
    rescaled = {each.name: getattr(x, each.name) for each in fields(Rescaled)}
    return FittedModel(**rescaled, models=_fit_shared_models(x, listed))


def resolve_design(x: pd.DataFrame | Rescaled, groups: pd.Series | Design, **options: Any) -> Design:
    """Return ``groups`` if it is a design, or else build one from it and the options of ``build_group_design``."""
    table = x.log if isinstance(x, Rescaled) else x
    validate_matrix(table)
    if not isinstance(x, Rescaled):
        check_not_counts(x)
    options = {name: value for name, value in options.items() if value is not None}
    if not isinstance(groups, Design):
        labels = align_groups(table, groups)[1]
        if levels := get_ordered_levels(groups):
            labels = labels.astype(pd.CategoricalDtype(levels, ordered=True))
        return build_group_design(labels, **options)
    overrides = {name: options.pop(name) for name in ("variance", "min_log2_fold_change") if name in options}
    if options:
        raise InputError(
            f"A design already says what to compare and adjust for. Give {format_list(options)} to comparisons()."
        )
    select_samples(table, groups.samples)
    return replace(groups, **overrides) if overrides else groups


def prepare_model_input(
    x: pd.DataFrame | Rescaled,
    design: Design,
    *,
    weights: pd.DataFrame | None = None,
    trend: bool | None = None,
    share_matrix: bool = False,
) -> ModelInput:
    """Reuse the model that ``x`` holds for ``design`` or, with ``share_matrix``, for any design of the same model."""
    for model in x.models if isinstance(x, FittedModel) and weights is None and trend is None else []:
        if any(each is design or (share_matrix and each.shares_model_with(design)) for each in model.designs):
            return ModelInput(design, model)
    return ModelInput(design, _fit_shared_models(x, [design], weights=weights, trend=trend)[0])


def _fit_shared_models(x: pd.DataFrame | Rescaled, designs: Iterable[Design], **options: Any) -> list[GeneModel]:
    models: dict[tuple[Any, ...], GeneModel] = {}

    def get_model(design: Design, groups: pd.Series | None) -> GeneModel:
        labels = (design.samples, design.subjects, groups)
        key = design.matrix.tobytes(), *(() if each is None else tuple(each) for each in labels)
        if key not in models:
            models[key] = fit_gene_model(x, design, groups, **options)
        return models[key]

    for design in designs:
        if design.variance == "by_group" and design.predictor is not None:
            raise InputError(f"variance='by_group' needs groups, and {design.comparison} is a slope.")
        by_group = design.variance == "by_group"
        if design.variance == "auto" and isinstance(x, Rescaled):
            by_group = _is_pooled_variance_biased(design, get_model(design, None))
        get_model(design, design.groups if by_group else None).designs.append(design)
    return [model for model in models.values() if model.designs]


def _is_pooled_variance_biased(design: Design, model: GeneModel) -> bool:
    """Return whether group sizes differ, and variances differ enough to misstate the contrast's standard error."""
    sizes = design.groups.value_counts().drop(design.weights.index[design.weights == 0])
    if design.predictor is not None or sizes.min() < 3 or sizes.max() < _MIN_SIZE_RATIO * sizes.min():
        return False
    variances = estimate_group_variances(model.solution.observations, design.matrix, pd.factorize(design.groups)[0])
    inverse = np.linalg.pinv(design.matrix)
    actual = np.average(variances, weights=(design.contrast @ inverse) ** 2)
    pooled = np.average(variances, weights=1 - (design.matrix * inverse.T).sum(axis=1))
    return bool(max(actual / pooled, pooled / actual) >= _MIN_VARIANCE_ERROR)
