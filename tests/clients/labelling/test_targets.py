import numpy as np
import pytest

from parkfed.clients.labelling.label_store import LabelStore
from parkfed.clients.labelling.targets import SlotTargets, make_targets
from parkfed.config.recipe import Recipe
from parkfed.detections import Detections, shared_area
from parkfed.protocol.oracle.encoding import SlotAnswers
from parkfed.view import UNFITTED, CameraView
from tests.clients.labelling.painted_cars import rows_of_cars, save, slots_under

FRAME_WH = (480, 360)
BAYS = rows_of_cars(30, 6, 2, left=100, top=140)
SLOTS = slots_under(BAYS, FRAME_WH)
CARS = Detections.of(BAYS.xyxy[:8], 0.95)
STATES = {name: int(name) < len(CARS) for name in SLOTS.outlines}
ABOVE_THE_BAYS = Detections.of([0, 0, 480, 135], 0.95)


class KnowingOracle:
    """Its slot teacher knows where the vehicles are."""

    slot_fingerprint = "knowing"

    def __init__(self, vehicles):
        self._vehicles = vehicles

    def label_slots(self, frame, outlines, view):
        logits = np.where(shared_area(self._vehicles, bounds_of(outlines)).max(axis=0) > 0.5, 6, -6)
        return SlotAnswers(np.float32(logits), np.float32(logits)[:, None])


def bounds_of(outlines):
    return Detections.of([[*np.min(each, axis=0), *np.max(each, axis=0)] for each in outlines])


@pytest.fixture
def targets_for(tmp_path):
    """Of the last frame, where the detector finds `boxes`. In the others it finds `usual`."""

    def make(
        boxes, usual=CARS, *, slots=SLOTS, vehicles=CARS, masked=np.s_[:0], view=UNFITTED, **student
    ):
        ground = np.random.default_rng(0).integers(60, 180, (360, 480, 3), np.uint8)
        frames = [save(ground + number, tmp_path / f"{number}.bmp") for number in range(5)]
        ground[masked] = 0
        last = save(ground, tmp_path / "last.bmp")
        oracle = KnowingOracle(vehicles)
        if vehicles is None:
            oracle.slot_fingerprint = ""
        labels, store = dict.fromkeys(frames, usual) | {last: boxes}, LabelStore(tmp_path, oracle)
        targets = make_targets(labels, view, slots, store, Recipe(student=student))
        return targets.boxes[last], targets.slots.get(last)

    return make


def with_first_car_as(xyxy, score):
    return Detections.concatenate([CARS[1:], Detections.of(xyxy, score)])


def listed(boxes):
    return sorted(boxes.xyxy.round().tolist())


def ground_of(targets):
    return bounds_of(targets.outlines[len(targets.names) :])


@pytest.mark.parametrize(
    ("found", "taught"),
    [
        pytest.param(CARS, CARS, id="all found"),
        pytest.param(CARS[1:], CARS, id="one missed"),
        pytest.param(with_first_car_as([110, 150, 120, 160], 0.2), CARS, id="a part of one"),
        pytest.param(with_first_car_as(CARS.xyxy[0], 0.2), CARS, id="a weak box that fits"),
        pytest.param(
            Detections.concatenate([CARS, Detections.of(BAYS.xyxy[-1], 0.02)]),
            CARS,
            id="a faint box in a free slot",
        ),
    ],
)
def test_each_taken_slot_has_one_box(targets_for, found, taught):
    boxes, slots = targets_for(found)
    assert listed(boxes) == listed(taught)
    assert slots.sure_states() == STATES


@pytest.mark.parametrize("found", [CARS[:0], CARS[:3]], ids=["blind", "half blind"])
def test_where_the_detector_is_blind_the_taken_slots_are_the_boxes(targets_for, found):
    boxes, slots = targets_for(found, usual=found)
    assert (listed(boxes), slots.sure_states()) == (listed(CARS), STATES)


@pytest.mark.parametrize("min_score", [0.3, 0.9])
def test_a_missed_car_is_taught_whatever_the_threshold_for_the_oracle_s_boxes(
    targets_for, min_score
):
    assert listed(targets_for(CARS[1:], view=CameraView(min_score=min_score))[0]) == listed(CARS)


def test_a_sure_box_stays_where_the_slot_teacher_sees_no_car(targets_for):
    assert listed(targets_for(CARS, vehicles=CARS[1:])[0]) == listed(CARS)


def test_with_no_slot_teacher_the_boxes_alone_tell_the_states(targets_for):
    boxes, slots = targets_for(CARS[1:], vehicles=None)
    assert (listed(boxes), slots.sure_states()) == (listed(CARS[1:]), STATES | {"0": False})


def test_missed_cars_are_taught_without_a_classifier_too(targets_for):
    assert listed(targets_for(CARS[1:], slot_classifier=False)[0]) == listed(CARS)
    assert targets_for(CARS, vehicles=None, slot_classifier=False)[1] is None


@pytest.mark.parametrize(
    ("masked", "hidden"),
    [(np.s_[:, :138], {"0", "6"}), (np.s_[:], set(STATES))],
    ids=["two", "all"],
)
def test_hidden_slots_teach_nothing(targets_for, masked, hidden):
    visible = CARS[np.array([str(number) not in hidden for number in range(len(CARS))])]
    boxes, slots = targets_for(visible, masked=masked)
    assert listed(boxes) == listed(visible)
    assert slots.names == [name for name in STATES if name not in hidden]
    assert len(slots.outlines) == len(slots.names)


@pytest.mark.parametrize("found", [BAYS, Detections.concatenate([BAYS, ABOVE_THE_BAYS])])
def test_a_full_car_park_teaches_free_on_bare_ground(targets_for, found):
    _, slots = targets_for(found, usual=found, vehicles=BAYS)
    ground = ground_of(slots)
    assert slots.sure_states() == dict.fromkeys(STATES, True)
    assert max(slots.log_odds[len(BAYS) :]) < 0
    assert shared_area(found, ground).max() < 0.25
    np.testing.assert_allclose(ground.sizes_wh, 30, atol=1)
    np.testing.assert_array_equal(ground.clipped(FRAME_WH).xyxy, ground.xyxy)


def test_ground_on_which_the_slot_teacher_sees_a_vehicle_is_not_bare(targets_for):
    _, slots = targets_for(CARS, vehicles=Detections.of([0, 0, *FRAME_WH]))
    assert len(ground_of(slots)) == 0


@pytest.mark.parametrize(
    "slots", [None, slots_under(BAYS, (360, 900))], ids=["no slots", "of another view"]
)
def test_the_places_where_cars_stay_teach_the_classifier_and_add_no_box(targets_for, slots):
    boxes, targets = targets_for(CARS[1:], slots=slots)
    assert (listed(boxes), targets.names) == (listed(CARS[1:]), [])
    assert listed(bounds_of(targets.outlines)[np.array(targets.log_odds) > 0]) == listed(CARS)


def test_no_slots_and_no_cars_teach_no_state(targets_for):
    boxes, slots = targets_for(CARS[:0], usual=CARS[:0], slots=None)
    assert (len(boxes), slots) == (0, None)


def test_only_the_camera_s_own_sure_slots_judge_a_student():
    outlines = list(SLOTS.outlines.values())[:4]
    targets = SlotTargets.of(outlines, np.float32([9, 0.01, -9, -9]), ["a", "b", "c"])
    assert targets.sure_states() == {"a": True, "c": False}
