import numpy as np
import pytest

from parkfed.errors import ParkfedError
from parkfed.orchestrator.rounds.checkpoint import Checkpoint
from parkfed.orchestrator.rounds.history import History, Preparation, RoundRecord

MODEL = {"b": np.arange(6, dtype=np.float32).reshape(2, 3).T, "a": np.ones(2, np.float32)}
COSTS = {"seconds": 1, "bytes_down": 2}
HISTORY = History(
    preparation=Preparation(
        labelled_frames={"north": 2}, oracle_calls=2, oracle_bytes=9, skipped_frames=[], **COSTS
    ),
    rounds=[
        RoundRecord(number=number, steps=1, losses=losses, left_out={}, bytes_up=3, **COSTS)
        for number, losses in [(1, {"north": 1, "south": 2}), (2, {"north": 0.5})]
    ],
)


@pytest.mark.parametrize("model", [MODEL, {}])
def test_everything_survives_and_one_model_for_all_stays_one(tmp_path, model):
    held = {"north": model, "south": {name: tensor + 1 for name, tensor in model.items()}}
    saved = Checkpoint(HISTORY, dict.fromkeys(held, model), held, state=MODEL, extras=model)
    saved.distrusted.add("south")
    saved.save(tmp_path / "checkpoint")
    loaded = Checkpoint.load(tmp_path / "checkpoint")

    assert (loaded.history, loaded.distrusted) == (HISTORY, {"south"})
    for part in ("models", "held", "state", "extras"):
        np.testing.assert_equal(getattr(loaded, part), getattr(saved, part))
    assert loaded.models["north"] is loaded.models["south"]


@pytest.mark.parametrize(("camera", "number"), [("north", 2), ("south", 1), ("west", 0)])
def test_a_cameras_last_round_is_the_last_that_used_it(camera, number):
    assert HISTORY.last_round_of(camera) == number


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "checkpoint").write_bytes(b"cut off")
    with pytest.raises(ParkfedError, match=r"Cannot read .*checkpoint"):
        Checkpoint.load(tmp_path / "checkpoint")
