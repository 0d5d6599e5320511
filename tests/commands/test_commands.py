import json
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from ultralytics import YOLO

from parkfed.config.loading import changed
from parkfed.detections import Detections
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.orchestrator.trained_camera import TrainedCamera
from parkfed.progress import console
from parkfed.protocol.oracle.client import connect
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.runtime.simulate import simulate
from parkfed.simulations.scoring.boxes import reference_from_truth
from parkfed.simulations.scoring.summary import Summary
from parkfed.simulations.scoring.tables import run_table
from parkfed.slots.files import read_slots, write_slots
from parkfed.student import export
from tests.learned import LEARNS, learned_run

PARKFED = Path(sys.executable).with_name("parkfed")


@pytest.fixture(scope="module")
def trained(tiny_recipe_file, tmp_path_factory):
    return learned_run(tiny_recipe_file, tmp_path_factory)


@pytest.fixture(scope="module")
def reference(tiny):
    return reference_from_truth(load_dataset(changed(tiny, LEARNS).data, tiny.classes), "camera1")


@pytest.fixture
def predict(parkfed, trained):
    def run(*arguments):
        code, output = parkfed("predict", trained, "--camera", "camera1", *arguments)
        assert code == 0
        return [json.loads(line) for line in output.splitlines()]

    return run


def boxes_of(line):
    rows = np.reshape(line["boxes"], (-1, 5))
    return Detections.of(rows[:, :4], rows[:, 4])


