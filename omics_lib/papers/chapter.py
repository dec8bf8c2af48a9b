"""A chapter's declaration, and the validation and resolution of its parameters."""

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from omics_lib.datasets.registry import Dataset
from omics_lib.errors import InputError, build_unknown_name_error, format_list
from omics_lib.study.parameters import StudyParameters, expand_home_directory

ParameterValues = dict[str, Any]
_FILE_PARAMETERS = ("expression", "samples", "methylation", "regions", "controls", "transcripts")


@dataclass(frozen=True)
class ParameterType:
    """The properties of a parameter's type that the command line needs."""

    description: str
    is_list: bool
    is_path: bool

    def parse_items(self, value: Any) -> list[Any]:
        """Return ``value`` as a list. For a list parameter, a string is parsed as CSV, with optional brackets."""
        if self.is_list and isinstance(value, str):
            rows = csv.reader(io.StringIO(re.sub(r"^\[(.*)\]$", r"\1", value), newline=""), skipinitialspace=True)
            return [item.strip() for row in rows for item in row if item.strip()]
        return list(value) if self.is_list and isinstance(value, list | tuple | range) else [value]


def format_parameter_value(value: object) -> str:
    """Return ``value`` as an argument of ``-p``. For a list, this is the inverse of ``parse_items``."""
    if not isinstance(value, list | tuple):
        return str(value)
    items = map(str, value)
    # csv.writer would not quote a leading bracket, which parse_items strips.
    return ",".join('"' + item.replace('"', '""') + '"' if re.search(r'^\[|[,"\r\n]', item) else item for item in items)


@dataclass(frozen=True)
class Chapter:
    package: str
    parameters: type[StudyParameters]
    datasets: Mapping[str, Dataset]
    fallbacks: Mapping[str, Any] = field(default_factory=dict)  # for parameters that neither user nor data set sets
    required: tuple[str, ...] = ()  # parameters required with user files, besides expression and samples
    prepare: str | None = None  # "module:name" of a function that adapts the loaded Study to the notebook

    @property
    def name(self) -> str:
        return self.package.rpartition(".")[2]

    @cached_property
    def parameter_types(self) -> dict[str, ParameterType]:
        schemas = self.parameters.model_json_schema()["properties"]
        return {name: _build_parameter_type(schema) for name, schema in schemas.items()}

    def validate_parameters(self, requested: Mapping[str, Any]) -> ParameterValues:
        """Return every parameter, converted to its type, with absolute paths. None means unset, and "" disabled."""
        types = self.parameter_types
        for name in requested:
            if name not in types:
                raise build_unknown_name_error(f"parameter of {self.name} named", name, types)
        values = {
            name: types[name].parse_items(value) if types[name].is_list else value
            for name, value in requested.items()
            if value is not None
        }
        optional = [name for name in values if self.parameters.model_fields[name].default is None]
        disabled = {name: "" for name in optional if isinstance(values[name], str | list) and not values[name]}
        try:
            model = self.parameters.model_validate({name: values[name] for name in values if name not in disabled})
        except ValidationError as error:
            first_error = error.errors()[0]
            name = str(first_error["loc"][0])
            cause = first_error.get("ctx", {}).get("error")
            cause = cause or f"must be {types[name].description}, not '{requested[name]}'"
            raise InputError(f"The parameter {name} {cause}.") from error
        values = model.model_dump(mode="json") | disabled
        return values | {"dataset": self._select_dataset_name(values)}

    def resolve_parameters(self, requested: Mapping[str, Any]) -> ParameterValues:
        """Return each parameter's effective value: the user's, else the data set's, else the default."""
        values = self.validate_parameters(requested)
        presets = _drop_overridden_presets({**self.fallbacks, **self.datasets[values["dataset"]].presets}, values)
        return {
            name: presets.get(name) if value is None else None if value == "" else value
            for name, value in values.items()
        }

    def resolve_relative_paths(self, requested: Mapping[str, Any], base_directory: Path) -> ParameterValues:
        """Return ``requested`` with its relative paths joined to ``base_directory``."""
        resolved = dict(requested)
        for name, parameter_type in self.parameter_types.items():
            if parameter_type.is_path and (value := requested.get(name)):
                paths = [
                    str(base_directory / expand_home_directory(path)) for path in parameter_type.parse_items(value)
                ]
                resolved[name] = paths if parameter_type.is_list else paths[0]
        return resolved

    def _select_dataset_name(self, values: ParameterValues) -> str:
        """Return the data set's name. Setting ``expression`` implies ``dataset="own"``."""
        default = self.parameters.model_fields["dataset"].default
        name = "own" if values["dataset"] == default and values["expression"] else values["dataset"]
        if name not in self.datasets:
            raise build_unknown_name_error(f"data set for {self.name} named", name, self.datasets)
        dataset = self.datasets[name]
        if dataset.is_user_supplied:
            if missing := [key for key in ("expression", "samples", *self.required) if not values[key]]:
                raise InputError(f"To run {self.name} on your files, also give: {format_list(missing)}.")
        elif ignored := [key for key in filter(values.get, _FILE_PARAMETERS) if key not in dataset.replaceable_files]:
            raise InputError(
                f"The data set '{name}' has its own files, and would ignore {format_list(ignored)}. "
                "To use yours, give both expression and samples, and leave out dataset."
            )
        return name


def _drop_overridden_presets(presets: ParameterValues, values: ParameterValues) -> ParameterValues:
    """Return ``presets`` without those that conflict with the user's group_column, reference or contrast."""
    if values["group_column"] not in (None, presets.get("group_column")):
        overridden = ["reference", "contrast", "covariates", "parents"]
    else:
        levels = [str(values.get(name)).strip().casefold() for name in ("reference", "contrast")]
        overridden = [name for name in ("reference", "contrast") if presets.get(name, "").casefold() in levels]
    return {name: value for name, value in presets.items() if name not in overridden}


def _build_parameter_type(schema: Mapping[str, Any]) -> ParameterType:
    schema = schema.get("anyOf", [schema])[0]
    is_list, item = "items" in schema, schema.get("items", schema)
    is_path = item.get("format") == "path"
    if "enum" in item:
        description = f"{', '.join(item['enum'][:-1])} or {item['enum'][-1]}"
    elif "exclusiveMinimum" in item:
        description = f"a number above {item['exclusiveMinimum']:g} and below {item['exclusiveMaximum']:g}"
    elif "minimum" in item:
        noun = "whole number" if item["type"] == "integer" else "number"
        description = f"{f'{noun}s' if is_list else f'a {noun}'} from {item['minimum']:,} to {item['maximum']:,}"
    elif is_path:
        description = "paths" if is_list else "a path"
    else:
        description = "true or false" if item["type"] == "boolean" else "names" if is_list else "text"
    return ParameterType(description, is_list, is_path)
