import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from parkfed.errors import ParkfedError
from parkfed.storage.labels import read_labels

VEHICLES = {"vehicle": ("car", "truck")}
TWO_CLASSES = {"person": ("pedestrian",), "vehicle": ("car", "truck")}
LINE = "0 0.5 0.5 0.2 0.4\n"
BOX = [40, 15, 60, 35]  # LINE and `coco`'s box, on a 100x50 picture
QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=30)


def coco(file_name, names=("car",), **changes):
    """One box of each class, on a 200x200 stretch of the picture."""
    box = {"image_id": 7, "bbox": [80, 60, 40, 80]} | changes
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": file_name, "width": 200, "height": 200}],
            "categories": [{"id": index, "name": name} for index, name in enumerate(names)],
            "annotations": [{"category_id": index} | box for index in range(len(names))],
        }
    )


def read(folder, files, classes=VEHICLES, pictures=("a/1.jpg",), asked=None):
    for name in (*pictures, *files):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name in pictures:
        Image.new("RGB", (100, 50)).save(folder / name)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    labels = read_labels(folder, [folder / name for name in asked or pictures], classes)
    return {path.relative_to(folder).as_posix(): boxes for path, boxes in labels.items()}


def corners(labels):
    return {name: boxes.xyxy.round().tolist() for name, boxes in labels.items()}


@pytest.mark.parametrize(
    ("picture", "files"),
    [
        ("a/1.jpg", {"a/1.txt": LINE}),
        ("a/1.JPG", {"a/1.TXT": "\ufeff\r\n0.0\t0.5 0.5 0.2 0.4 0.93 \r\n\r\n"}),
        ("a/1.jpg", {"a/1.txt": "0 0.4 0.3 0.6 0.3 0.5 0.7"}),
        ("a/1.jpg", {"a/labels/1.txt": LINE, "a/._1.txt": "litter"}),
        ("a/1.jpg", {"labels/a/1.txt": LINE}),
        ("train/images/1.v2.jpg", {"train/Labels/1.v2.txt": LINE, "data.yaml": "names: [car]"}),
        ("images/val/1.jpg", {"labels/val/1.txt": LINE, "other.yaml": "seed: 1"}),
        ("obj_train_data/1.png", {"obj_train_data/1.txt": LINE, "obj.names": "car\n"}),
        ("a/1.jpg", {"a/_annotations.coco.json": coco("1.jpg"), "a/slots.json": "[]"}),
        ("a/1.jpg", {"a/boxes.JSON": "\ufeff" + coco("C:\\export\\1.JPG")}),
        ("a/1.jpg", {"a/_annotations.coco.json": coco("1_jpg.rf.0f3a.jpg")}),
        ("e\u0301/e\u0301 1.jpg", {"labels/É/É 1.txt": LINE}),
        ("e\u0301/e\u0301 1.jpg", {"x.json": coco("é/é 1.jpg")}),
        ("images/default/1.jpg", {"annotations/instances_default.json": coco("1.jpg")}),
    ],
)
def test_layouts(tmp_path, picture, files):
    assert corners(read(tmp_path, files, pictures=[picture])) == {picture: [BOX]}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, {}),
        ({"a/1.txt": ""}, {"a/1.jpg": []}),
        ({"a/1.txt": LINE, "labels/b/1.txt": "\n"}, {"a/1.jpg": [BOX], "b/1.jpg": []}),
        ({"labels/1.txt": LINE}, {}),
        ({"a/1.txt": "0 1 1 0.2 0.4\n0 0.5 0.5 0 0"}, {"a/1.jpg": [[90, 40, 100, 50]]}),
        ({"a/1.txt": LINE, "a/1.jpg": "broken"}, {}),
        ({"b/x.json": coco("1.jpg")}, {"b/1.jpg": [BOX]}),
        ({"b/x.json": coco("1.jpg", iscrowd=1)}, {"b/1.jpg": []}),
        ({"x.json": coco("b/1.jpg")}, {"b/1.jpg": [BOX]}),
        ({"annotations/instances_b.json": coco("1.jpg")}, {"b/1.jpg": [BOX]}),
        ({"c/x.json": coco("1.jpg"), "c/2.jpg": ""}, {}),
        ({"c/x.json": coco("1.jpg"), "c/clip.mp4": ""}, {}),
    ],
)
def test_each_camera_keeps_its_own_labels(tmp_path, files, expected):
    assert corners(read(tmp_path, files, pictures=["a/1.jpg", "b/1.jpg"])) == expected


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "utf-8-sig"])
def test_labels_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/1.txt").write_text(LINE + "1 0.5 0.5 1 1\n", encoding, newline="\r\n")
    (tmp_path / "a/classes.txt").write_text("véhicule\npiéton\n", encoding)
    assert corners(read(tmp_path, {}, {"véhicule": ()})) == {"a/1.jpg": [BOX]}


def test_label_studio_lists_no_size_and_renames_what_is_uploaded(tmp_path):
    images = [
        {"id": 0, "file_name": "images/1.jpg", "width": None, "height": None},
        {"id": 1, "file_name": "upload/0a1b2c3d-2.jpg", "width": None, "height": None},
    ]
    boxes = [{"image_id": 1, "category_id": 0, "bbox": [40, 15, 20, 20]}]
    files = {"a/result.json": json.dumps({"images": images, "annotations": boxes})}
    labels = read(tmp_path, files, pictures=["a/1.jpg", "a/2.jpg"])
    assert corners(labels) == {"a/1.jpg": [], "a/2.jpg": [BOX]}


