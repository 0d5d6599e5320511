"""Runs one of Flower's strategies as the coordinator's half of ours."""

import logging
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp import strategy as flower

from parkfed.errors import ParkfedError
from parkfed.protocol.flower_internals import allow_messages
from parkfed.strategies.base import CameraRound, Round, Strategy, Update, average
from parkfed.strategies.penalties import proximal
from parkfed.weights import (
    Weights,
    flatten,
    parameters_of,
    shapes_of,
    statistics_of,
    under,
    unflatten,
)

# These pick among the updates, so they cannot make a variance negative, and they must also
# guard the statistics against a hostile camera. Any other rule sees the parameters alone.
_ROBUST_RULES = (flower.FedMedian, flower.FedTrimmedAvg, flower.MultiKrum, flower.Bulyan)
_VECTOR = "vector"

# Flower's settings for what parkfed does by itself: their defaults and idle values, and the cure.
_QUORUM = "A fleet file's quorum sets the fewest cameras of a round"
_NO_EVALUATION = "Cameras do not evaluate in rounds. scoring.every_round scores a simulation's"
_FIXED_NAMES = "parkfed names the records itself"
_NOT_HONOURED = {
    "fraction_train": ((1,), "Set federation.participation instead"),
    "min_train_nodes": ((1, 2), _QUORUM),
    "min_available_nodes": ((1, 2), _QUORUM),
    "fraction_evaluate": ((0, 1), _NO_EVALUATION),
    "min_evaluate_nodes": ((0, 1, 2), _NO_EVALUATION),
    "weighted_by_key": (("num-examples",), _FIXED_NAMES),
    "arrayrecord_key": (("arrays",), _FIXED_NAMES),
    "train_loss_key": (("train_loss",), _FIXED_NAMES),
}


class FlowerStrategy(Strategy):
    @abstractmethod
    def build(self) -> flower.Strategy:
        """A new instance. The numbers and arrays that it keeps between rounds are restored."""

    def aggregate(self, round: Round) -> Mapping[str, Weights]:
        return round.to_all(apply_rule(self.build(), round, round.updates))

    def fit(self, camera: CameraRound) -> Weights:
        mu = getattr(self.build(), "proximal_mu", 0)  # Flower leaves this term to the client
        return camera.train(self.student(camera), proximal(camera.received, mu) if mu else None)


class StockStrategy(FlowerStrategy):
    """A class written for Flower. Its settings are its constructor's arguments."""

    rule: type[Any]
    arguments: dict[str, Any]

    def build(self) -> flower.Strategy:
        rule = cast(flower.Strategy, self.rule(**self.arguments))
        _refuse_what_is_not_honoured(rule)
        return rule


def apply_rule(rule: flower.Strategy, round: Round, updates: Sequence[Update]) -> Weights:
    before = round.common_model
    ruled = before if isinstance(rule, _ROBUST_RULES) else parameters_of(before)

    def to_record(weights: Weights) -> ArrayRecord:
        return ArrayRecord({_VECTOR: Array(flatten({name: weights[name] for name in ruled}))})

    allow_messages()
    grid = cast(Grid, _FixedNodes(len(updates)))
    _refuse_what_is_not_honoured(rule)
    _never_wait_for_nodes(rule)
    as_built = dict(vars(rule))
    _restore(rule, round.state)
    replies = []
    for node, update in enumerate(updates):
        metrics = MetricRecord({"num-examples": update.examples, "train_loss": update.loss})
        content = RecordDict({"arrays": to_record(update.weights), "metrics": metrics})
        replies.append(Message(content, reply_to=Message(RecordDict(), node, "train")))
    with _quiet_flower():
        rule.configure_train(round.number, to_record(before), ConfigRecord(), grid)
        result, _ = rule.aggregate_train(round.number, replies)
    round.state.update(_kept_by(rule, as_built))
    if result is None:
        return before
    rest = {} if len(ruled) == len(before) else statistics_of(average(updates))
    return rest | unflatten(result[_VECTOR].numpy(), shapes_of(ruled))


class _FixedNodes:
    """As much of a Grid as `configure_train` uses. The coordinator has already drawn the round."""

    def __init__(self, count: int) -> None:
        self._count = count

    def get_node_ids(self) -> range:
        return range(self._count)


def _refuse_what_is_not_honoured(rule: flower.Strategy) -> None:
    for setting, (harmless, cure) in _NOT_HONOURED.items():
        if (value := getattr(rule, setting, harmless[0])) not in harmless:
            name = type(rule).__name__
            raise ParkfedError(f"{name}'s {setting}={value} would do nothing: remove it. {cure}.")
    if wrapped := getattr(rule, "strategy", None):
        _refuse_what_is_not_honoured(wrapped)


def _never_wait_for_nodes(rule: flower.Strategy) -> None:
    if hasattr(rule, "min_available_nodes"):
        vars(rule).update(min_available_nodes=1, min_train_nodes=1)
    if wrapped := getattr(rule, "strategy", None):
        _never_wait_for_nodes(wrapped)


def _kept_by(rule: flower.Strategy, as_built: Mapping[str, object]) -> Weights:
    """Momentum and the like. Each is a number, an array, or a list or dict of the one vector."""
    kept = {}
    for attribute, value in vars(rule).items():
        match value:
            case int() | float() if value != as_built.get(attribute):
                kept[f"{'int' if isinstance(value, int) else 'float'}/{attribute}"] = np.array(
                    value
                )
            case np.ndarray():
                kept[f"array/{attribute}"] = value
            case [np.ndarray() as array]:
                kept[f"list/{attribute}"] = array
            case dict({"vector": np.ndarray() as array}):
                kept[f"dict/{attribute}"] = array
    return {name: array.astype(np.float32) for name, array in kept.items()}


def _restore(rule: flower.Strategy, state: Weights) -> None:
    vars(rule).update({name: int(number) for name, number in under("int", state).items()})
    vars(rule).update({name: float(number) for name, number in under("float", state).items()})
    vars(rule).update(under("array", state))
    vars(rule).update({name: [array] for name, array in under("list", state).items()})
    vars(rule).update({name: {_VECTOR: array} for name, array in under("dict", state).items()})


@contextmanager
def _quiet_flower() -> Iterator[None]:
    logger = logging.getLogger("flwr")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)
