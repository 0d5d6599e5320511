import json
import shutil
import zipfile

import pytest
from PIL import Image

from parkfed.config.recipe import DataConfig
from parkfed.errors import ParkfedError
from parkfed.simulations.datasets import cnrpark, downloads
from parkfed.simulations.datasets.cnrpark import BOXES_ZIP, FRAMES_FOLDER, OCCUPANCY_CSV, CnrPark

DAYS = {"2015-11-12": "SUNNY", "2015-11-16": "OVERCAST", "2015-11-20": "RAINY"}
EXPORTS = {
    "Camera1.coco/test": "2015-11-20_0900_C01",
    "Camera1.coco/valid": "2015-11-12_0900_C01",
    "Camera8.coco/test": "2015-11-20_0900_C08",
    "Camera8.coco 2/test": "2015-11-20_0900_C08",
    "Camera9.coco/test": "2016-01-01_0900_C09",
}
PATCH = "RAINY/2015-11-20/camera1/R_2015-11-20_09.00_C01_603.jpg"


@pytest.fixture
def folder(tmp_path):
    for day, weather in DAYS.items():
        for camera in ("camera1", "camera8"):
            frames = tmp_path / FRAMES_FOLDER / weather / day / camera
            frames.mkdir(parents=True)
            Image.new("RGB", (100, 75)).save(frames / f"{day}_0900.jpg")
    with zipfile.ZipFile(tmp_path / BOXES_ZIP, "w") as archive:
        archive.writestr("__MACOSX/Camera1.coco/test/.__annotations.coco.json", b"\0\5")
        for export, stem in EXPORTS.items():
            image = {"id": 0, "file_name": f"{stem}_jpg.rf.0f.jpg", "width": 640, "height": 640}
            document = {
                "images": [image],
                "categories": [{"id": 0, "name": "cars-2pVu"}, {"id": 1, "name": "1"}],
                "annotations": [{"image_id": 0, "category_id": 1, "bbox": [0, 128, 320, 128]}],
            }
            archive.writestr(f"{export}/_annotations.coco.json", json.dumps(document))
    (tmp_path / "camera1.csv").write_text("SlotId,X,Y,W,H\n603,1034,1640,240,240\n")
    return tmp_path


def config(folder, **changes):
    return DataConfig(
        **{"kind": "cnrpark", "path": str(folder), "test_days": ["2015-11-20"]} | changes
    )


@pytest.mark.parametrize(
    ("changes", "train_days", "test_days"),
    [
        ({}, [12, 16], [20]),
        ({"test_days": ["2015-11-12", "2020-01-01"]}, [16, 20], [12]),
        ({"test_days": ["2015-11-16", "2015-11-20"], "unused_days": ["2015-11-20"]}, [12], [16]),
        ({"split": "frame"}, [16], [12, 20]),
        ({"split": "frame", "unused_days": ["2015-11-20"]}, [16], [12]),
    ],
)
def test_splits(folder, changes, train_days, test_days):
    cameras = CnrPark(config(folder, **changes)).cameras
    assert list(cameras) == ["camera1", "camera8"]
    assert [int(frame.stem[8:10]) for frame in cameras["camera1"].train] == train_days
    assert [int(frame.stem[8:10]) for frame in cameras["camera1"].test] == test_days


@pytest.mark.parametrize(("camera", "frames"), [("camera1", 2), ("camera8", 1)])
def test_boxes_are_unstretched_and_counted_once(folder, camera, frames):
    classes = {"person": ("person",), "vehicle": ("car",)}
    boxes = CnrPark(config(folder), classes).truth(camera).boxes.values()
    found = [(box.xyxy.round().tolist(), box.class_ids.tolist()) for box in boxes]
    assert found == [([[0, 15, 50, 30]], [1])] * frames


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("LABELS/camera1.txt", f"{PATCH} 1\r\n\r\n{PATCH.replace('603', '604')} 0\r\n"),
        (
            OCCUPANCY_CSV,
            "camera,image_url,occupancy,occupant_changed\n"
            "A,CNRPark/A/free/20150703_0805_1.jpg,0,\n"
            f"01,CNR-EXT/PATCHES/{PATCH},1,\n01,CNR-EXT/PATCHES/{PATCH.replace('603', '604')},0,\n",
        ),
    ],
)
def test_occupancy(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    dataset = CnrPark(config(folder))
    truth = dataset.truth("camera1")
    assert truth.occupancy == {dataset.cameras["camera1"].test[0]: {"603": True, "604": False}}
    assert list(truth.slots.outlines) == ["603"]


def test_frames_alone_are_enough(folder):
    (folder / BOXES_ZIP).unlink()
    truth = CnrPark(config(folder)).truth("camera8")
    assert (truth.boxes, truth.slots, truth.occupancy) == ({}, None, {})


def test_a_split_by_day_opens_no_ground_truth(folder):
    for name in (BOXES_ZIP, OCCUPANCY_CSV, "camera1.csv"):
        (folder / name).write_text("broken")
    dataset = CnrPark(config(folder))
    assert dataset.cameras
    with pytest.raises(ParkfedError, match="not a zip file"):
        dataset.truth("camera1")


@pytest.mark.parametrize(
    ("missing", "changes", "cause"),
    [
        (FRAMES_FOLDER, {}, f"holds no {FRAMES_FOLDER}"),
        (BOXES_ZIP, {"split": "frame"}, f"needs {BOXES_ZIP}"),
        (BOXES_ZIP, {"test_days": ["2020-01-01"]}, "no test frame.\n.*2015-11-12, 2015-11-16"),
    ],
)
def test_mistakes(folder, missing, changes, cause):
    (folder / missing).rename(folder / "elsewhere")
    with pytest.raises(ParkfedError, match=cause):
        CnrPark(config(folder, **changes)).truth("camera1")


def test_the_three_downloads_make_one_dataset(folder, tmp_path_factory, monkeypatch):
    (folder / OCCUPANCY_CSV).write_text(f"image_url,occupancy\n{PATCH},1\n")
    published = {
        cnrpark.BOXES_URL: (folder / BOXES_ZIP).rename(tmp_path_factory.mktemp("zip") / BOXES_ZIP),
        cnrpark.OCCUPANCY_URL: shutil.move(folder / OCCUPANCY_CSV, tmp_path_factory.mktemp("csv")),
        cnrpark.FRAMES_URL: shutil.make_archive(
            tmp_path_factory.mktemp("tar") / "a", "tar", folder
        ),
    }
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr(downloads, "_fetch", lambda url, path: shutil.copy(published[url], path))
    truth = CnrPark(config(folder, path=None)).truth("camera1")
    assert (len(truth.boxes), len(truth.slots.outlines), len(truth.occupancy)) == (2, 1, 1)
