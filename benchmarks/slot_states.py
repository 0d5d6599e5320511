"""Checks on the slots' states that need no label: all of them use the training days alone."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.bench import Bench, Row, Side
from parkfed.clients.watching.alignment import SlotFollower
from parkfed.clients.watching.change import cells_of
from parkfed.config.recipe import StudentConfig
from parkfed.detections import Detections, Floats
from parkfed.media.frames import Pixels, read_frame, size_wh_of
from parkfed.media.landmarks import moved
from parkfed.orchestrator.trained_camera import TrainedCamera
from parkfed.simulations.runtime.simulate import simulate
from parkfed.slots.glints import glints
from parkfed.slots.outlines import Slots

_SEEDS = range(3)
_WITH_NO_PAIR_CHOSEN = {
    "student.min_score": StudentConfig().min_score,
    "student.slot_min_score": StudentConfig().slot_min_score,
    "scoring.oracle": False,
}
_NIGHT_BELOW = 20  # a frame's mean level
_SECONDS_APART = 1800
_TURN = np.array([[1, 0.02, 70], [-0.02, 1, -40], [2e-5, 0, 1]], np.float32)


@dataclass(frozen=True)
class _Look:
    slots: Slots
    frame_wh: tuple[int, int]
    boxes: Detections
    is_night: bool
    glinting: list[bool]

    def taken(self, config: StudentConfig) -> list[bool]:
        return list(self.slots.occupancy(self.boxes, self.frame_wh, config).values())


def thresholds(bench: Bench) -> Iterator[Row]:
    """Cars stay, so a state that lasts one frame is mostly wrong, and so is a car new at night."""
    series = []
    for seed in _SEEDS:
        recipe = bench.recipe("occupancy", {"seed": seed, **_WITH_NO_PAIR_CHOSEN})
        simulate(recipe, run := bench.folder / str(seed))
        series += [_looks(run, name, split.train) for name, split in bench.dataset.cameras.items()]
    for min_score in (0.1, 0.2, 0.3, 0.4):
        for slot_min_score in (0.02, 0.05, 0.1, 0.2):
            config = StudentConfig(min_score=min_score, slot_min_score=slot_min_score)
            share = np.mean([_flicker(looks, config) for looks in series])
            work = f"States that last one frame, at {min_score} and {slot_min_score}"
            yield Row(work, "in 1,000", Side(1000 * float(share)))
    at_dusk, boxed, glinting = np.hstack([night for each in series for night in _nights(each)])
    for state, slots in (("taken", at_dusk), ("free", ~at_dusk)):
        for means, found in (("boxes", boxed), ("boxes or glints", boxed | glinting)):
            work = f"Taken at night by {means}, of {slots.sum()} slots {state} at dusk"
            yield Row(work, "%", Side(100 * found[slots].mean()))


def _looks(run: Path, camera: str, frames: Sequence[Path]) -> list[_Look]:
    analyser, looks = TrainedCamera(run, camera, lanes=1).analyser, []
    assert analyser.slots
    for pixels in map(read_frame, frames):
        size_wh, boxes = size_wh_of(pixels), analyser.predictor.detect(pixels)
        glinting = [glints(pixels, xyxy) for xyxy in analyser.slots.bounds(size_wh).xyxy]
        looks.append(_Look(analyser.slots, size_wh, boxes, _is_night(pixels), glinting))
    return looks


def _is_night(pixels: Pixels) -> bool:
    return bool(pixels.mean() < _NIGHT_BELOW)


def _flicker(looks: Sequence[_Look], config: StudentConfig) -> float:
    changes = np.diff([look.taken(config) for look in looks if not look.is_night], axis=0)
    return float((changes[1:] & changes[:-1]).mean())


def _nights(looks: Sequence[_Look]) -> Iterator[list[list[bool]]]:
    """For each night frame: the states in the last frame with daylight, its own, and its glints."""
    at_dusk: list[bool] = []
    for look in looks:
        if not look.is_night:
            at_dusk = look.taken(StudentConfig())
        elif at_dusk:
            yield [at_dusk, look.taken(StudentConfig()), look.glinting]


def following(bench: Bench) -> Iterator[Row]:
    """Each real frame as it is, and by day also as a turned camera would have seen it next."""
    still, turned = [], []
    for camera, split in bench.dataset.cameras.items():
        follower, slots = SlotFollower(), bench.dataset.truth(camera).slots
        assert slots
        for number, pixels in enumerate(map(read_frame, split.train)):
            size_wh = size_wh_of(pixels)
            centres_xy = slots.centres_xy(size_wh)
            if number and not _is_night(pixels):
                warped = cv2.warpPerspective(pixels, _TURN, size_wh).astype(np.uint8)
                twin = deepcopy(follower, {id(slots): slots})
                turned.append(_pixels_off(twin, slots, warped, moved(centres_xy, _TURN)))
            still.append(_pixels_off(follower, slots, pixels, centres_xy))
    yield Row(
        f"A still camera's slots move, at most, in {len(still)} frames", "px", Side(max(still))
    )
    share = np.mean(np.array(turned) < 10)
    yield Row(f"Slots within 10 px at once, of {len(turned)} turns", "%", Side(100 * float(share)))


def _pixels_off(follower: SlotFollower, slots: Slots, pixels: Pixels, true_xy: Floats) -> float:
    followed = follower.follow(slots, pixels, cells_of(pixels), _SECONDS_APART)
    return float(np.hypot(*(followed.centres_xy(size_wh_of(pixels)) - true_xy).T).max())
