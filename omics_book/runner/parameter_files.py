"""Parameter files: YAML, JSON, or the ``run.json`` of an earlier run."""

import json
from pathlib import Path
from typing import Any

import yaml

from omics_book.runner.record import FORMAT_VERSION
from omics_lib.errors import InputError
from omics_lib.papers.catalogue import find_chapter


def read_parameter_file(chapter: str, path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the parameters in ``path`` and, if it is a run's record, the recorded ``inputs``."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        content = json.loads(text) if path.suffix == ".json" else yaml.load(text, _StringLoader)
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path.name} is not valid YAML or JSON in UTF-8: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path.name} must contain one `name: value` for each parameter.")
    if "format_version" not in content:
        return find_chapter(chapter).resolve_relative_paths(content, path.parent), {}
    if str(content["format_version"]) != str(FORMAT_VERSION):
        raise InputError(f"{path.name} has format_version {content['format_version']}, which needs a newer omics-book.")
    if content.get("chapter") != chapter or not isinstance(content.get("parameters"), dict):
        raise InputError(f"{path.name} does not record a run of {chapter}, but of {content.get('chapter')}.")
    inputs = content.get("inputs", {})
    if not isinstance(inputs, dict) or not all(isinstance(entry, dict) for entry in inputs.values()):
        raise InputError(f"{path.name} is corrupt: `inputs` must map each name to a file and its sha256.")
    return find_chapter(chapter).resolve_relative_paths(content["parameters"], path.parent), inputs


class _StringLoader(yaml.SafeLoader):
    """Loads every scalar but null as a string, so that 007 is not 7 and no is not False. Rejects duplicate keys."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        initial: [resolver for resolver in resolvers if resolver[0].endswith(":null")]
        for initial, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [str(key.value) for key, _ in node.value]
        if duplicates := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"duplicate key '{duplicates[0]}'.")
        return super().construct_mapping(node, deep)