def test_a_listed_picture_that_is_missing_is_named(tmp_path, caplog):
    document = json.loads(coco("1.jpg"))
    document["images"].append({"id": 8, "file_name": "gone.jpg", "width": 9, "height": 9})
    assert corners(read(tmp_path, {"a/x.json": json.dumps(document)})) == {"a/1.jpg": [BOX]}
    assert "1 of 2, such as gone.jpg" in caplog.text


def test_a_namesake_that_was_not_asked_for_keeps_its_labels(tmp_path):
    files = {"x.json": coco("b/1.jpg")}
    assert not read(tmp_path, files, pictures=["a/1.jpg", "b/1.jpg"], asked=["a/1.jpg"])


def test_frames_are_returned_as_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert corners(read(Path(), {"a/1.txt": LINE})) == {"a/1.jpg": [BOX]}


@pytest.mark.parametrize(
    ("names", "classes", "class_ids"),
    [
        (["1"], VEHICLES, [0]),
        (["CAR", "tree", "Vehicle"], VEHICLES, [0, 0]),
        (["Truck", "tree", "pedestrian", "person"], TWO_CLASSES, [1, 0, 0]),
    ],
)
@pytest.mark.parametrize("source", ["coco", "list", "mapping", "classes.txt"])
def test_classes(tmp_path, source, names, classes, class_ids):
    yolo = {"a/1.txt": "".join(f"{index} 0.5 0.5 0.2 0.4\n" for index in range(len(names)))}
    files = {
        "coco": {"a/x.json": coco("1.jpg", names)},
        "list": yolo | {"data.yaml": f"names: {names}"},
        "mapping": yolo | {"a/site.yml": f"names: {dict(enumerate(names))}"},
        "classes.txt": yolo | {"classes.txt": "far", "a/classes.txt": "\r\n".join(names)},
    }
    assert read(tmp_path, files[source], classes)["a/1.jpg"].class_ids.tolist() == class_ids


def test_labels_without_names_are_the_only_class(tmp_path):
    assert len(read(tmp_path, {"a/1.txt": LINE + "2 0.1 0.1 0.1 0.1"})["a/1.jpg"]) == 2


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a/x.json": coco("1.jpg", ["dog", "cat"])}, r"No class .* \(cat, dog\)"),
        ({"a/1.txt": LINE}, "do not name their classes"),
        ({"a/1.txt": "\n0 50 25 20 20"}, r"1\.txt, line 2: the box lies outside"),
        ({"a/1.txt": "0 0.5 0.5 nan 0.1"}, "outside"),
        ({"a/1.txt": "0 0.5 0.5 -0.1 0.1"}, "negative size"),
        ({"a/1.txt": "0 0,5 0,5 0,2 0,4"}, "'0,5'"),
        ({"a/1.txt": "car 0.5 0.5 0.2 0.4"}, "'car' is not a class's number"),
        ({"a/1.txt": "0 0.5 0.5"}, "neither a box nor a polygon"),
        ({"a/1.txt": "1 0.5 0.5 0.2 0.4", "obj.names": "car"}, "class 1 is not among"),
        ({"a/1.txt": LINE, "data.yaml": "names: [car"}, r"data\.yaml"),
        ({"x.json": coco("1.jpg")}, r"could be .*a/1\.jpg or .*b/1\.jpg"),
        ({"a/x.json": coco("1.jpg")[:-9]}, r"x\.json"),
        ({"a/x.json": "[" * 100_000}, r"x\.json is nested too deeply"),
        ({"a/x.json": coco("1.jpg", bbox=[1, 2])}, r"annotations\.0\.bbox"),
        ({"a/x.json": coco("1.jpg", image_id=8)}, "image 8"),
        ({"a/x.json": coco("1.jpg", category_id=8)}, "category 8"),
    ],
)
def test_mistakes(tmp_path, files, cause):
    with pytest.raises(ParkfedError, match=cause) as caught:
        read(tmp_path, files, TWO_CLASSES, ["a/1.jpg", "b/1.jpg"])
    assert len(str(caught.value).splitlines()) <= 2


@QUICK
@given(st.tuples(*[st.integers(1, 100)] * 4))
def test_both_formats_give_the_same_box(tmp_path_factory, xywh):
    x, y, w, h = xywh
    line = " ".join(str(value / 200) for value in (0, x + w / 2, y + h / 2, w, h))
    files = {"a/1.txt": line, "b/x.json": coco("1.jpg", ["car"], bbox=xywh), "obj.names": "car"}
    labels = read(tmp_path_factory.mktemp("both"), files, pictures=["a/1.jpg", "b/1.jpg"])
    for name in ("a/1.jpg", "b/1.jpg"):
        expected = [[x / 2, y / 4, (x + w) / 2, (y + h) / 4]]
        np.testing.assert_allclose(labels[name].xyxy, expected, atol=1e-3)


@QUICK
@given(st.sampled_from(["a/1.txt", "a/x.json", "data.yaml"]), st.integers(0, 200), st.text())
def test_damage_never_gives_a_traceback(tmp_path_factory, name, place, junk):
    files = {"a/1.txt": LINE, "a/x.json": coco("1.jpg"), "data.yaml": "names: [car]"}
    files[name] = files[name][:place] + junk
    with suppress(ParkfedError):
        read(tmp_path_factory.mktemp("damage"), files)
