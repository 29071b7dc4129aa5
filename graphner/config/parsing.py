"""Reads settings as users write them, and checks each against its dataclass field."""

import difflib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field, fields, replace
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from graphner.errors import GraphnerError

PRESETS = Path(__file__).parent / "presets"


def within(default: Any, low: float, high: float = math.inf) -> Any:
    """A dataclass field for a number with bounds."""
    return field(default=default, metadata={"range": (low, high)})


def parse_assignments(assignments: Iterable[str]) -> dict[str, str]:
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise GraphnerError(f"--set takes key=value, not {assignment!r}.")
        settings[key.strip()] = value.strip()
    return settings


def find_settings_file(preset_or_file: str | Path, model: str) -> Path:
    """The preset NAME is NAME.yaml, or NAME.MODEL.yaml where it differs by model."""
    presets = {}
    for path in PRESETS.glob("*.yaml"):
        name, _, only_for = path.stem.partition(".")
        if only_for in ("", model):
            presets[name] = path
    path = presets.get(str(preset_or_file), Path(preset_or_file))
    if not path.is_file():
        raise GraphnerError(f"{path} is neither a file nor a preset ({', '.join(sorted(presets))}).")
    return path


def read_settings_file(path: Path) -> dict[str, Any]:
    import yaml  # it takes as long to import as the rest of the package

    try:
        settings = yaml.safe_load(path.read_bytes()) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise GraphnerError(f"{path}:{line}: broken YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise GraphnerError(f"{path}: this is not YAML text. Save the file as UTF-8.") from None
    if not isinstance(settings, dict):
        raise GraphnerError(f"{path}: a config file holds lines of the form 'key: value'.")
    return settings


def dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of nested mappings, under a name such as "triaffine.rank"."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def unknown_setting(key: str, known: Iterable[str]) -> GraphnerError:
    def likeness(name: str) -> float:
        forms = (name, name.rpartition(".")[2])
        return max(difflib.SequenceMatcher(None, key, form).ratio() for form in forms)

    return GraphnerError(f"unknown setting {key!r}. Did you mean {max(known, key=likeness)!r}?")


_field_types = cache(get_type_hints)


def with_value[Section](section: Section, key: str, value: Any) -> Section:
    """A copy of a dataclass, with `value` in the field that the last part of `key` names."""
    dataclass: Any = type(section)
    name = key.rpartition(".")[2]
    value = _convert(key, value, _field_types(dataclass)[name])
    metadata = next(each.metadata for each in fields(dataclass) if each.name == name)
    if value is not None and "range" in metadata:
        low, high = metadata["range"]
        if not (low <= value <= high and math.isfinite(value)):
            bounds = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            raise GraphnerError(f"{key} must be {bounds}, not {value}.")
    return replace(section, **{name: value})  # type: ignore[type-var]


def _convert(key: str, value: Any, kind: Any) -> Any:
    """Goes through the value's spelling, so YAML, `--set` and Python values all mean the same."""
    spelling = str(value)
    if get_origin(kind) in (Union, UnionType):
        if spelling.lower() in ("none", "null", "auto"):
            return None
        return _convert(key, value, get_args(kind)[0])
    if kind is bool or get_origin(kind) is Literal:
        allowed = (True, False) if kind is bool else get_args(kind)
        choices = {str(choice).lower(): choice for choice in allowed}
        if spelling.lower() not in choices:
            raise GraphnerError(f"{key} must be one of {', '.join(choices)}, not {value!r}.")
        return choices[spelling.lower()]
    if kind not in (int, float, str):
        raise GraphnerError(f"{key} has the type {kind}. A setting is a bool, int, float, str or Literal.")
    try:
        return kind(spelling)
    except ValueError:
        expected = "a whole number" if kind is int else "a number"
        raise GraphnerError(f"{key} must be {expected}, not {value!r}.") from None
