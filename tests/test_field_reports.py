"""Faults that users of similar tools report, each through a real run."""

import shutil
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import parkfed
from parkfed.config.loading import changed
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.runtime.cameras import SimulatedCamera
from parkfed.simulations.runtime.server_app import with_an_oracle
from parkfed.simulations.runtime.simulate import score_untrained
from parkfed.student.checkpoints import load_network, save_network

PARKFED = Path(sys.executable).with_name("parkfed")
STORED = Path(__file__).parent / "stored"
TRAINED = STORED / "v1/run/students/camera1.pt"
"""It sees cars in a few milliseconds, as a teacher or as a student."""


@pytest.fixture
def recipe(tiny, tmp_path):
    student = {"weights": str(TRAINED), "image_size": 192, "frozen_layers": 0}
    data = {"kind": "folders", "path": str(tmp_path / "mes données")}
    return changed(tiny, {"data": data, "student": student})


@pytest.fixture(scope="module")
def car_park(tiny):
    return load_dataset(tiny.data, tiny.classes)


def save(recipe, name, picture, **options):
    file = Path(recipe.data.path, name)
    file.parent.mkdir(parents=True, exist_ok=True)
    picture.save(file, **options)
    return file


def predict(run, camera, frame):
    (result,) = parkfed.TrainedCamera(run, camera, runtime="torch").predict([frame])
    return result.boxes


@pytest.mark.parametrize("crop_size", [64, None])
def test_cameras_differ_in_size_shape_colour_and_number(recipe, car_park, tmp_path, crop_size):
    views = [Image.open(frame) for frame in car_park.cameras["camera1"].train]
    sideways = Image.Exif()
    sideways[ExifTags.Base.Orientation] = 6
    upright = save(recipe, "one frame/a.png", views[-1])
    frames = {
        "one frame": upright,
        "turned": save(recipe, "turned/a.png", views[-1].rotate(90, expand=True), exif=sideways),
        "tall": save(recipe, "tall/a.webp", views[-1].crop((200, 0, 401, 480))),
        "strip": save(recipe, "strip/a.jpeg", views[-1].resize((2001, 37))),
    }
    for index, view in enumerate(views):
        frames["nuit à l'entrée"] = save(recipe, f"nuit à l'entrée/{index}.JPG", view.convert("L"))
        size_wh = [(640, 480), (1280, 720)][index % 2]
        frames["resized"] = save(recipe, f"resized/{index}.jpg", view.resize(size_wh))

    changes = {"training.crop_size": crop_size, "training.learning_rate": 1e-4}
    summary = parkfed.simulate(changed(recipe, changes), tmp_path / "run")

    assert sorted(summary.preparation.labelled_frames.values()) == [1, 1, 1, 1, 2, 2]
    assert all(record.losses.keys() == frames.keys() for record in summary.rounds)
    assert [result.test_frames for result in summary.cameras.values()] == [1, 0, 1, 0, 0, 0]
    assert summary.cameras["nuit à l'entrée"].student.recall > 0
    found = {camera: predict(tmp_path / "run", camera, frame) for camera, frame in frames.items()}
    np.testing.assert_array_equal(found["turned"].xyxy, found["one frame"].xyxy)
    assert len(found["turned"]) > 0
    assert (found["tall"].xyxy <= [201, 480, 201, 480]).all()


@pytest.mark.parametrize("neighbour", [False, True], ids=["alone", "beside a full one"])
def test_a_car_park_that_is_empty_all_day(recipe, car_park, tmp_path, neighbour):
    for hour in range(4):
        asphalt = np.random.default_rng(hour).normal(70 + 10 * hour, 3, (240, 320))
        empty = save(recipe, f"empty/{hour}.jpg", Image.fromarray(asphalt.astype(np.uint8)))
    if neighbour:
        save(recipe, "full/1.jpg", Image.open(car_park.cameras["camera1"].train[-1]))
    summary = parkfed.simulate(recipe, tmp_path / "run")
    assert all(np.isfinite(record.losses["empty"]) for record in summary.rounds)
    assert summary.cameras["empty"].student is None  # the oracle sees nothing to find
    assert len(predict(tmp_path / "run", "empty", empty)) == 0


