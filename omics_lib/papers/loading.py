"""The one way in: parameters to a finished study."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

from omics_lib.datasets.public import load_public_study
from omics_lib.papers.catalogue import find_chapter
from omics_lib.papers.published import read_published_figures
from omics_lib.study.auxiliary_files import attach_auxiliary_files
from omics_lib.study.design import apply_sample_metadata
from omics_lib.study.sample_metadata import set_reference_from_level_order
from omics_lib.study.study import Options, Study


def load_study(chapter: str, **parameters: object) -> Study:
    """Load what a notebook would analyse.

    Parameters
    ----------
    chapter
        The notebook's name.
    **parameters
        Any of its parameters, which ``omics-book params`` lists. An empty text switches off a data set's own choice.

    Returns
    -------
    Study
        The matrices joined to their samples, with the design resolved and the parameters in force.

    Examples
    --------
    >>> load_study("hybrid_fish", dataset="golub")
    Golub's leukaemias (embedded data): expression 5,000 × 38
    """
    declared = find_chapter(chapter)
    settings = declared.resolve_parameters(parameters)
    dataset = declared.datasets[settings["dataset"]]
    dataset.get_input_files()  # names any download that is missing
    study = resolve_name(dataset.loader)(settings) if dataset.loader else load_public_study(settings["dataset"])
    title, infers_subjects = settings["title"] or study.title, parameters.get("subject_column") != ""
    study = replace(attach_auxiliary_files(study, settings), title=title, infers_subjects=infers_subjects)
    with suppress(FileNotFoundError):  # a chapter may have no paper
        study = replace(study, published=read_published_figures(chapter, dataset.published_study))
    return _apply_design_and_prepare(study, declared.prepare, settings)


def select_parameters(chapter: str, variables: Mapping[str, object]) -> dict[str, object]:
    """Select a notebook's parameters from its variables.

    Parameters
    ----------
    chapter, variables
        The notebook's name, and its ``locals()``, which are only read.

    Returns
    -------
    dict
        The arguments for :func:`load_study`.
    """
    return {name: variables[name] for name in find_chapter(chapter).parameter_types if name in variables}


def _apply_design_and_prepare(raw_study: Study, prepare: str | None, settings: Options) -> Study:
    """Everything that follows the reading of files, which a rerun can therefore repeat alone."""
    redesign = partial(_apply_design_and_prepare, raw_study, prepare)
    study = set_reference_from_level_order(
        apply_sample_metadata(replace(raw_study, settings=settings, redesign=redesign))
    )
    return resolve_name(prepare)(study) if prepare else study
