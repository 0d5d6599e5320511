import numpy as np
import pytest

from parkfed.errors import ParkfedError
from parkfed.media.drawing import STUDENT_COLOUR
from parkfed.media.frames import encode_jpeg, read_frame
from parkfed.slots.files import read_slots, write_slots
from parkfed.slots.outlines import Slots
from parkfed.slots.picture import draw_slots, redraw, write_with_picture

SLOTS = Slots({"A1": np.float32([[10, 10], [30, 10], [30, 30], [10, 30]])}, (100, 50))


@pytest.fixture
def frames(tmp_path):
    night = np.zeros((100, 200, 3), np.uint8)
    day = np.random.default_rng(0).integers(100, 200, night.shape, np.uint8)
    contents = {"1.jpg": encode_jpeg(night), "2.jpg": encode_jpeg(day), "3.jpg": b"cut off"}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    return [tmp_path / name for name in contents]


@pytest.mark.parametrize(
    ("size_wh", "scale", "picture_wh"),
    [((800, 400), 1, (800, 400)), (None, 1, (400, 200)), (None, (1 / 400, 1 / 200), (400, 200))],
    ids=["stated size", "own pixels", "shares"],
)
def test_the_picture_is_in_the_file_s_coordinates(size_wh, scale, picture_wh):
    corners = np.float32([[110, 60], [190, 60], [190, 140], [110, 140]])
    slots = Slots({"A1": corners * np.float32(scale)}, size_wh)
    picture = draw_slots(np.zeros((200, 400, 3), np.uint8), slots)
    assert picture.shape[1::-1] == picture_wh
    assert (picture[139:141, 130] == STUDENT_COLOUR).all(axis=1).any()
    assert picture[92:108, 140:160].min(axis=2).max() > 200  # its name
    assert picture[30, 200].min() > 50  # the grid


def test_the_picture_is_drawn_on_the_clearest_frame(frames, tmp_path):
    write_with_picture(tmp_path / "slots.json", SLOTS, frames)
    assert list(read_slots(tmp_path / "slots.json").outlines) == ["A1"]
    assert read_frame(tmp_path / "slots.jpg").mean() > 70


@pytest.mark.parametrize("existing", ["slots.json", "slots.jpg"])
def test_nothing_is_overwritten_unasked(frames, tmp_path, existing):
    (tmp_path / existing).write_text("mine")
    with pytest.raises(ParkfedError, match=f"{existing} exists"):
        write_with_picture(tmp_path / "slots.json", SLOTS, frames)
    assert (tmp_path / existing).read_bytes() == b"mine"
    write_with_picture(tmp_path / "slots.json", SLOTS, frames, overwrite=True)
    assert (tmp_path / existing).read_bytes() != b"mine"


def test_after_a_turn_the_file_follows_its_picture(frames, tmp_path):
    file = tmp_path / "slots.json"
    write_slots(file, SLOTS)
    file.write_text(typed := file.read_text() + "\n\n")
    redraw(file, SLOTS, frames)
    assert file.read_text() == typed
    redraw(file, Slots({"A1": SLOTS.outlines["A1"] + 5}, SLOTS.size_wh), frames)
    assert read_slots(file).outlines["A1"][0].tolist() == [15, 15]


def test_a_name_that_could_not_be_read_back_is_refused(frames, tmp_path):
    with pytest.raises(ParkfedError, match=r"must end in \.json"):
        write_with_picture(tmp_path / "slots.csv", SLOTS, frames)