def test_a_fused_checkpoint_scores_and_trains_as_its_original(tiny, tmp_path):
    save_network(load_network(str(TRAINED), "").fuse(verbose=False), 192, tmp_path / "fused.pt")
    training = {"steps": 30, "batch_size": 4, "crop_size": 96}
    shared = changed(tiny, {"data.cameras": ["camera1"], "labels.frames": 4, "training": training})
    before, after = [], []
    for file in (TRAINED, tmp_path / "fused.pt"):
        student = {"weights": str(file), "image_size": 192, "frozen_layers": 0}
        recipe = changed(shared, {"student": student})
        before.append(score_untrained(recipe).map50)
        after.append(parkfed.simulate(recipe, tmp_path / file.stem).student.map50)
    assert before[1] == pytest.approx(before[0], abs=0.01)
    assert after[1] > max(0.4, after[0] - 0.15)


def test_scoring_follows_the_weights_through_runs_in_one_process(tiny, tmp_path):
    start = Path(shutil.copy(TRAINED, tmp_path / "start.pt"))
    student = {"weights": str(start), "image_size": 192}
    recipe = changed(tiny, {"data.cameras": ["camera1"], "student": student})
    scores = [score_untrained(recipe)]
    for run in (tmp_path / "first", tmp_path / "second"):
        scores.append(parkfed.simulate(recipe, run).student)
        shutil.copy(run / "students/camera1.pt", start)
        assert score_untrained(recipe) == scores[-1] != scores[-2]


def test_a_cut_off_frame_with_human_labels_is_not_trained_on(recipe, car_park, tmp_path):
    for index, frame in enumerate(car_park.cameras["camera1"].train[:2]):
        file = save(recipe, f"north/{index}.jpg", Image.open(frame))
        file.with_suffix(".txt").write_text("0 0.5 0.5 0.1 0.1\n" * (1 + 20 * index))
    file.write_bytes(file.read_bytes()[:5000])
    recipe = changed(recipe, {"training.alpha": 1, "data.held_out": 0})
    summary = parkfed.simulate(recipe, tmp_path / "run")
    assert [list(record.losses) for record in summary.rounds] == [["north"], ["north"]]


def test_labelling_that_is_killed_half_way_resumes(recipe, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for number in range(300):
        save(recipe, f"north/{number}.png", Image.new("L", (64 + number, 64)))
    oracle = {"address": None, "teacher": str(TRAINED), "image_size": 64}
    recipe = changed(
        recipe,
        {"oracle": oracle, "labels": {"frames": "all", "quarter_turns": 0}, "data.held_out": 0},
    )
    (tmp_path / "recipe.yaml").write_text(recipe.model_dump_json())

    def labelled():
        return len(list(tmp_path.glob("parkfed/labels/*/*.json")))

    command = [PARKFED, "simulate", tmp_path / "recipe.yaml", "--out", tmp_path / "run"]
    with subprocess.Popen(command) as process:
        while labelled() < 20 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    done = labelled()
    assert 20 <= done < 300
    summary = parkfed.simulate(recipe, tmp_path / "run")
    assert summary.oracle_calls == 300 - done
    assert summary.preparation.labelled_frames == {"north": 300}


def test_labelling_holds_no_frame_in_memory(recipe, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    frames = [save(recipe, f"north/{n}.bmp", Image.fromarray(noise + n)) for n in range(61)]
    oracle = {"address": None, "teacher": str(TRAINED), "image_size": 64}
    with with_an_oracle(
        changed(recipe, {"oracle": oracle, "labels": {"frames": "all", "quarter_turns": 0}})
    ) as served:
        SimulatedCamera("north", frames[:1], tmp_path).training_set(served)  # loads the teacher
        tracemalloc.start()
        try:
            training_set = SimulatedCamera("north", frames[1:], tmp_path).training_set(served)
            _, peak_bytes = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert training_set.report.oracle_calls == 60
    assert peak_bytes < 15 * noise.nbytes
