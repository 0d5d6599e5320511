from unittest.mock import Mock

import pytest

from parkfed.clients.labelling.label_store import LabelStore
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.media.frames import UnreadableFrameError
from parkfed.view import CameraView

BOXES = Detections.of([[1.1, 2, 3, 4], [5, 6, 7, 8]], [0.9, 0.3], [0, 1])


@pytest.fixture
def oracle():
    return Mock(fingerprint="first", label=Mock(return_value=BOXES))


@pytest.fixture
def frame(tmp_path):
    (tmp_path / "frame.jpg").write_bytes(b"a frame")
    return tmp_path / "frame.jpg"


@pytest.mark.parametrize("boxes", [BOXES, Detections.of()])
def test_a_frame_is_labelled_once_even_if_it_is_renamed(tmp_path, oracle, frame, boxes):
    oracle.label.return_value = boxes
    LabelStore(tmp_path, oracle).labels(frame)
    stored = LabelStore(tmp_path, oracle).labels(frame.rename(tmp_path / "renamed.jpg"))
    assert oracle.label.call_count == 1
    assert all(getattr(stored, part).tolist() == a.tolist() for part, a in vars(boxes).items())


def test_another_pass_content_or_setting_is_labelled_anew(tmp_path, oracle, frame):
    store = LabelStore(tmp_path, oracle)
    store.labels(frame)
    store.labels(frame, single_pass=True)
    frame.write_bytes(b"another frame")
    store.labels(frame)
    oracle.fingerprint = "second"
    LabelStore(tmp_path, oracle).labels(frame)
    assert oracle.label.call_count == 4


def test_only_the_turns_and_tiles_of_a_view_call_for_new_labels(tmp_path, oracle, frame):
    store = LabelStore(tmp_path, oracle)
    store.labels(frame)
    store.labels(frame, CameraView(min_score=0.2, image_size=64))
    assert oracle.label.call_count == 1
    store.labels(frame, CameraView(quarter_turns=1))
    store.labels(frame, CameraView(tiles=[(0, 0, 0.5, 0.5)]))
    assert oracle.label.call_count == 3


@pytest.mark.parametrize(
    "damage", ["", '{"xyxy": [[1,', '{"xyxy": [[1, 2, 3, 4]], "scores": [], "class_ids": [0]}']
)
def test_a_damaged_entry_costs_one_more_question(tmp_path, oracle, frame, damage):
    store = LabelStore(tmp_path, oracle)
    store.labels(frame)
    next(tmp_path.rglob("*.json")).write_text(damage)
    assert [len(store.labels(frame)), len(store.labels(frame))] == [2, 2]
    assert oracle.label.call_count == 2


def test_a_newer_format_is_refused(tmp_path, oracle, frame):
    store = LabelStore(tmp_path, oracle)
    store.labels(frame)
    next(tmp_path.rglob("*.json")).write_text('{"format_version": 2}')
    with pytest.raises(ParkfedError, match="Upgrade parkfed"):
        store.labels(frame)


@pytest.mark.parametrize("name", ["frame.jpg", "deleted.jpg"])
def test_an_unreadable_frame_is_named(tmp_path, oracle, frame, name):
    oracle.label.side_effect = UnreadableFrameError("It is cut off.")
    with pytest.raises(UnreadableFrameError, match=name):
        LabelStore(tmp_path, oracle).labels(frame.with_name(name))
