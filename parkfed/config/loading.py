"""Reads a recipe by name or from a file, and applies the command line's changes to it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from importlib.resources import files
from itertools import starmap
from pathlib import Path
from typing import Any

from parkfed.config.recipe import Recipe
from parkfed.config.validation import validate
from parkfed.errors import ParkfedError
from parkfed.passwords import redact
from parkfed.storage.yaml_files import Values, dump_yaml, parse_yaml, read_yaml

_EXTENDS = "extends"
MAX_EXTENDS = 8


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("parkfed.configs"))).glob("*.yaml"))}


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


def recipe_within(file: Path, section: str | Values) -> Recipe:
    """The recipe that another file names, or holds."""
    values = {_EXTENDS: section} if isinstance(section, str) else section
    return _resolve(_extended(values, file.parent), (), f"The recipe of {file}")


def changed(recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    """A copy with other values, by dotted key."""
    return _resolve(recipe.model_dump(mode="json"), starmap(_nest, changes.items()), "Recipe")


def with_settings(recipe: Recipe, settings: Sequence[str]) -> Recipe:
    """A copy with other values, from KEY=VALUE pairs."""
    return _resolve(recipe.model_dump(mode="json"), map(_parse_setting, settings), "Recipe")


def to_yaml(recipe: Recipe) -> str:
    return dump_yaml(recipe.model_dump(mode="json"))


def _resolve(values: Values, changes: Iterable[Values], source: str) -> Recipe:
    values = reduce(_merge, changes, values)
    _refuse_passwords(values, source)
    return validate(Recipe, _anchor_paths(values, Path()), source)


def _refuse_passwords(value: Any, source: str, key: str = "") -> None:
    """A recipe is stored with its run, shown in its report and sent to every camera."""
    if isinstance(value, dict):
        for name, inner in value.items():
            _refuse_passwords(inner, source, f"{key}.{name}".lstrip("."))
    elif redact(str(value)) != str(value):
        raise ParkfedError(
            f"{source}: {key} is an address with a password, which a recipe must not hold.\n"
            "Record some of the camera's footage, or download the file, and give that."
        )


def _read(name: str, folder: Path, depth: int = 0) -> Values:
    path = shipped_recipes().get(name, folder / name)
    if not path.is_file():
        raise ParkfedError(
            f"There is no recipe '{name}'. Name a YAML file, or one of: "
            f"{', '.join(shipped_recipes())}."
        )
    if depth > MAX_EXTENDS:
        raise ParkfedError(f"{path} extends itself, or more than {MAX_EXTENDS} other recipes.")
    return _extended(read_yaml(path), path.parent, depth)


def _extended(values: Values, folder: Path, depth: int = 0) -> Values:
    own = {key: value for key, value in values.items() if key != _EXTENDS}
    base = _read(str(values[_EXTENDS]), folder, depth + 1) if _EXTENDS in values else {}
    return _merge(base, _anchor_paths(_merge({}, own), folder))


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
    return _nest(key.strip(), parse_yaml(text, f"--set {key}") if is_yaml else text)


def _nest(dotted_key: str, value: Any) -> Values:
    key, _, rest = dotted_key.partition(".")
    if key == "strategy" and rest not in ("", "name") and isinstance(value, str):
        value = parse_yaml(value, dotted_key)  # Flower's own classes have no schema to convert it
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
        "oracle": anchor("oracle", "teacher") | anchor("oracle", "slot_teacher"),
        "student": anchor("student", "weights") | anchor("student", "architecture"),
        "strategy": anchor("strategy", "name"),
    }
    return values | {name: values[name] | paths for name, paths in anchored.items() if paths}
