"""The reference pages match the code."""

import inspect
import json
import re

import click
import pytest
from support import build_parameter_flags, run_command, simulate_noise

import omics_lib as ol
from omics_book.runner.api_reference import group_public_names_by_task
from omics_book.runner.cli import app
from omics_lib.papers.catalogue import list_fetchable_datasets
from omics_lib.paths import CONTENT_DIRECTORY

FUNCTION_NAMES = [name for name in dir(ol) if not inspect.isclass(getattr(ol, name))]


def read_page(name):
    return (CONTENT_DIRECTORY / "docs" / name).read_text(encoding="utf-8")


def test_every_public_name_has_a_task():
    assert "Other" not in group_public_names_by_task()


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_public_function_documents_parameters_and_result(name):
    function = getattr(ol, name)
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(function), flags=re.M)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    entries = re.findall(r"^[^\s:][^:\n]*", sections.get("Parameters", ""), re.M)
    assert set(re.findall(r"\w+", " ".join(entries))) == set(inspect.signature(function).parameters)
    assert sections.get("Returns", "").strip()


@pytest.mark.parametrize("name", app.commands)
def test_command_reference_matches_help(name):
    context = click.Context(
        app.commands[name], info_name=f"omics-book {name}", terminal_width=110, **app.context_settings
    )
    assert f"## {name}\n\n```text\n{context.get_help()}\n```" in read_page("commands.md")


def test_fetch_help_names_every_data_set():
    assert set(list_fetchable_datasets()) <= set(re.findall(r"\w+", app.commands["fetch"].help))


def list_defined_names(section):
    """Return the names in the first column of a section's table."""
    return {name for cell in re.findall(r"^\| (`.*?) \|", section, re.M) for name in re.findall("`(.+?)`", cell)}


def test_results_page_defines_every_column_and_record_key(tmp_path, write):
    # Three groups, a swap, a covariate, counts, symbols and gene sets give every optional table and column.
    matrix, groups = simulate_noise(600, [5, 5, 5])
    matrix.iloc[:150, 5:10] += 4
    groups.iloc[[0, 5]] = groups.iloc[[5, 0]].to_numpy()
    counts = (10 * 2**matrix).round().astype(int)
    counts.insert(0, "symbol", [f"SYM{number}" for number in range(len(counts))])
    counts.to_csv(tmp_path / "counts.csv", index_label="gene")
    groups.to_frame().assign(age=[20, 31, 42, 53, 64] * 3).to_csv(tmp_path / "samples.csv", index_label="sample")
    sets = "".join(
        "\t".join([f"set{start}", "", *counts.index[start : start + 30]]) + "\n" for start in range(0, 300, 30)
    )
    inputs = {
        "expression": tmp_path / "counts.csv",
        "samples": tmp_path / "samples.csv",
        "gene_sets": write(sets, "a.gmt"),
    }
    run_command("run", "your_study", *build_parameter_flags(**inputs, covariates="age"), "-o", tmp_path / "out")

    _, *parts = re.split(r"^#{2,3} (\S+).*\n", read_page("results.md"), flags=re.M)
    defined = {title: list_defined_names(section) for title, section in zip(parts[::2], parts[1::2], strict=True)}
    written = {}
    for path in (tmp_path / "out/results").glob("*.tsv"):
        header = path.read_text(encoding="utf-8").partition("\n")[0]
        for pattern, placeholder in {"mean_[abc]": "mean_GROUP", r"s\d+": "SAMPLE", r"PC\d+": "PCn"}.items():
            header = re.sub(rf"\b{pattern}\b", placeholder, header)
        written[path.name] = set(header.split("\t"))
    assert written == {title: names for title, names in defined.items() if title.endswith(".tsv")}
    assert json.loads((tmp_path / "out/run.json").read_text(encoding="utf-8")).keys() <= defined["run.json"]
