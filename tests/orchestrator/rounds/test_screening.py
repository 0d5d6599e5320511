import numpy as np
import pytest
from flwr.app import RecordDict

from parkfed.orchestrator.rounds.screening import RefusedUpdateError, screen
from parkfed.protocol import wire
from parkfed.protocol.messages import EXTRAS, MODEL, Trained

SENT = {"a.weight": np.zeros(2, np.float32), "a.running_var": np.ones(2, np.float32)}


def reply(changes=(), extras=(), examples=3, loss=1.5):
    def encode(tensors):
        return wire.encode({name: np.float32(values) for name, values in tensors.items()})

    arrays = {MODEL: encode(SENT | dict(changes)), EXTRAS: encode(dict(extras))}
    return Trained(examples=examples, steps=2, loss=loss).pack(arrays)


def test_a_sound_reply_becomes_an_update():
    update, report = screen("north", reply({"a.weight": [1, -2]}, {"note": [7]}), SENT)
    assert (update.camera, update.examples, update.loss, report.steps) == ("north", 3, 1.5, 2)
    assert update.weights["a.weight"].tolist() == [1, -2]
    assert update.extras["note"].tolist() == [7]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (reply({"a.weight": [0, np.nan]}), "a.weight holds NaN"),
        (reply({"a.running_var": [1, np.inf]}), "a.running_var holds NaN or infinity"),
        (reply(extras={"note": [np.nan]}), "note holds NaN"),
        (reply({"a.running_var": [1, -0.1]}), "negative variance"),
        (reply({"a.weight": [0, 0, 0]}), r"a.weight has shape \(3,\), not \(2,\)"),
        (reply(examples=0), "no examples"),
        (reply(loss=np.nan), "loss is nan"),
        (Trained(examples=1, steps=1, loss=0).pack(), "malformed"),
        (RecordDict(), "malformed"),
    ],
)
def test_a_faulty_reply_is_refused_with_its_reason(content, reason):
    with pytest.raises(RefusedUpdateError, match=reason):
        screen("north", content, SENT)
