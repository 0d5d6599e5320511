"""A model's tensors by name, and the arithmetic that strategies share."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from parkfed.detections import Floats

Weights = dict[str, Floats]
"""Parameters and BatchNorm statistics. BatchNorm's integer counters are never among them."""


def is_statistic(name: str) -> bool:
    """BatchNorm measures these and no gradient moves them, so optimisers and noise must not."""
    return name.endswith((".running_mean", ".running_var"))


def select(weights: Mapping[str, Floats], keep: Callable[[str], bool]) -> Weights:
    return {name: tensor for name, tensor in weights.items() if keep(name)}


def parameters_of(weights: Mapping[str, Floats]) -> Weights:
    return select(weights, lambda name: not is_statistic(name))


def statistics_of(weights: Mapping[str, Floats]) -> Weights:
    return select(weights, is_statistic)


def flatten(weights: Mapping[str, Floats]) -> Floats:
    """One vector, in order of name."""
    tensors = [weights[name].ravel() for name in sorted(weights)]
    return np.concatenate([np.empty(0, np.float32), *tensors], dtype=np.float32)


def unflatten(vector: Floats, shapes: Mapping[str, Sequence[int]]) -> Weights:
    names = sorted(shapes)
    ends = np.cumsum([np.prod(shapes[name], dtype=int) for name in names], dtype=int)
    *parts, rest = np.split(vector.astype(np.float32, copy=False), ends)
    if rest.size:
        raise ValueError(f"{rest.size} values belong to no tensor")
    return {name: part.reshape(shapes[name]) for name, part in zip(names, parts, strict=True)}


def shapes_of(weights: Mapping[str, Floats]) -> dict[str, tuple[int, ...]]:
    return {name: tensor.shape for name, tensor in weights.items()}


def weighted_mean(models: Sequence[Weights], shares: Sequence[float]) -> Weights:
    """Sums in float64, so that a share of zero or a single model changes nothing at all."""
    return {
        name: np.average([model[name] for model in models], 0, np.array(shares, float)).astype(
            np.float32
        )
        for name in models[0]
    }


def prefixed(prefix: str, weights: Mapping[str, Floats]) -> Weights:
    """Lets several models share one mapping, such as a strategy's state."""
    return {f"{prefix}/{name}": tensor for name, tensor in weights.items()}


def under(prefix: str, weights: Mapping[str, Floats]) -> Weights:
    """The inverse of `prefixed`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): v for name, v in weights.items() if name.startswith(start)}
