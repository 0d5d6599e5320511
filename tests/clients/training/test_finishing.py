from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from parkfed.clients.labelling.targets import SlotTargets
from parkfed.clients.training.finishing import finish
from parkfed.clients.training.workspace import Plan
from parkfed.config.loading import changed
from parkfed.config.recipe import Recipe, RenderedConfig
from parkfed.hardware import choose_device
from parkfed.media.frames import read_frame
from parkfed.simulations.datasets.rendered import RenderedCarPark
from parkfed.slots.classifier import cut_slots
from parkfed.student.spec import is_of_slot_classifier
from parkfed.student.split import SplitStudent
from parkfed.student.starting import starting_student, with_slot_classifier
from parkfed.view import UNFITTED, CameraView

TRAINED = Path(__file__).parents[2] / "stored/v1/run/students/camera1.pt"
RECIPE = Recipe(student={"weights": str(TRAINED), "image_size": 192, "head_width": 8})
PRIVATE = changed(RECIPE, {"federation.privacy": {"noise_multiplier": 9}})
BLIND = CameraView(teacher_is_blind=True)


@pytest.fixture(scope="module")
def car_park():
    return RenderedCarPark(RenderedConfig(cameras=1, train_frames=4, test_frames=2))


@pytest.fixture(scope="module")
def student():
    """A detector that has learned, and a classifier that has not."""
    start = with_slot_classifier(starting_student(RECIPE.student, ["vehicle"], 0), RECIPE)
    return SplitStudent(*start, choose_device("cpu"))


@pytest.fixture
def finished(car_park, student):
    truth, frames = car_park.truth("camera1"), car_park.cameras["camera1"].train

    def run(label=lambda boxes: boxes, slots=truth.slots, recipe=RECIPE, **parts):
        plan = Plan(
            recipe=recipe,
            spec=student.spec,
            oracle_labels={},
            unlabelled=0,
            base_digest="",
            **parts,
        )
        labels = {frame: label(truth.boxes[frame]) for frame in frames}
        return finish(
            student.with_weights({}), plan, labels, slots, frames, np.random.default_rng(0)
        )

    return run


def nothing(boxes):
    return boxes[:0]


def elsewhere(boxes):
    return replace(boxes, xyxy=boxes.xyxy / 4)


@pytest.mark.parametrize(
    ("case", "cure"),
    [
        pytest.param({"label": nothing}, "busier frames", id="no labels"),
        pytest.param({"label": nothing, "slots": None}, "slot file", id="nor slots"),
        pytest.param({"view": BLIND, "slots": None}, "slot file", id="a blind detector"),
        pytest.param({"label": elsewhere}, "more steps", id="a collapse"),
        pytest.param({"label": elsewhere, "recipe": PRIVATE}, "noise_multiplier", id="noise"),
    ],
)
def test_a_useless_student_is_given_its_cure_and_no_classifier(finished, case, cure):
    result = finished(**case)
    assert cure in result.problem
    assert result.classifier is None


def test_a_classifier_that_was_taught_nothing_is_not_used(finished):
    result = finished(slots=None)
    assert (result.problem, result.classifier) == (None, None)


@pytest.mark.slow
def test_the_classifier_learns_outlines_that_it_never_saw_and_the_detector_stays(
    finished, car_park, student
):
    truth, split = car_park.truth("camera1"), car_park.cameras["camera1"]
    names = list(truth.slots.outlines)

    def targets(frame, chosen):
        log_odds = np.where([truth.occupancy[frame][name] for name in chosen], 5, -5)
        return SlotTargets.of([truth.slots.outlines[name] for name in chosen], log_odds)

    result = finished(slots=None, slot_labels={f: targets(f, names[::2]) for f in split.train})
    right = []
    for frame in split.test:
        unseen = targets(frame, names[1::2])
        crops = cut_slots(read_frame(frame), np.float32(unseen.outlines), UNFITTED)
        right.extend(result.classifier.logits(crops) * unseen.log_odds > 0)
    assert np.mean(right) > 0.9
    before, after = student.trained_weights(), result.student.trained_weights()
    moved = {name for name in before if not np.array_equal(before[name], after[name])}
    assert moved == set(filter(is_of_slot_classifier, before))
