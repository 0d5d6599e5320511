"""`predict` on a frame from a camera that was nudged since it was trained."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from parkfed.analyser import FrameAnalyser
from parkfed.config.recipe import StudentConfig
from parkfed.detections import Detections
from parkfed.media.frames import resize
from parkfed.simulations.datasets.rendered.annotation import visible_slots
from parkfed.simulations.datasets.rendered.viewpoint import viewpoint_of
from parkfed.slots.view_reference import ViewReference
from tests.parkfed.slots.views import BOUNDS, FRAME_WH, empty, full, saved

SLOTS = visible_slots(viewpoint_of(0))
TAKEN = np.arange(len(BOUNDS)) % 3 == 0
STATES = dict(zip(SLOTS.outlines, TAKEN.tolist(), strict=True))


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return ViewReference.learn(saved(tmp_path_factory.mktemp("frames"), [full(), full(1), empty()]))


def states(reference, shift_xy, slots=SLOTS, size_wh=FRAME_WH, **options):
    motion = np.float32([[1, 0, shift_xy[0]], [0, 1, shift_xy[1]]])
    pixels = resize(
        cv2.warpAffine(empty(), motion, FRAME_WH, borderMode=cv2.BORDER_REFLECT), size_wh
    )
    cars = Detections.of(BOUNDS.xyxy[TAKEN] + np.tile(shift_xy, 2), scores=[0.9] * TAKEN.sum())
    predictor = SimpleNamespace(
        detect=lambda seen, _: cars.scaled(*np.divide(seen.shape[1::-1], FRAME_WH)),
        card=SimpleNamespace(class_names=["car"]),
    )
    analyser = FrameAnalyser(predictor, StudentConfig(), slots, reference=reference)
    return analyser.look(pixels, **options).slots


def wrong(found):
    return [name for name, state in found.items() if state not in (None, STATES[name])]


@pytest.mark.parametrize("size_wh", [FRAME_WH, (1280, 960), (704, 576)])
@pytest.mark.parametrize("shift_xy", [(0, 0), (56, 0), (-50, 20)])
def test_outlines_of_the_usual_view_move_with_it(reference, shift_xy, size_wh):
    found = states(reference, shift_xy, size_wh=size_wh, in_usual_view=SLOTS.outlines)
    assert not wrong(found)
    assert list(found.values()).count(None) <= 0.2 * len(found)


def test_other_outlines_stay_where_they_are(reference):
    assert wrong(states(reference, (56, 0)))
    outlines = {name: each + np.float32([56, 0]) for name, each in SLOTS.outlines.items()}
    redrawn = replace(SLOTS, outlines=outlines)
    assert not wrong(states(reference, (56, 0), redrawn, in_usual_view=redrawn.same_as(SLOTS)))


def test_a_slight_motion_moves_no_outline():
    slight = np.float32([[1, 0, 0.002], [0, 1, 0], [0, 0, 1]])
    assert SLOTS.moved_by(slight, SLOTS.outlines, FRAME_WH) is SLOTS
