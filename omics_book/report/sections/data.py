"""The data and its design."""

import pandas as pd

from omics_book.report.formatting import format_count, join_names
from omics_book.report.report import Report
from omics_lib.labels import get_levels
from omics_lib.study.notes import filter_notes_by_kind
from omics_lib.study.study import Study


def show_data(report: Report, study: Study) -> None:
    scales = (f"The {name} scale is ‘{layer.scale}’, {layer.scale_reason}." for name, layer in study.layers.items())
    report.show_text(study.origin, *scales, *study.notes)
    design = _count_group_sizes(study)
    if design.shape[1] > 1:
        report.show_table("The design: how many samples each group has.", design)
    elif len(design) > 1:
        sizes = design.iloc[:, 0]
        groups = join_names((f"{size:,} {group}" for group, size in sizes.items()), 20)
        report.show_text(f"There are {format_count(sizes.sum(), 'sample')}: {groups}.")
    for note in filter_notes_by_kind(study.notes, "warning"):
        report.show_warning(note)
    changes = {"Excluded": study.settings["exclude_samples"], "Relabelled": study.settings["relabel"]}
    changed = (f"{done} before analysis: {', '.join(each)}." for done, each in changes.items() if each)
    report.record_method("samples", *changed, *filter_notes_by_kind(study.notes, "normalisation", "source", "units"))


def _count_group_sizes(study: Study) -> pd.DataFrame:
    """Return the samples in each group, by layer or by tissue."""
    columns: dict[str, pd.Series] = {}
    for name, layer in study.layers.items():
        groups = pd.Series("all", layer.values.columns) if layer.groups is None else layer.groups
        parts = (
            {name: groups}
            if layer.tissues is None
            else {t: groups[layer.tissues == t] for t in get_levels(layer.tissues)}
        )
        columns |= {part: labels.value_counts()[get_levels(labels)] for part, labels in parts.items()}
    return pd.DataFrame(columns).fillna(0).astype(int).rename_axis("group")
