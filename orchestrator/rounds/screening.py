"""Checks a camera's replies before anything is built on them."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from flwr.app import RecordDict
from pydantic import ValidationError

from parkfed.errors import first_line
from parkfed.orchestrator.rounds.fleet import Replies
from parkfed.protocol import wire
from parkfed.protocol.messages import EXTRAS, MODEL, Collected, Prepared, Trained
from parkfed.strategies.base import Update
from parkfed.weights import Weights

Checked = TypeVar("Checked")


class RefusedUpdateError(Exception):
    """The message says what is wrong with the update."""


@dataclass(frozen=True)
class Student:
    weights: Weights
    """Every tensor that is not frozen."""
    report: Collected


def screen_all(replies: Replies, check: Callable[[str, RecordDict], Checked]) -> dict[str, Checked]:
    """The answers that pass, by camera. The others are added to the failures."""
    passed = {}
    for camera, content in replies.answers.items():
        try:
            passed[camera] = check(camera, content)
        except RefusedUpdateError as error:
            replies.failures[camera] = str(error)
    return passed


def screen(camera: str, content: RecordDict, sent: Weights) -> tuple[Update, Trained]:
    with _well_formed():
        report = Trained.unpack(content)
        weights = wire.decode(content.array_records[MODEL], sent)
        extras = wire.decode(content.array_records[EXTRAS])
    if report.examples < 1:
        raise RefusedUpdateError("It trained on no examples.")
    if not math.isfinite(report.loss):
        raise RefusedUpdateError(
            f"Its loss is {report.loss}. Start anew with a lower training.learning_rate."
        )
    _check_finite(weights)
    _check_finite(extras)
    for name, tensor in weights.items():
        if name.endswith(".running_var") and (tensor < 0).any():
            raise RefusedUpdateError(f"Its {name} holds a negative variance.")
    return Update(camera, report.examples, sent, weights, report.loss, extras), report


def screen_preparation(content: RecordDict) -> Prepared:
    with _well_formed():
        return Prepared.unpack(content)


def screen_student(content: RecordDict, like: Weights) -> Student:
    with _well_formed():
        weights = wire.decode(content.array_records[MODEL], like)
        report = Collected.unpack(content)
    _check_finite(weights)
    return Student(weights, report)


@contextmanager
def _well_formed() -> Iterator[None]:
    try:
        yield
    except (KeyError, ValidationError, wire.MalformedWeightsError) as error:
        raise RefusedUpdateError(f"Its update is malformed: {first_line(error)}") from error


def _check_finite(tensors: Weights) -> None:
    for name, tensor in tensors.items():
        if not np.isfinite(tensor).all():
            raise RefusedUpdateError(f"Its {name} holds NaN or infinity.")
