import numpy as np
import pytest

from parkfed.errors import ParkfedError
from parkfed.media.drawing import STUDENT_COLOUR
from parkfed.media.frames import encode_jpeg, read_frame
from parkfed.slots.files import read_slots
from parkfed.slots.outlines import Slots
from parkfed.slots.picture import draw_slots, write_with_picture

SLOTS = Slots({"A1": np.float32([[10, 10], [30, 10], [30, 30], [10, 30]])}, (100, 50))


@pytest.fixture
def frames(tmp_path):
    night = np.zeros((100, 200, 3), np.uint8)
    day = np.random.default_rng(0).integers(100, 200, night.shape, np.uint8)
    contents = {"1.jpg": encode_jpeg(night), "2.jpg": encode_jpeg(day), "3.jpg": b"cut off"}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    return [tmp_path / name for name in contents]


def test_outlines_scale_to_the_picture_and_hold_their_names():
    picture = draw_slots(np.zeros((100, 200, 3), np.uint8), SLOTS)
    assert tuple(picture[160, 300]) == STUDENT_COLOUR
    assert picture[310:330, 310:330].min(axis=2).max() == 255


def test_the_picture_is_drawn_on_the_clearest_frame(frames, tmp_path):
    write_with_picture(tmp_path / "slots.json", SLOTS, frames)
    assert list(read_slots(tmp_path / "slots.json").outlines) == ["A1"]
    assert read_frame(tmp_path / "slots.jpg").mean() > 100


@pytest.mark.parametrize("existing", ["slots.json", "slots.jpg"])
def test_nothing_is_overwritten_unasked(frames, tmp_path, existing):
    (tmp_path / existing).write_text("mine")
    with pytest.raises(ParkfedError, match=f"{existing} exists"):
        write_with_picture(tmp_path / "slots.json", SLOTS, frames)
    assert (tmp_path / existing).read_bytes() == b"mine"
    write_with_picture(tmp_path / "slots.json", SLOTS, frames, overwrite=True)
    assert (tmp_path / existing).read_bytes() != b"mine"


def test_a_name_that_could_not_be_read_back_is_refused(frames, tmp_path):
    with pytest.raises(ParkfedError, match=r"must end in \.json"):
        write_with_picture(tmp_path / "slots.csv", SLOTS, frames)
