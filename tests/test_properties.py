"""What must hold for any boxes, and for any damage to a file that we read."""

import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from parkfed.clients.training.crops import transform_boxes
from parkfed.config.loading import load_recipe, to_yaml
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.media.frames import fit_within, read_frame
from parkfed.storage.user_files import Record, read_table
from parkfed.storage.yaml_files import dump_yaml, parse_yaml
from parkfed.student.predictor import decode_rows
from parkfed.student.spec import StudentCard

XYWH = st.tuples(*[st.integers(0, 60)] * 2, *[st.integers(1, 40)] * 2)
TEXT = st.text(st.characters(exclude_categories=["C"]))
SIZES_WH = st.tuples(*[st.integers(100, 4000)] * 2)


@st.composite
def detections(draw):
    rows = draw(st.lists(st.tuples(XYWH, st.floats(0.05, 1), st.integers(0, 1)), max_size=8))
    xyxy = [(x, y, x + w, y + h) for (x, y, w, h), _, _ in rows]
    return Detections.of(xyxy, [row[1] for row in rows], [row[2] for row in rows])


def painted(xyxy):
    left, top, right, bottom = map(int, xyxy)
    canvas = np.zeros((100, 100), bool)
    canvas[top:bottom, left:right] = True
    return canvas


@given(detections(), detections())
def test_iou_counts_pixels_at_any_scale_and_place(ours, theirs):
    expected = [
        (a & b).sum() / (a | b).sum()
        for a in map(painted, ours.xyxy)
        for b in map(painted, theirs.xyxy)
    ]
    moved = [boxes.scaled(3, 0.5).shifted(-7, 11) for boxes in (ours, theirs)]
    for first, second in [(ours, theirs), moved]:
        np.testing.assert_allclose(first.iou(second).ravel(), expected, atol=1e-5)


@given(detections(), st.integers(1, 100), st.integers(1, 100))
def test_clipping_keeps_the_pixels_inside(boxes, width, height):
    expected = [painted(box)[:height, :width].sum() for box in boxes.xyxy]
    assert boxes.clipped((width, height)).areas.tolist() == expected


@given(detections(), st.floats(0.1, 0.9))
def test_merging_keeps_each_class_s_best_and_ignores_duplicates(boxes, min_iou):
    merged = boxes.merged(min_iou)
    assert len(Detections.concatenate([boxes, boxes]).merged(min_iou)) == len(merged)
    for kind in set(boxes.class_ids):
        before, after = boxes[boxes.class_ids == kind], merged[merged.class_ids == kind]
        assert after.scores[0] == before.scores.max()
        assert before.xyxy.min() - 1e-3 <= after.xyxy.min() <= before.xyxy.max()


@given(detections())
def test_a_flip_twice_changes_nothing(boxes):
    flip = np.array([[-1.0, 0, 100], [0, 1, 0]])
    once = transform_boxes(boxes, flip, (100, 100))
    np.testing.assert_array_equal(once.sizes_wh, boxes.sizes_wh)
    np.testing.assert_array_equal(transform_boxes(once, flip, (100, 100)).xyxy, boxes.xyxy)


@given(XYWH, SIZES_WH, st.sampled_from([128, 640]))
def test_a_box_comes_back_from_the_student_s_input_to_its_frame(percents, frame_wh, size):
    x, y, w, h = np.divide(percents, 100)
    cxcywh = np.multiply([x + w / 2, y + h / 2, w, h], fit_within(frame_wh, size) * 2)
    card = StudentCard(class_names=["vehicle"], image_size=size, stride=32)
    found = decode_rows(np.float32([[*cxcywh, 0.9]]).T, frame_wh, card)
    expected = np.multiply([[x, y, x + w, y + h]], frame_wh * 2)
    np.testing.assert_allclose(found.xyxy, expected, atol=0.01)


@given(st.dictionaries(TEXT, TEXT | st.integers() | st.floats(allow_nan=False)))
def test_yaml_reads_back_as_it_was_written(values):
    assert parse_yaml(dump_yaml(values).encode(), "") == values


@pytest.mark.parametrize("name", ["1e-3", "2e+5", "01", "no", "<<"])
def test_a_name_that_looks_like_something_else_reads_back(name):
    assert parse_yaml(dump_yaml({name: name}), "") == {name: name}


@given(st.integers(0, 1200), st.text("\n\t :-[]{}&*!?'<#%1ae") | st.text())
def test_a_damaged_recipe_gives_no_traceback(tmp_path_factory, place, junk):
    text, file = to_yaml(load_recipe()), tmp_path_factory.getbasetemp() / "damaged.yaml"
    file.write_bytes((text[:place] + junk + text[place:]).encode())
    with suppress(ParkfedError):
        load_recipe(file)


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "BMP"]), st.integers(0, 200), st.binary(max_size=8))
def test_a_damaged_picture_is_refused_or_rgb(format, place, junk):
    Image.radial_gradient("L").resize((16, 12)).save(file := io.BytesIO(), format)
    file.seek(place)
    file.write(junk)
    with suppress(ParkfedError):
        pixels = read_frame(file.getvalue())
        assert (pixels.shape[2], pixels.dtype) == (3, np.uint8)


class Row(Record):
    name: str
    x: int


@given(
    st.lists(st.tuples(st.text("aé,;1", min_size=1), st.integers())),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r\n\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path_factory, rows, comma, end, encoding):
    lines = [f"X{comma}Name", *(f'{x}{comma}"{name}"' for name, x in rows)]
    file = tmp_path_factory.getbasetemp() / "table.csv"
    file.write_bytes(end.join(lines).encode(encoding))
    assert [(row.name, row.x) for row in read_table(file, Row)] == rows