def test_help_imports_nothing_heavy():
    script = "import sys, commands.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "flwr", "numpy", "pydantic"} & set(loaded)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["simulate", "--set", "training.stepz=1"],
            "no setting training.stepz. Did you mean steps",
        ),
        (["simulate", "--strategy", "fedavgg"], "Did you mean fedavg"),
        (["simulate", "nonesuch"], "no recipe 'nonesuch'"),
        (["simulate", "--data", "nowhere", "--set", "student.weights=none"], "nowhere"),
        (["simulate", "--resume"], "--resume needs --out"),
        (["predict", "nowhere", "--camera", "a", "frame.jpg"], "nowhere is not a run"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(
    parkfed, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    code, output = parkfed(*arguments)
    assert message in code
    assert (code.count("\n"), output, list(tmp_path.iterdir())) == (0, "", [])


def test_strategies_lists_names_and_settings(parkfed):
    _, output = parkfed("strategies")
    assert "\ntrimmed-mean\n" in output
    assert "strategy.amount=0.5  How far" in output


def test_a_killed_run_resumes(parkfed, tiny_recipe_file, tmp_path):
    command = [
        PARKFED,
        "simulate",
        tiny_recipe_file,
        "--set",
        "federation.rounds=5",
        "--out",
        tmp_path,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Round 2 of 5: loss"))
        process.send_signal(signal.SIGKILL)
    assert not (tmp_path / "summary.json").exists()
    code, table = parkfed("simulate", "--out", tmp_path, "--resume")
    assert code.startswith("Error: No camera has learned.")  # in so few steps
    assert "not accuracy" in table
    assert [record.number for record in Summary.read(RunFolder.open(tmp_path)).rounds] == [
        1,
        2,
        3,
        4,
        5,
    ]


def test_the_oracle_serves_alone(trained, tiny, reference):
    teacher = f"oracle.teacher={trained / 'students/camera1.pt'}"
    settings = ["--set", teacher, "--set", "oracle.image_size=256", "--set", "oracle.tiles=none"]
    with subprocess.Popen(
        [PARKFED, "oracle", "--port", "0", *settings], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            address = next(line for line in process.stderr if "listening" in line).split()[-1]
            with connect(changed(tiny, {"oracle.address": address})) as oracle:
                found = {frame: oracle.label(frame.read_bytes()) for frame in reference.answers}
        finally:
            process.terminate()
    assert reference.score(found, 0.3).map50 > 0.4


@pytest.mark.parametrize("runtime", ["torch", "auto", "onnx"])
def test_predict_gives_the_score_in_the_summary(predict, trained, reference, runtime):
    lines = predict("--min-score", 0.01, "--runtime", runtime, *reference.answers)
    scores = reference.score({Path(line["frame"]): boxes_of(line) for line in lines}, 0.3)
    assert scores.map50 == pytest.approx(
        Summary.read(RunFolder.open(trained)).with_slots.map50, abs=0.02
    )
    assert scores.map50 > 0.4


def test_plain_ultralytics_finds_the_same_boxes(predict, trained, reference):
    frame = reference.busiest_frame()
    theirs = YOLO(trained / "students/camera1.pt").predict(frame, conf=0.3, iou=0.5)[0].boxes
    ours = boxes_of(predict(frame)[0])
    assert np.median(ours.iou(Detections.of(theirs.xyxy)).max(axis=1)) > 0.8


def test_min_score_changes_the_boxes_and_not_the_slots(predict, reference):
    (low,), (high,) = (
        predict("--min-score", score, reference.busiest_frame()) for score in (0.01, 1)
    )
    assert low["boxes"]
    assert not high["boxes"]
    assert low["slots"] == high["slots"]
    assert any(low["slots"].values())
    assert set(low) == {"frame", "picture_state", "count", "boxes", "slots", "confidence"}


def test_predict_answers_in_the_upright_frame_as_named(predict, reference, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(reference.busiest_frame()).rotate(90, expand=True).save(
        tmp_path / "a.png", exif=exif
    )
    upright, sideways = predict(reference.busiest_frame(), f"{tmp_path}/./a.png")
    assert sideways["frame"] == f"{tmp_path}/./a.png"
    assert sideways["boxes"] == upright["boxes"]


def test_predict_goes_on_past_a_bad_frame_and_fails(parkfed, trained, reference):
    code, output = parkfed(
        "predict", trained, "--camera", "camera1", "gone.jpg", reference.busiest_frame()
    )
    assert code == 1
    assert json.loads(output)["frame"] == str(reference.busiest_frame())


@pytest.mark.parametrize("options", [["onnx"], ["ncnn"], ["openvino", "--int8"]], ids=" ".join)
def test_predict_uses_a_checked_export(parkfed, predict, trained, reference, monkeypatch, options):
    monkeypatch.setattr(export, "MIN_AGREEMENT", 0.8)  # this student has barely trained
    code, output = parkfed("export", trained, "--camera", "camera1", "--format", *options)
    assert code == 0
    assert Path(output.strip()).exists()
    (classifier,) = trained.glob(f"exports/camera1/{options[0]}*/slot-classifier.safetensors")
    assert classifier.read_bytes() == RunFolder(trained).classifier_file("camera1").read_bytes()
    monkeypatch.setattr("parkfed.student.loading._converted", None)
    lines = predict("--min-score", 0.01, "--runtime", options[0], *reference.answers)
    assert reference.score({Path(line["frame"]): boxes_of(line) for line in lines}, 0.3).map50 > 0.4


def test_an_export_that_lost_accuracy_is_refused(parkfed, trained, tiny, tmp_path, monkeypatch):
    simulate(changed(tiny, LEARNS | {"training": {"steps": 1}}), tmp_path)
    convert, untrained = export.convert, tmp_path / "students/camera1.pt"
    monkeypatch.setattr(export, "convert", lambda _, *rest: convert(untrained, *rest))
    code, _ = parkfed("export", trained, "--camera", "camera1", "--format", "openvino")
    assert "is not kept" in code
    assert not (trained / "exports/camera1/openvino").exists()


@pytest.fixture(scope="module")
def day(tiny):
    """A longer day than the student trained on: its folder and its truth."""
    recipe = changed(tiny, {"data.rendered": {"cameras": 1, "train_frames": 16, "test_frames": 1}})
    dataset = load_dataset(recipe.data, recipe.classes)
    return dataset.cameras["camera1"].train[0].parent, dataset.truth("camera1")


def test_found_slots_serve_predict_and_survive_correction(parkfed, predict, trained, day, tmp_path):
    (folder, truth), out = day, tmp_path / "slots.json"
    command = ("slots", trained, "--camera", "camera1", "--frames", folder, "--out", out)
    assert parkfed(*command) == (0, f"{out}\n")
    found = json.loads(out.read_text())
    places = Detections.of([[*corners[0], *corners[2]] for corners in found["slots"].values()])
    matched = sum(truth.slots.occupancy(places, tuple(found["size_wh"])).values())
    assert matched >= 0.8 * max(len(places), len(truth.slots.outlines))

    out.write_text(json.dumps(found | {"slots": {"gate": found["slots"]["1"]}}))
    picture = out.with_suffix(".jpg").read_bytes()
    assert "--overwrite" in parkfed(*command)[0]
    assert parkfed(*command, "--redraw")[0] == 0
    assert out.with_suffix(".jpg").read_bytes() != picture
    assert list(predict("--slots", out, next(iter(truth.boxes)))[0]["slots"]) == ["gate"]


def test_drawn_slots_learn_where_their_cars_stand(parkfed, trained, day, tmp_path):
    (folder, truth), drawn, out = day, tmp_path / "drawn.json", tmp_path / "slots.json"
    write_slots(drawn, truth.slots)
    options = ("--frames", folder, "--outlines", drawn, "--out", out)
    assert parkfed("slots", trained, "--camera", "camera1", *options)[0] == 0
    assert json.loads(out.read_text())["slots"] == json.loads(drawn.read_text())["slots"]
    assert len(read_slots(out).cars) > len(truth.slots.outlines) / 2

    write_slots(elsewhere := tmp_path / "wide.json", replace(truth.slots, size_wh=(1920, 1080)))
    code, _ = parkfed(
        "slots",
        trained,
        "--camera",
        "camera1",
        "--outlines",
        elsewhere,
        "--out",
        out,
        "--overwrite",
    )
    assert "No car stays" in code
    assert read_slots(out).cars

    own = read_slots(trained / "slots/camera1.json")
    assert own.cars
    assert (
        TrainedCamera(trained, "camera1", slots=drawn).analyser.slots.cars.keys() == own.cars.keys()
    )


@pytest.mark.parametrize(
    ("copies", "junk", "message"),
    [(0, 0, "has no picture"), (0, 1, "None of the frames"), (1, 1, "No car stays")],
)
def test_too_few_frames_give_no_slot_file(parkfed, trained, day, tmp_path, copies, junk, message):
    for frame in list(day[1].boxes)[:copies]:
        (tmp_path / frame.name).write_bytes(frame.read_bytes())
    if junk:
        (tmp_path / "junk.jpg").write_text("not a picture")
    out = tmp_path / "slots.json"
    code, _ = parkfed("slots", trained, "--camera", "camera1", "--frames", tmp_path, "--out", out)
    assert message in code
    assert not out.exists()


def test_a_run_reports_the_occupancy_that_predict_gives(predict, trained, tiny):
    recipe, run = changed(tiny, LEARNS), RunFolder.open(trained)
    dataset = load_dataset(recipe.data, recipe.classes)
    frames, truth = dataset.cameras["camera1"].test, dataset.truth("camera1").occupancy
    lines = predict("--runtime", "torch", *frames)
    right = [
        line["slots"][name] == taken
        for frame, line in zip(frames, lines, strict=True)
        for name, taken in truth[frame].items()
    ]
    summary = Summary.read(run)
    assert summary.occupancy.accuracy == pytest.approx(np.mean(right))
    assert (summary.occupancy.accuracy > 0.9, summary.problems) == (True, {})
    assert f"{np.mean(right):.1%}" in run.report_file.read_text()
    with console.capture() as printed:
        console.print(run_table(summary, recipe))
    assert f"{np.mean(right):.1%}" in printed.get()

    older = summary.model_dump(exclude={"occupancy": True, "cameras": {"camera1": {"occupancy"}}})
    assert Summary.model_validate(older).occupancy is None
