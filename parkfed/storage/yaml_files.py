"""YAML as people write it: recipes, fleet files and `--set` values."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from parkfed.errors import ParkfedError, first_line
from parkfed.storage.user_files import decode_text

Values = dict[str, Any]

MAX_BYTES = 2**20
MAX_DEPTH = 32
MAX_VALUES = 100_000
_CURES = {
    r"'\t'": " Use spaces in place of tabs.",
    "escape": " Put a Windows path in single quotes.",
}


def read_yaml(path: Path) -> Values:
    values = read_any_yaml(path) or {}
    if not isinstance(values, dict):
        raise ParkfedError(f"{path} must hold settings, each as 'key: value'.")
    return values


def read_any_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ParkfedError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise ParkfedError(f"{path} is over {MAX_BYTES >> 20} MB, too large for settings.")
    return parse_yaml(_with_plain_spaces(decode_text(content, path)), str(path))


def _with_plain_spaces(text: str) -> str:
    """Text from a web page has no-break spaces in its layout, where YAML takes them for letters."""
    return re.sub(r"(?m)^[ \xa0-]+|:\xa0+", lambda found: found[0].replace("\xa0", " "), text)


def parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cure = "".join(cure for sign, cure in _CURES.items() if sign in str(error.problem))
        raise ParkfedError(f"{source}, line {line}: {error.problem}.{cure}") from error
    except RecursionError as error:
        raise ParkfedError(f"{source} is nested over {MAX_DEPTH} deep.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise ParkfedError(f"{source} is not YAML: {first_line(error)}") from error


def dump_yaml(values: Mapping[str, Any]) -> str:
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


class _Dumper(yaml.SafeDumper):
    """Quotes the text that `_Loader` would take for a number."""


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        """Checks the document as its aliases expand it: ten lines can stand for a billion."""
        waiting, visited = [(node, 0)], 0
        while waiting:
            each, depth = waiting.pop()
            if depth > MAX_DEPTH:
                raise _fault(f"it is nested over {MAX_DEPTH} deep", each)
            children = _children(each)
            if (visited := visited + len(children)) > MAX_VALUES:
                raise _fault(f"it expands to over {MAX_VALUES:,} values", each)
            waiting += [(child, depth + 1) for child in children]
        return super().construct_document(node)


def _children(node: yaml.Node) -> list[yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        return node.value if isinstance(node, yaml.SequenceNode) else []
    seen = set()
    for key, _ in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _fault("a key must be a name", key)
        if key.value in seen:  # YAML would silently keep the last
            raise _fault(f"'{key.value}' appears twice", key)
        seen.add(key.value)
        if key.value != "<<":  # a camera may be called 01, on or no
            key.tag = "tag:yaml.org,2002:str"
    return [value for _, value in node.value]


def _fault(problem: str, node: yaml.Node) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _whole_number(loader: _Loader, node: yaml.ScalarNode) -> int | str:
    """YAML 1.1 reads 010 as 8. As text it stays a camera's name, or the schema makes it 10."""
    return int(node.value) if re.fullmatch(r"[-+]?(0|[1-9][\d_]*)", node.value) else node.value


_Loader.add_constructor("tag:yaml.org,2002:int", _whole_number)
# YAML 1.1 reads 1e-3 as text, and Flower's own classes have no schema to convert it.
_EXPONENT = "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]\d+$"), "-+0123456789"
_Loader.add_implicit_resolver(*_EXPONENT)
_Dumper.add_implicit_resolver(*_EXPONENT)
