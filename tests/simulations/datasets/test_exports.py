"""Roboflow's and CVAT's exports, with the files and fields that they hold besides the boxes."""

import json

import pytest
from PIL import Image

from parkfed.config.recipe import DataConfig
from parkfed.simulations.datasets.loading import load_dataset

CLASSES = {"vehicle": ("car",)}
LINES = "1 0.5 0.5 0.2 0.4\n0 0.1 0.1 0.1 0.1"
RF = "gate_jpg.rf.79a28071be7ca7c9"


def coco(file_name, first_id, **fields):
    names = ["car-park", "person", "car"][first_id:]  # Roboflow puts the project itself at 0
    boxes = [(2, [40, 15, 20, 20]), (1, [5, 5, 10, 5])]
    return json.dumps(
        {
            "info": {"year": "", "description": ""},
            "licenses": [{"id": 0, "name": "", "url": ""}],
            "categories": [{"id": i, "name": name} for i, name in enumerate(names, first_id)],
            "images": [{"id": first_id, "file_name": file_name, "width": 100, "height": 50}],
            "annotations": [
                {"image_id": first_id, "category_id": kind, "bbox": box, "iscrowd": 0} | fields
                for kind, box in boxes
            ],
        }
    )


def roboflow_coco(part):
    files = {f"{part}/_annotations.coco.json": coco(f"{RF}.jpg", 0, segmentation=[])}
    return f"{part}/{RF}.jpg", files | {"README.roboflow.txt": "car-park - v1"}


def roboflow_yolo(part):
    settings = "train: ../train/images\n\nnc: 2\nnames: ['person', 'car']\nroboflow:\n  version: 1"
    return f"{part}/images/{RF}.jpg", {f"{part}/labels/{RF}.txt": LINES, "data.yaml": settings}


def cvat_coco(part):
    boxes = coco("frame_000000.PNG", 1, attributes={"occluded": False, "rotation": 0.0})
    return f"images/{part}/frame_000000.PNG", {f"annotations/instances_{part}.json": boxes}


def cvat_yolo(part):
    stem = f"obj_{part}_data/frame_000000"
    lists = {"obj.names": "person\ncar\n", "obj.data": "classes = 2", f"{part}.txt": f"{stem}.PNG"}
    return f"{stem}.PNG", lists | {f"{stem}.txt": LINES}


def cvat_ultralytics(part):
    picture, tracked = f"images/{part}/frame_000000.png", LINES.replace("\n", " 7\n")
    lists = {"data.yaml": "names:\n  0: person\n  1: car\npath: .", f"{part}.txt": picture}
    return picture, lists | {f"labels/{part}/frame_000000.txt": tracked}


@pytest.mark.parametrize("as_data", [False, True], ids=["as a camera", "as --data"])
@pytest.mark.parametrize(
    ("export", "parts"),
    [
        (roboflow_coco, ["train", "test", "valid"]),
        (roboflow_yolo, ["train", "test", "valid"]),
        (roboflow_yolo, ["train"]),
        (cvat_coco, ["default"]),
        (cvat_coco, ["Train", "Test", "Validation"]),
        (cvat_yolo, ["train", "valid"]),
        (cvat_ultralytics, ["train", "val"]),
    ],
)
def test_an_export_is_one_camera_with_its_own_split(tmp_path, export, parts, as_data):
    folder, pictures = tmp_path / "Entrée v1", []
    for picture, texts in map(export, parts):
        for name in (picture, *texts):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(texts.get(name, ""))
        Image.new("RGB", (100, 50)).save(folder / picture)
        pictures.append(folder / picture)

    dataset = load_dataset(DataConfig(path=str(folder if as_data else tmp_path)), CLASSES)

    ((name, split),) = dataset.cameras.items()
    assert (name, split.train, split.test) == ("Entrée v1", pictures[:1], pictures[1:])
    boxes = {frame: each.xyxy.round().tolist() for frame, each in dataset.truth(name).boxes.items()}
    assert boxes == {picture: [[40, 15, 60, 35]] for picture in pictures}


@pytest.mark.parametrize("names", [["test"], ["north", "test"], ["bus", "train"]])
def test_a_camera_may_be_called_test_or_train(tmp_path, names):
    for name in names:
        (tmp_path / name).mkdir()
        Image.new("RGB", (100, 50)).save(tmp_path / name / "1.jpg")
    assert list(load_dataset(DataConfig(path=str(tmp_path)), CLASSES).cameras) == names
