import numpy as np

from parkfed.config.loading import changed
from parkfed.simulations.runtime.simulate import simulate
from parkfed.strategies import Strategy
from parkfed.student.checkpoints import load_network
from parkfed.student.network import get_weights

STEP = 1e-4  # ten times this is still no more than training could move a weight


class Climb(Strategy):
    def fit(self, camera):
        return {
            name: tensor + np.float32(STEP * name.endswith(".bn.bias"))
            for name, tensor in self.student(camera).items()
        }


def climbed(tiny, out, cameras):
    """How far the last camera's student got in two rounds, with the first one pulling back."""
    changes = {
        "strategy": f"{__file__}:Climb",
        "data.rendered.cameras": cameras,
        "federation.hostile_cameras": ["camera1"],
    }
    summary = simulate(changed(tiny, changes), out)
    student = get_weights(load_network(str(out / f"students/camera{cameras}.pt"), ""))
    steps = round(float(student["model.0.bn.bias"].mean()) / STEP)
    return steps, [list(record.left_out) for record in summary.rounds]


def test_a_camera_that_opposes_two_others_stays_out_in_later_rounds(tiny, tmp_path):
    assert climbed(tiny, tmp_path, 3) == (2, [["camera1"]] * 2)


def test_two_cameras_that_oppose_each_other_train_alone(tiny, tmp_path):
    assert climbed(tiny, tmp_path, 2) == (2, [[], []])
