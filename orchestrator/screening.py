"""Checks a camera's reply before a strategy sees it."""

import math

import numpy as np
from flwr.app import RecordDict
from pydantic import ValidationError

from parkfed import wire
from parkfed.errors import first_line
from parkfed.messages import EXTRAS, MODEL, Trained
from parkfed.weights import Weights
from strategies.base import Update


class RefusedUpdateError(Exception):
    """The message says what is wrong with the update."""


def screen(camera: str, content: RecordDict, sent: Weights) -> tuple[Update, Trained]:
    try:
        report = Trained.unpack(content)
        weights = wire.decode(content.array_records[MODEL], sent)
        extras = wire.decode(content.array_records[EXTRAS])
    except (KeyError, ValidationError, wire.MalformedWeightsError) as error:
        raise RefusedUpdateError(f"Its update is malformed: {first_line(error)}") from error
    if report.examples < 1:
        raise RefusedUpdateError("It trained on no examples.")
    if not math.isfinite(report.loss):
        raise RefusedUpdateError(
            f"Its loss is {report.loss}. Start anew with a lower training.learning_rate."
        )
    for name, tensor in [*weights.items(), *extras.items()]:
        if not np.isfinite(tensor).all():
            raise RefusedUpdateError(f"Its {name} holds NaN or infinity.")
        if name in weights and name.endswith(".running_var") and (tensor < 0).any():
            raise RefusedUpdateError(f"Its {name} holds a negative variance.")
    return Update(camera, report.examples, sent, weights, report.loss, extras), report
