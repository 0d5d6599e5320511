"""Weights on the wire: a manifest and a few flat arrays, as Flower's cost grows with their number.

Given a reference that both ends hold, parameters travel as their change from it, rounded to a
step of each tensor's own and entropy-coded. BatchNorm statistics always travel exactly.
"""

import json
import operator
import zlib
from typing import TypeVar

import numpy as np
from flwr.app import Array, ArrayRecord
from numpy.typing import NDArray

from parkfed.weights import (
    Weights,
    flatten,
    parameters_of,
    shapes_of,
    statistics_of,
    unflatten,
)

_MANIFEST, _PARAMETERS, _STATISTICS, _STEPS = "manifest", "parameters", "statistics", "steps"
_MAX_CODE = 127
_MAX_MANIFEST_BYTES = 2**19  # about 9,000 tensors
_Shapes = dict[str, tuple[int, ...]]
_Number = TypeVar("_Number", bound=np.generic)
_FAULTS = (
    AttributeError,
    KeyError,
    OverflowError,
    RecursionError,
    TypeError,
    ValueError,
    zlib.error,
)


class MalformedWeightsError(ValueError):
    """The record does not hold the weights that were expected."""


def encode(weights: Weights, reference: Weights | None = None, step: float = 0) -> ArrayRecord:
    """`step` is in units of the RMS of each tensor's change. At 0 nothing is lost."""
    parameters, statistics = parameters_of(weights), statistics_of(weights)
    manifest = json.dumps([shapes_of(parameters), shapes_of(statistics)], sort_keys=True)
    arrays: dict[str, NDArray[np.generic]] = {
        _MANIFEST: np.frombuffer(zlib.compress(manifest.encode()), np.uint8),
        _STATISTICS: flatten(statistics),
    }
    if reference and step and parameters:
        changes = [parameters[name] - reference[name] for name in sorted(parameters)]
        arrays[_STEPS], arrays[_PARAMETERS] = _quantise(changes, step)
    else:
        arrays[_PARAMETERS] = flatten(parameters)
    return ArrayRecord({key: Array(array) for key, array in arrays.items()})


def decode(record: ArrayRecord, reference: Weights | None = None) -> Weights:
    """With a reference, the weights must have exactly its names and shapes."""
    try:
        shapes, statistic_shapes = _read_manifest(record[_MANIFEST])
        if reference is not None:
            _check_shapes(shapes, shapes_of(parameters_of(reference)))
            _check_shapes(statistic_shapes, shapes_of(statistics_of(reference)))
        if reference and _STEPS in record:
            parameters = _apply_changes(record, parameters_of(reference))
        else:
            parameters = unflatten(_values(record[_PARAMETERS], np.float32), shapes)
        return parameters | unflatten(_values(record[_STATISTICS], np.float32), statistic_shapes)
    except _FAULTS as error:
        raise MalformedWeightsError(str(error)) from error


def _quantise(
    changes: list[NDArray[np.float32]], step: float
) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    coder = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)  # the codes hold no repeated runs
    steps, coded = [], []
    # A change that is not finite gives a step that is not finite, which the receiver notices.
    with np.errstate(invalid="ignore", over="ignore"):
        for change in changes:
            rms = np.sqrt(np.mean(np.square(change, dtype=np.float64)))
            size = np.float32(np.maximum(step * rms, np.abs(change).max() / _MAX_CODE))
            codes = np.rint(change / (size or 1)).clip(-_MAX_CODE, _MAX_CODE).astype(np.int8)
            steps.append(size)
            coded.append(coder.compress(codes.tobytes()))
    return np.array(steps), np.frombuffer(b"".join([*coded, coder.flush()]), np.uint8)


def _apply_changes(record: ArrayRecord, reference: Weights) -> Weights:
    count = sum(tensor.size for tensor in reference.values())
    codes = np.frombuffer(_inflate(record[_PARAMETERS], count), np.int8).astype(np.float32)
    changes = unflatten(codes, shapes_of(reference))
    steps = _values(record[_STEPS], np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        return {
            name: reference[name] + change * step
            for (name, change), step in zip(changes.items(), steps, strict=True)
        }


def _read_manifest(array: Array) -> list[_Shapes]:
    return [
        {name: tuple(map(operator.index, shape)) for name, shape in part.items()}
        for part in json.loads(_inflate(array, _MAX_MANIFEST_BYTES))
    ]


def _values(array: Array, kind: type[_Number]) -> NDArray[_Number]:
    """Skips the .npy header, since `Array.numpy` would allocate whatever that claims."""
    start = 10 + int.from_bytes(array.data[8:10], "little")
    return np.frombuffer(array.data, kind, offset=start).copy()


def _inflate(array: Array, max_bytes: int) -> bytes:
    return zlib.decompressobj().decompress(_values(array, np.uint8).tobytes(), max_bytes)


def _check_shapes(found: _Shapes, expected: _Shapes) -> None:
    for name in sorted(found | expected):
        if found.get(name) != expected.get(name):
            raise ValueError(f"{name} has shape {found.get(name)}, not {expected.get(name)}")
