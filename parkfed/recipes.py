"""Reads a recipe by name or from a file, and applies the command line's changes to it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from importlib.resources import files
from itertools import starmap
from pathlib import Path
from typing import Any

import yaml

from parkfed.config import Recipe
from parkfed.errors import ParkfedError, first_line
from parkfed.validation import validate

Values = dict[str, Any]

_EXTENDS = "extends"
_MAX_EXTENDS = 8
_MAX_BYTES = 2**20


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("configs"))).glob("*.yaml"))}


def load_recipe(
    name: str | Path | None = None,
    *,
    data: str | Path | None = None,
    strategy: str | None = None,
    seed: int | None = None,
    settings: Sequence[str] = (),
) -> Recipe:
    """`settings` are KEY=VALUE pairs. With no name, the recipe is `folders` for data, or `demo`."""
    name = name or ("folders" if data else "demo")
    values = _read(str(name), Path())
    options = {"data": data and {"path": str(data)}, "strategy": strategy, "seed": seed}
    values = _merge(values, {key: value for key, value in options.items() if value is not None})
    return _resolve(values, map(_parse_setting, settings), f"Recipe {name}")


def changed(recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    """A copy with other values, by dotted key."""
    return _resolve(recipe.model_dump(mode="json"), starmap(_nest, changes.items()), "Recipe")


def with_settings(recipe: Recipe, settings: Sequence[str]) -> Recipe:
    """A copy with other values, from KEY=VALUE pairs."""
    return _resolve(recipe.model_dump(mode="json"), map(_parse_setting, settings), "Recipe")


def to_yaml(recipe: Recipe) -> str:
    return yaml.safe_dump(recipe.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"'{key.value}' appears twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 1e-3 as text, and Flower's own classes have no schema to convert it.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]\d+$"), list("-+0123456789")
)


def _resolve(values: Values, changes: Iterable[Values], source: str) -> Recipe:
    return validate(Recipe, _anchor_paths(reduce(_merge, changes, values), Path()), source)


def _read(name: str, folder: Path, depth: int = 0) -> Values:
    path = shipped_recipes().get(name, folder / name)
    if not path.is_file():
        raise ParkfedError(
            f"There is no recipe '{name}'. Name a YAML file, or one of: "
            f"{', '.join(shipped_recipes())}."
        )
    if path.stat().st_size > _MAX_BYTES:
        raise ParkfedError(f"{path} is over 1 MB, too large for a recipe.")
    if depth > _MAX_EXTENDS:
        raise ParkfedError(f"{path} extends itself, or more than {_MAX_EXTENDS} other recipes.")
    try:
        values = _parse(path.read_bytes(), str(path)) or {}
    except OSError as error:
        raise ParkfedError(f"Cannot read {path}: {error.strerror}.") from error
    if not isinstance(values, dict):
        raise ParkfedError(f"{path} must hold settings, as in 'seed: 1'.")
    base = _read(str(values.pop(_EXTENDS)), path.parent, depth + 1) if _EXTENDS in values else {}
    return _merge(base, _anchor_paths(_merge({}, values), path.parent))


def _parse(text: bytes | str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ParkfedError(f"{source}, line {line}: {error.problem}.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ParkfedError(f"{source} is not YAML in UTF-8: {first_line(error)}") from error


def _parse_setting(setting: str) -> Values:
    key, equals, text = setting.partition("=")
    if not (key and equals):
        raise ParkfedError(f"--set takes KEY=VALUE, as in federation.rounds=3, not '{setting}'.")
    if key.startswith("classes."):  # each would replace the one before
        raise ParkfedError(
            "Set all classes at once, as in --set 'classes={car: [car], bus: [bus]}'."
        )
    # Only lists, mappings and null need YAML. The schema converts the rest: a path stays as typed.
    is_yaml = text.startswith(("[", "{")) or text == "null"
    return _nest(key.strip(), _parse(text, f"--set {key}") if is_yaml else text)


def _nest(dotted_key: str, value: Any) -> Values:
    key, _, rest = dotted_key.partition(".")
    if key == "strategy" and rest not in ("", "name") and isinstance(value, str):
        value = _parse(value, dotted_key)  # Flower's own classes have no schema to convert it
    return {key: _nest(rest, value) if rest else value}


def _merge(base: Values, changes: Values) -> Values:
    merged = dict(base)
    for key, value in changes.items():
        if key == "strategy" and isinstance(value, str):
            value = {"name": value}
        old = merged.get(key)
        if isinstance(old, dict) and isinstance(value, dict) and not _replaces(key, old, value):
            value = _merge(old, value)
        merged[key] = value
    return merged


def _replaces(key: str, old: Values, new: Values) -> bool:
    """Classes are given whole, and one strategy's settings mean nothing to another."""
    return key == "classes" or (
        key == "strategy" and new.get("name") not in (None, old.get("name"))
    )


def _anchor_paths(values: Values, folder: Path) -> Values:
    """Make local files absolute, so that a run reads them from any process and folder."""

    def anchor(section: str, key: str, *, may_be_a_name: bool = True) -> Values:
        text = values[section].get(key) if isinstance(values.get(section), dict) else None
        if not isinstance(text, str):
            return {}
        file, colon, class_name = text.rpartition(":") if section == "strategy" else (text, "", "")
        path = folder / Path(file).expanduser()
        is_module = bool(colon) and not file.endswith(".py")
        if not file or is_module or (may_be_a_name and not path.exists()):
            return {}
        return {key: f"{path.resolve()}{colon}{class_name}"}

    anchored = {
        "data": anchor("data", "path", may_be_a_name=False),
        "oracle": anchor("oracle", "teacher"),
        "student": anchor("student", "weights") | anchor("student", "architecture"),
        "strategy": anchor("strategy", "name"),
    }
    return values | {name: values[name] | paths for name, paths in anchored.items() if paths}
