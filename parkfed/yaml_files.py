"""YAML as people write it: recipes, fleet files and `--set` values."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from parkfed.errors import ParkfedError, first_line

Values = dict[str, Any]

MAX_BYTES = 2**20
MAX_DEPTH = 32
MAX_VALUES = 100_000


def read_yaml(path: Path) -> Values:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ParkfedError(f"{path} is over 1 MB, too large for settings.")
        values = parse_yaml(path.read_bytes(), str(path)) or {}
    except OSError as error:
        raise ParkfedError(f"Cannot read {path}: {error.strerror}.") from error
    if not isinstance(values, dict):
        raise ParkfedError(f"{path} must hold settings, each as 'key: value'.")
    return values


def parse_yaml(text: bytes | str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ParkfedError(f"{source}, line {line}: {error.problem}.") from error
    except RecursionError as error:
        raise ParkfedError(f"{source} is nested over {MAX_DEPTH} deep.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise ParkfedError(f"{source} is not YAML in UTF-8: {first_line(error)}") from error


def dump_yaml(values: Mapping[str, Any]) -> str:
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True)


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


# YAML 1.1 reads 1e-3 as text, and Flower's own classes have no schema to convert it.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]\d+$"), list("-+0123456789")
)
