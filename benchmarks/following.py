"""Whether slots stay with a still camera and follow a turned one, on the training days."""

from collections.abc import Iterator
from copy import deepcopy

import cv2
import numpy as np

from benchmarks.bench import Bench, Row, Side
from parkfed.clients.watching.alignment import SlotFollower
from parkfed.clients.watching.change import cells_of
from parkfed.detections import Floats
from parkfed.media.frames import Pixels, read_frame, size_wh_of
from parkfed.media.landmarks import moved
from parkfed.slots.outlines import Slots

_NIGHT_BELOW = 20  # a frame's mean level
_SECONDS_APART = 1800
_TURN = np.array([[1, 0.02, 70], [-0.02, 1, -40], [2e-5, 0, 1]], np.float32)


def _is_night(pixels: Pixels) -> bool:
    return bool(pixels.mean() < _NIGHT_BELOW)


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
