import numpy as np
import pytest

from parkfed.slots.glints import glints
from tests.clients.watching.scenes import noisy

SLOT = np.float32([30, 100, 90, 140])
LAMP_IN_A_WINDSCREEN = np.s_[118:121, 58:62]


def ground(level, patch=np.s_[:0], patch_level=0):
    pixels = np.full((240, 320, 3), level, np.uint8)
    pixels[patch] = patch_level
    return pixels


@pytest.mark.parametrize(
    ("pixels", "is_taken"),
    [
        (ground(0, LAMP_IN_A_WINDSCREEN, 20), True),
        (ground(8, LAMP_IN_A_WINDSCREEN, 120), True),
        (ground(0), False),
        (noisy(ground(1), seed=0, levels=4), False),
        (ground(6, np.s_[:, 58:62], 20), False),
        (ground(0, np.s_[:, 70:], 60), False),
        (ground(0, np.s_[118:121, 30:34], 200), False),
        (ground(90, LAMP_IN_A_WINDSCREEN, 255), False),
    ],
    ids=["unlit", "dim", "empty", "noise", "paint", "pool of light", "a neighbour's", "daylight"],
)
def test_only_a_small_bright_spot_in_a_dark_slot_is_a_glint(pixels, is_taken):
    assert glints(pixels, SLOT) == is_taken


@pytest.mark.parametrize("slot", [[-90, -40, -30, -10], [400, 0, 460, 40], [5, 5, 5, 5]])
def test_a_slot_with_no_pixels_has_no_glint(slot):
    assert not glints(ground(0, LAMP_IN_A_WINDSCREEN, 200), np.float32(slot))
