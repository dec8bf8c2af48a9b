"""What this notebook adds to any study."""

from dataclasses import replace

from omics_lib.errors import format_list
from omics_lib.labels import get_levels
from omics_lib.study.design import resolve_replicates_and_blocks
from omics_lib.study.study import Study


def prepare(study: Study) -> Study:
    expression = study.layers["expression"]
    study = resolve_replicates_and_blocks(replace(study, layers={"expression": expression}))
    return replace(study, title=_build_title(study)) if study.kind == "own" and not study.settings["title"] else study


def _build_title(study: Study) -> str:
    """Return what is compared, since a file's name seldom says."""
    if formula := study.settings["formula"]:
        return f"Expression by {formula.lstrip('~ ')}, in {study.title}"
    *levels, last = get_levels(study.layers["expression"].groups)
    groups = f"{format_list(levels)} and {last}" if len(levels) < 4 else f"{len(levels) + 1} groups"
    return f"Expression in {groups}, from {study.title}"
