"""The ``projects`` command: a small real study for each student, and a key to what its report will say."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import omics_lib as ol
from omics_book.runner.output import replace_output_directory
from omics_lib.errors import RunError
from omics_lib.io.results import serialise_result

SCENARIOS = ("unmodified", "swapped pair", "failed sample", "no difference")
_GROUP_SIZE, _MAX_DRAWS = 6, 100
_SAMPLE_NAMES = [f"S{number}" for number in range(1, 2 * _GROUP_SIZE + 1)]
_LABELS = pd.Series(np.repeat(["B", "T"], _GROUP_SIZE), pd.Index(_SAMPLE_NAMES, name="sample"), name="group")


def write_student_projects(output: Path, *, student_count: int, seed: int) -> None:
    """Write ``key.tsv``, and a directory with ``expression.csv`` and ``sheet.csv`` for each student."""
    rng, cohort = np.random.default_rng(seed), ol.load_study("your_study", dataset="leukaemia")
    with replace_output_directory(output, ["key.tsv"]) as staging:
        key = {
            f"project_{number:02}": _write_student_project(staging / f"project_{number:02}", cohort, str(scenario), rng)
            for number, scenario in enumerate(rng.permutation(np.resize(SCENARIOS, student_count)), 1)
        }
        table = pd.DataFrame.from_dict(key, orient="index").rename_axis("project")
        (staging / "key.tsv").write_bytes(serialise_result(table))


def _write_student_project(
    directory: Path, cohort: ol.Study, scenario: str, rng: np.random.Generator
) -> dict[str, object]:
    """Draw studies until the analysis of one agrees with ``scenario``, and return its row of the key."""
    directory.mkdir()
    _LABELS.to_csv(directory / "sheet.csv")
    for values, expected_flags in _sample_project_studies(cohort, scenario, rng):
        values.round(2).to_csv(directory / "expression.csv")
        flags, gene_count, verdict = _analyse_student_project(directory)
        expected_verdict = {"no difference": ol.Verdict.EMPTY, "swapped pair": verdict}.get(scenario, "supported")
        if flags == expected_flags and verdict == expected_verdict:
            return {"scenario": scenario, "samples": " ".join(flags), "genes": gene_count, "evidence": str(verdict)}
    raise RunError(f"None of {_MAX_DRAWS} studies showed the scenario '{scenario}'. Choose another seed.")


def _sample_project_studies(
    cohort: ol.Study, scenario: str, rng: np.random.Generator
) -> Iterator[tuple[pd.DataFrame, dict[str, str]]]:
    """Yield expression values, with the verdict that each altered sample should get."""
    patients = cohort.samples.groupby("group").groups
    for _ in range(_MAX_DRAWS):
        b_samples, t_samples = (list(rng.permutation(patients[group])) for group in "BT")
        samples = b_samples[-_GROUP_SIZE:] + (b_samples if scenario == "no difference" else t_samples)[:_GROUP_SIZE]
        values = cohort.layers["expression"].values[samples].set_axis(_SAMPLE_NAMES, axis=1)
        b_name, t_name = (str(rng.choice(_LABELS.index[group == _LABELS])) for group in "BT")
        if scenario == "swapped pair":
            swapped = values.rename(columns={b_name: t_name, t_name: b_name})[_SAMPLE_NAMES]
            yield swapped, dict.fromkeys([b_name, t_name], "mislabelled")
        elif scenario == "failed sample":
            yield values.assign(**{t_name: values[t_name] + rng.normal(0, 1, len(values))}), {t_name: "outlier"}
        else:
            yield values, {}


def _analyse_student_project(directory: Path) -> tuple[dict[str, str], int, ol.Verdict]:
    """Return the flagged samples' verdicts, the gene count and the evidence, as ``your_study`` computes them."""
    study = ol.load_study("your_study", expression=directory / "expression.csv", samples=directory / "sheet.csv")
    designs = ol.comparisons(study.layers["expression"].sheet)
    (design,), normalised = designs.values(), ol.fit_model(study.rescale(groups=designs), designs)
    flags = ol.check_samples(normalised, designs).flagged["verdict"].to_dict()
    return flags, len(ol.differential(normalised, design).discoveries()), ol.assess_evidence(normalised, design).verdict
