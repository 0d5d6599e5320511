import json
import shutil

import pytest
from PIL import Image

from parkfed.config.recipe import DataConfig
from parkfed.errors import ParkfedError
from parkfed.simulations.datasets import downloads
from parkfed.simulations.datasets.ndispark import NdisPark

CLASSES = {"vehicle": ("car",)}
PARTS = {
    "train/train_coco_annotations.json": ["60_1000.jpg", "60_999.jpg", "83_1.jpg"],
    "validation/val_coco_annotations.json": ["60_5.jpg"],
}


@pytest.mark.parametrize("path", [".", "ndis_park", None])
def test_cameras_and_boxes(tmp_path, monkeypatch, path):
    for labels, names in PARTS.items():
        file = tmp_path / "data/ndis_park" / labels
        (file.parent / "imgs").mkdir(parents=True)
        for name in names:
            Image.new("RGB", (20, 10)).save(file.parent / "imgs" / name)
        images = [{"id": i, "file_name": n, "width": 20, "height": 10} for i, n in enumerate(names)]
        document = {
            "images": images,
            "categories": [{"id": 1, "name": "person"}, {"id": 3, "name": "car"}],
            "annotations": [{"image_id": 0, "category_id": 3, "bbox": [2, 1, 10, 5]}],
        }
        file.write_text(json.dumps(document))
    archive = shutil.make_archive(tmp_path / "published", "zip", tmp_path / "data")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(downloads, "_fetch", lambda url, target: shutil.copy(archive, target))

    dataset = NdisPark(DataConfig(path=path and str(tmp_path / "data" / path)), CLASSES)

    assert {
        camera: ([frame.stem for frame in split.train], [frame.stem for frame in split.test])
        for camera, split in dataset.cameras.items()
    } == {"camera60": (["60_999", "60_1000"], ["60_5"]), "camera83": (["83_1"], [])}
    counts = {frame.stem: len(boxes) for frame, boxes in dataset.truth("camera60").boxes.items()}
    assert counts == {"60_999": 0, "60_1000": 1, "60_5": 1}


def test_another_layout_is_an_error(tmp_path):
    with pytest.raises(ParkfedError, match="no pictures in train/imgs"):
        NdisPark(DataConfig(path=str(tmp_path)), CLASSES).truth("camera60")
