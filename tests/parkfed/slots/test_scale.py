from dataclasses import replace

import numpy as np
import pytest

from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.slots.files import read_slots, write_slots
from parkfed.slots.outlines import Slots, UncertainScaleError
from parkfed.slots.scale import settle_scale

FRAME_WH = (1000, 750)
SQUARE = np.float32([[0, 0], [80, 0], [80, 80], [0, 80]])
PLACES = [(x + y // 7, y) for y in (90, 370, 660) for x in (20, 130, 270, 440, 600, 820)]
DRAWN = Slots({str(n): SQUARE + np.float32(xy) for n, xy in enumerate(PLACES)}, None)
CARS = DRAWN.bounds(FRAME_WH)[::2].shifted(4, -3)


def scaled(factors):
    return Slots({name: xy * np.float32(factors) for name, xy in DRAWN.outlines.items()}, None)


def no_need():
    pytest.fail("The detector was run for a scale that is certain.")


@pytest.mark.parametrize(
    "slots", [DRAWN, scaled((1 / 1000, 1 / 750)), replace(scaled(0.5), size_wh=(500, 375))]
)
def test_a_certain_scale_needs_no_cars(slots):
    placed = settle_scale(slots, FRAME_WH, no_need).bounds(FRAME_WH)
    np.testing.assert_allclose(placed.xyxy, DRAWN.bounds(FRAME_WH).xyxy, atol=0.01)


@pytest.mark.parametrize(
    ("factors", "cause"),
    [
        (0.64, r"as if drawn on about 6\d\dx4\d\d"),
        (0.37, "as if drawn on about 3"),
        ((0.704, 0.768), "as if drawn on about 7"),
        ((1 / 10, 1 / 7.5), "per cent"),
        (2, "larger frame"),
    ],
)
def test_another_scale_is_refused(factors, cause):
    with pytest.raises(UncertainScaleError, match=cause):
        settle_scale(scaled(factors), FRAME_WH, lambda: CARS)


def test_one_car_leaves_only_its_own_frame_unknown():
    with pytest.raises(ParkfedError) as caught:
        settle_scale(scaled(0.64), FRAME_WH, lambda: CARS[-1:])
    assert not isinstance(caught.value, UncertainScaleError)


@pytest.mark.parametrize("cars", [CARS, Detections.of()])
def test_slots_may_really_lie_in_the_upper_left(cars):
    corner = Slots({name: DRAWN.outlines[name] for name in "012678"}, None)
    assert settle_scale(corner, FRAME_WH, lambda: cars).bounds(FRAME_WH).xyxy[0, 2] == 112


def test_a_csv_in_the_frame_s_own_pixels_is_refused_even_in_a_bundle(tmp_path):
    def table(factor):
        rows = (
            f"{n},{x * factor:.0f},{y * factor:.0f},{80 * factor:.0f},{80 * factor:.0f}"
            for n, (x, y) in enumerate(PLACES)
        )
        (tmp_path / "a.csv").write_text("\n".join(["SlotId,X,Y,W,H", *rows]))
        write_slots(tmp_path / "a.json", read_slots(tmp_path / "a.csv"))
        return read_slots(tmp_path / "a.json")

    assert settle_scale(table(2.592), FRAME_WH, no_need).size_wh == (2592, 1944)
    with pytest.raises(UncertainScaleError, match=r"a\.json .* not on 2592x1944"):
        settle_scale(table(1), FRAME_WH, lambda: CARS)
