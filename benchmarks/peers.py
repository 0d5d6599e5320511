"""The usual tools: the Transformers pipeline to label, and `YOLO.train` to distil."""

import math
import shutil
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import transformers
import yaml
from ultralytics import YOLO
from ultralytics.utils import USER_CONFIG_DIR, torch_utils

from benchmarks.bench import Bench
from parkfed.config.recipe import Recipe
from parkfed.detections import MIN_SCORE, Detections
from parkfed.library_switches import usable_cores
from parkfed.media.frames import read_size_wh
from parkfed.student.checkpoints import save_network
from parkfed.student.network import build_network, set_weights
from parkfed.student.starting import starting_student

torch_utils.NUM_THREADS = usable_cores()  # left alone, Ultralytics keeps one core idle

LABEL_SCORE = 0.6
TUNED_STEPS = 135
TUNED = {
    "warmup_epochs": 0.5,
    "close_mosaic": 0,
    "cache": "ram",
    "freeze": 10,
    "val": False,
    "save": False,  # the last epoch still is
    "plots": False,
    "amp": False,  # its check would download a model
    "workers": 0,
    "exist_ok": True,
}


@cache
def pipeline() -> Any:
    transformers.logging.set_verbosity_error()
    return transformers.pipeline("object-detection", model=Recipe().oracle.teacher)


def label(frame: Path, min_score: float = LABEL_SCORE) -> Detections:
    names = Recipe().classes["vehicle"]
    found = [each for each in pipeline()(str(frame), threshold=min_score) if each["label"] in names]
    return Detections.of([[*each["box"].values()] for each in found], [e["score"] for e in found])


def starting_checkpoint(bench: Bench) -> Path:
    """The weights that we start from, under the stock head."""
    recipe = bench.recipe("fast", {"student.head_width": None})
    spec, weights = starting_student(recipe.student, list(recipe.classes), recipe.seed)
    network = build_network(spec)
    set_weights(network, weights)
    save_network(network, 640, bench.folder / "start.pt")
    return bench.folder / "start.pt"


def write_dataset(labels: Mapping[Path, Detections], folder: Path) -> Path:
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for index, (frame, boxes) in enumerate(labels.items()):
        shutil.copyfile(frame, folder / "images" / f"{index}.jpg")
        size_wh = read_size_wh(frame)
        shares = boxes.clipped(size_wh).scaled(*np.divide(1, size_wh))
        rows = np.column_stack([shares.class_ids, shares.centres_xy, shares.sizes_wh])
        np.savetxt(folder / "labels" / f"{index}.txt", rows, "%g")
    # Ultralytics validates once at the end whatever it is told, so it gets a single frame.
    (folder / "val.txt").write_text("./images/0.jpg", encoding="utf-8")
    data = {"path": str(folder), "train": "images", "val": "val.txt", "names": ["vehicle"]}
    (folder / "data.yaml").write_text(yaml.safe_dump(data), encoding="utf-8")
    return folder / "data.yaml"


def batch_for(frames: int) -> int:
    """Eight, unless that would make every other batch a small remainder."""
    return frames if frames < 16 else 8


def epochs_for(steps: int, frames: int) -> int:
    return max(1, round(steps / math.ceil(frames / batch_for(frames))))


def train(start: Path, data: Path, epochs: int, **changes: Any) -> Path:
    (USER_CONFIG_DIR / "Arial.ttf").touch()  # or it is downloaded, for plots that are not drawn
    model, batch = YOLO(start), batch_for(len(list(data.with_name("images").iterdir())))
    changes |= {"batch": batch, "nbs": batch}
    model.train(data=str(data), epochs=epochs, project=str(data.parent), **TUNED | changes)
    return Path(model.trainer.last)


def predict(model: Any, frame: Path, **options: Any) -> Detections:
    boxes = model.predict(frame, **{"conf": MIN_SCORE, "iou": 0.5, "verbose": False} | options)[
        0
    ].boxes
    return Detections.of(boxes.xyxy.cpu(), boxes.conf.cpu())


def map50_of(bench: Bench, checkpoint: Path) -> float:
    model = YOLO(checkpoint)
    return bench.map50(lambda frame: predict(model, frame))
