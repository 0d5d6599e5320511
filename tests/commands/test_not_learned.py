"""A camera whose student is useless says so, and a slot file mends a view from above."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from parkfed.config.loading import changed, to_yaml
from parkfed.media.frames import read_frame
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.orchestrator.trained_camera import TrainedCamera
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.runtime.simulate import simulate
from parkfed.slots.files import write_slots
from tests.learned import LEARNS, learned_run


@pytest.fixture(scope="module")
def overhead(tiny):
    rendered = {"cameras": 1, "extra_cameras": ["overhead"]}
    dataset = load_dataset(changed(tiny, {"data.rendered": rendered}).data, tiny.classes)
    return dataset.truth("overhead")


def on_folders(tiny, data, changes):
    return changed(tiny, {"data": {"kind": "folders", "path": str(data)}} | changes)


def written(recipe, folder):
    (file := folder / "recipe.yaml").write_text(to_yaml(recipe))
    return file


def test_a_run_in_which_no_camera_learned_fails_and_keeps_its_results(
    parkfed, tiny_recipe_file, tmp_path
):
    code, _ = parkfed("simulate", tiny_recipe_file, "--out", tmp_path)
    assert code.startswith("Error: No camera has learned.\ncamera1: ")
    assert "Train for more steps" in code
    summary = json.loads(RunFolder(tmp_path).summary_file.read_text())
    assert [bool(camera["problem"]) for camera in summary["cameras"].values()] == [True] * 3
    assert (summary["occupancy"]["unknown"], summary["occupancy"]["falsely_free"]) == (1, 0)


def test_an_overhead_camera_with_no_slot_file_says_what_is_missing(
    parkfed, tiny, tiny_recipe_file, overhead, tmp_path, tmp_path_factory
):
    """Its neighbour starts from a student that has learned, so the run succeeds."""
    slanted = load_dataset(changed(tiny, LEARNS).data, tiny.classes).cameras["camera1"].train
    for name, frames in [("roof", list(overhead.boxes)[:4]), ("gate", slanted)]:
        (tmp_path / "data" / name).mkdir(parents=True)
        for frame in frames:
            shutil.copy(frame, tmp_path / "data" / name)
    start = RunFolder(learned_run(tiny_recipe_file, tmp_path_factory)).student_file("camera1")
    student = LEARNS["student"] | {"weights": str(start)}
    changes = {"student": student, "training.learning_rate": 1e-4, "strategy": "local"}
    recipe, run = on_folders(tiny, tmp_path / "data", changes), RunFolder(tmp_path / "run")
    code, table = parkfed("simulate", written(recipe, tmp_path), "--out", run.path)

    cameras = json.loads(run.summary_file.read_text())["cameras"]
    assert (code, cameras["gate"]["problem"]) == (0, None)
    assert "slot file" in (problem := cameras["roof"]["problem"])
    for text in (table, run.report_file.read_text()):
        assert "roof" in text.partition("Cameras that have not learned")[2]
        assert "slot file" in " ".join(text.split())

    write_slots(slots := tmp_path / "slots.json", overhead.slots)
    frame = next(iter(overhead.boxes))
    line = json.loads(parkfed("predict", run.path, "--camera", "roof", "--slots", slots, frame)[1])
    assert line["slots"] == dict.fromkeys(overhead.slots.outlines)
    assert (line["count"], line["fault"]) == (None, problem)


def test_with_one_it_learns_from_a_dozen_frames_in_which_no_car_moves(tiny, overhead, tmp_path):
    still, *others = sorted(
        overhead.boxes, key=lambda frame: abs(np.mean([*overhead.occupancy[frame].values()]) - 0.6)
    )
    (folder := tmp_path / "data" / "roof").mkdir(parents=True)
    write_slots(folder / "slots.json", overhead.slots)
    pixels, rng = read_frame(still), np.random.default_rng(0)
    for name in "abcdefghijkl":
        noisy = (pixels + rng.normal(0, 2, pixels.shape)).clip(0, 255)
        Image.fromarray(noisy.astype(np.uint8)).save(folder / f"{name}.jpg", quality=90)
    changes = {key: LEARNS[key] for key in ("student", "training")} | {"data.held_out": 0}
    assert not simulate(on_folders(tiny, folder.parent, changes), tmp_path / "run").problems

    camera = TrainedCamera(tmp_path / "run", "roof", runtime="torch")
    first, *later = camera.predict([still, *others])
    assert first.slots == overhead.occupancy[still]
    right = [
        result.slots[name] == is_taken
        for frame, result in zip(others, later, strict=True)
        for name, is_taken in overhead.occupancy[frame].items()
    ]
    assert np.mean(right) > 0.85
