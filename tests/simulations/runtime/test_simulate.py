import json
import shutil
import socket
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from ultralytics import YOLO

from parkfed.clients.training import rounds
from parkfed.clients.training.workspace import Workspace
from parkfed.config.loading import changed
from parkfed.errors import ParkfedError
from parkfed.media.frames import read_frame
from parkfed.orchestrator.rounds.checkpoint import Checkpoint
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.datasets.rendered import RenderedCarPark
from parkfed.simulations.runtime.cameras import cameras_of
from parkfed.simulations.runtime.simulate import simulate
from parkfed.strategies.registry import BUILT_IN
from parkfed.student.checkpoints import load_network
from parkfed.student.network import get_weights
from parkfed.weights import flatten

EXAMPLES = Path(__file__).parents[3] / "docs" / "examples"
CAMERAS = ["camera1", "camera2", "camera3"]


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    """Simulates the tiny recipe with some changes, once for each set of them."""
    done = {}

    def run(**changes):
        key = json.dumps(changes, sort_keys=True)
        if key not in done:
            out = tmp_path_factory.mktemp("run")
            recipe = changed(tiny, {k.replace("__", "."): v for k, v in changes.items()})
            done[key] = out, simulate(recipe, out)
        return done[key]

    return run


def students(out):
    files = sorted((out / "students").glob("*.pt"))
    return np.stack([flatten(get_weights(load_network(str(file), ""))) for file in files])


def fail_in(monkeypatch, failing_round, cameras=CAMERAS):
    """Those cameras save their state, as if killed at the last moment, and then crash."""
    remember = Workspace.remember

    def crash(self, round, memory, last_round):
        remember(self, round, memory, last_round)
        if round == failing_round and self._folder.name in cameras:
            raise RuntimeError("power cut")

    monkeypatch.setattr(Workspace, "remember", crash)


def test_a_run_folder_is_complete(run, tiny):
    out, summary = run()
    folder = RunFolder.open(out)
    assert folder.recipe() == tiny
    assert list(summary.cameras) == CAMERAS
    assert summary.scored_against == "ground truth"
    stored = json.loads(folder.summary_file.read_text())
    assert set(stored["seconds"]) == {"labelling", "training", "scoring"}
    assert stored["bytes_sent"] > 0
    assert stored["student"]["map50"] == summary.student.map50
    assert not folder.state.exists()
    for camera in CAMERAS:
        model = YOLO(folder.student_file(camera))
        assert model.names == {0: "vehicle"}
        assert len(model.predict(folder.picture_file(camera), conf=0.001)[0].boxes) > 0


def test_students_learn_from_the_oracle_alone(run):
    _, summary = run(
        student__image_size=256,
        student__head_width=16,
        training__crop_size=128,
        training__batch_size=4,
        training__steps=20,
        strategy="pooled",
        scoring__oracle=True,
    )
    assert summary.student.map50 > 0.6
    assert summary.oracle.map50 > 0.6


def test_the_seed_decides_the_result(run, tiny, tmp_path):
    again = simulate(tiny, tmp_path)
    assert np.array_equal(students(tmp_path), students(run()[0]))
    assert not np.array_equal(students(tmp_path), students(run(seed=1)[0]))
    assert again.oracle_calls == 0
    assert sum(again.preparation.labelled_frames.values()) == 6


@pytest.mark.parametrize("strategy", BUILT_IN)
def test_every_strategy_runs_with_equal_labels_and_steps(run, strategy):
    out, summary = run(strategy=strategy) if strategy != "fedavg" else run()
    one_model = {"fedavg", "fedprox", "fedavgm", "fedadam", "median", "trimmed-mean", "pooled"}
    distinct = len({student.tobytes() for student in students(out)})
    assert distinct == (1 if strategy in {*one_model, "clustered"} else 3)
    assert sum(record.steps for record in summary.rounds) == 12
    assert sum(summary.preparation.labelled_frames.values()) == 6
    assert not any(record.left_out for record in summary.rounds)


def test_the_ends_of_blend_are_exact(run):
    local, fedavg = run(strategy="local")[0], run()[0]
    assert np.array_equal(students(run(strategy="blend", strategy__amount=0)[0]), students(local))
    assert np.array_equal(students(run(strategy="blend", strategy__amount=1)[0]), students(fedavg))


def test_local_shares_nothing(run):
    out, summary = run(strategy="local")
    assert summary.bytes_sent < run()[1].bytes_sent / 100
    assert not RunFolder.open(out).fleet_student_file.exists()


def test_the_custom_strategy_in_the_docs(run):
    name = f"{EXAMPLES / 'scaffold.py'}:Scaffold"
    corrected, fedavg = students(run(strategy=name)[0]), students(run()[0])
    switched_off = students(run(strategy=name, strategy__strength=0)[0])
    assert np.abs(switched_off - fedavg).mean() < np.abs(corrected - fedavg).mean() / 3
    source = (EXAMPLES / "scaffold.py").read_text()
    assert source in (EXAMPLES.parent / "strategies.md").read_text()


def test_partial_participation(run):
    _, summary = run(federation__participation=0.67, federation__rounds=4)
    assert [len(record.losses) for record in summary.rounds] == [2, 2, 2, 2]
    assert len({camera for record in summary.rounds for camera in record.losses}) == 3


def test_privacy_reports_epsilon(run):
    assert run(federation__privacy={"noise_multiplier": 2, "clipping_norm": 0.1})[1].epsilon > 1
    assert run()[1].epsilon is None


@pytest.mark.parametrize("strategy", ["fedavg", "fedadam"])
def test_a_hostile_camera_is_left_out_and_an_honest_one_is_not(run, strategy):
    _, hostile = run(strategy=strategy, federation__hostile_cameras=["camera1"])
    assert [list(record.left_out) for record in hostile.rounds] == [["camera1"]] * 2
    assert not any(record.left_out for record in run(strategy=strategy)[1].rounds)


@pytest.mark.parametrize("strategy", ["local", "fedadam"])
def test_a_failed_round_loses_nothing_and_resumes_exactly(
    run, tiny, tmp_path, monkeypatch, strategy
):
    recipe = changed(tiny, {"strategy": strategy})
    with monkeypatch.context() as patch:
        fail_in(patch, 2)
        with pytest.raises(ParkfedError, match=r"Round 2 failed.*power cut.*\n.*--resume"):
            simulate(recipe, tmp_path)
    assert len(Checkpoint.load(tmp_path / "state/checkpoint.safetensors").history.rounds) == 1
    simulate(recipe, tmp_path, resume=True)
    assert np.array_equal(students(tmp_path), students(run(strategy=strategy)[0]))


def test_one_failed_camera_is_left_out_and_rejoins(tiny, tmp_path, monkeypatch):
    fail_in(monkeypatch, 1, ["camera2"])
    first, second = simulate(tiny, tmp_path).rounds
    assert list(first.left_out) == ["camera2"]
    assert f"RuntimeError: power cut ({__file__}:" in first.left_out["camera2"]
    assert list(second.losses) == CAMERAS


def test_a_camera_that_lost_its_state_is_prepared_again(tiny, tmp_path, monkeypatch):
    plan, wiped = Workspace.plan, []

    def on_a_new_board(self):
        if self._folder.name == "camera2" and (self._folder / "round-1.safetensors").exists():
            wiped.append(shutil.rmtree(self._folder))
        return plan(self)

    monkeypatch.setattr(Workspace, "plan", on_a_new_board)
    rounds = simulate(changed(tiny, {"federation.rounds": 3}), tmp_path).rounds
    assert [list(record.left_out) for record in rounds] == [[], ["camera2"], []]
    assert len(wiped) == 1


def test_a_run_is_never_overwritten(run, tiny, tmp_path):
    out, summary = run()
    with pytest.raises(ParkfedError, match="holds a run"):
        simulate(tiny, out)
    with pytest.raises(ParkfedError, match=r"another training\.steps"):
        simulate(changed(tiny, {"training.steps": 3}), out, resume=True)
    assert simulate(tiny, out, resume=True) == summary
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "run.json").write_text("{}")
    with pytest.raises(ParkfedError, match="is not a run"):
        simulate(tiny, tmp_path / "other")
    (tmp_path / "notes.txt").touch()
    with pytest.raises(ParkfedError, match="is not a run"):
        simulate(tiny, tmp_path)


def test_an_unreachable_oracle_is_named_and_can_be_corrected(tiny, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ParkfedError, match=f"oracle at {address} does not answer"):
            simulate(changed(tiny, {"oracle.address": address}), tmp_path)
    assert len(simulate(tiny, tmp_path).rounds) == 2


def test_with_alpha_0_a_camera_is_given_no_label_and_no_test_frame(run, tiny, monkeypatch):
    out = str(run()[0])
    dataset = load_dataset(tiny.data, tiny.classes)
    outlines = {name: SimpleNamespace(slots=dataset.truth(name).slots) for name in dataset.cameras}
    monkeypatch.setattr(RenderedCarPark, "truth", lambda _, name: outlines[name])  # and no label
    cameras_of.cache_clear()
    for name, camera in cameras_of(out).items():
        assert not camera.human_labels
        assert camera.frames == dataset.cameras[name].train


def test_alpha_weighs_the_two_losses(tiny, tmp_path, monkeypatch):
    weights, distil = [], rounds.distil

    def spy(student, terms, *rest):
        weights.append([term.weight for term in terms])
        return distil(student, terms, *rest)

    monkeypatch.setattr(rounds, "distil", spy)
    simulate(changed(tiny, {"training.alpha": 0.25}), tmp_path)
    assert weights == [[0.25, 0.75, 1]] * 6  # the last is the slot classifier's
    train = load_dataset(tiny.data, tiny.classes).cameras["camera1"].train
    assert set(cameras_of(str(tmp_path))["camera1"].human_labels) == set(train)


def test_bfloat16_trains_much_as_float32_does(run, tiny, tmp_path, monkeypatch):
    exact = run(training__bfloat16=False)[1].rounds[0].losses
    monkeypatch.setattr("parkfed.clients.training.distillation.has_bfloat16", lambda _: True)
    rounded = simulate(tiny, tmp_path).rounds[0].losses
    assert rounded != exact
    assert rounded == pytest.approx(exact, rel=0.15)


def test_alpha_1_needs_no_oracle(run):
    _, summary = run(training__alpha=1, oracle__address="127.0.0.1:1")
    assert (summary.oracle_calls, len(summary.rounds)) == (0, 2)


def test_a_run_starts_from_an_earlier_student_and_keeps_its_frozen_layers(run):
    earlier = RunFolder.open(run()[0]).fleet_student_file
    out, _ = run(student__weights=str(earlier), student__frozen_layers="body")
    before = get_weights(load_network(str(earlier), ""))
    after = get_weights(load_network(str(out / "students/camera1.pt"), ""))
    moved = {name for name in before if not np.array_equal(before[name], after[name])}
    assert {name.split(".")[1] for name in moved} == {"24"}
    assert np.abs(flatten(after) - flatten(before)).mean() < 1e-3


def test_a_run_inside_its_data_with_slots_of_another_shape_is_scored(tiny, tmp_path):
    (tmp_path / "gate").mkdir()
    for frame in load_dataset(tiny.data, tiny.classes).cameras["camera1"].train:
        shutil.copy(frame, tmp_path / "gate")
    slots = {"format_version": 1, "size_wh": [90, 900], "slots": {"a": [[0, 0], [9, 0], [9, 9]]}}
    (tmp_path / "gate" / "slots.json").write_text(json.dumps(slots))
    data = {"data.kind": "folders", "data.path": str(tmp_path)}
    summary = simulate(changed(tiny, data), tmp_path / "runs" / "first")
    assert (list(summary.cameras), summary.student.monitored_map50) == (["gate"], None)


def test_unlabelled_folders_are_scored_by_agreement(tiny, tmp_path):
    rendered = load_dataset(tiny.data, tiny.classes).cameras
    for name, source in [("Porte été", "camera1"), ("[b]ack", "camera2")]:
        (tmp_path / "data" / name).mkdir(parents=True)
        for frame in rendered[source].train:
            shutil.copy(frame, tmp_path / "data" / name)
    cut_off = tmp_path / "data" / "[b]ack" / "a.jpg"
    cut_off.write_bytes(rendered["camera2"].train[0].read_bytes()[:5000])
    data = {"data.kind": "folders", "data.path": str(tmp_path / "data")}
    summary = simulate(changed(tiny, data), tmp_path / "run")
    assert summary.scored_against == "oracle"
    assert [result.test_frames for result in summary.cameras.values()] == [1, 1]
    assert [str(cut_off) in reason for reason in summary.preparation.skipped_frames] == [True]
    assert read_frame(tmp_path / "run/pictures/Porte été.jpg").shape == (480, 1280, 3)


def test_a_camera_with_no_labels_among_labelled_ones_is_kept_out_of_the_means(tiny, tmp_path):
    dataset = load_dataset(tiny.data, tiny.classes)
    for name in ("labelled", "unlabelled"):
        (tmp_path / "data" / name).mkdir(parents=True)
        for frame in dataset.cameras["camera1"].train:
            shutil.copy(frame, tmp_path / "data" / name)
    for frame in dataset.cameras["camera1"].train:
        boxes = dataset.truth("camera1").boxes[frame].scaled(1 / 640, 1 / 480)
        rows = np.c_[boxes.class_ids, boxes.centres_xy, boxes.sizes_wh]
        np.savetxt(tmp_path / "data" / "labelled" / f"{frame.stem}.txt", rows, "%g")
    data = {"kind": "folders", "path": str(tmp_path / "data")}
    summary = simulate(changed(tiny, {"data": data, "scoring.oracle": True}), tmp_path / "run")
    labelled, unlabelled = summary.cameras.values()
    assert summary.scored_against == "ground truth"
    assert (labelled.agreement, unlabelled.student, unlabelled.oracle) == (None, None, None)
    assert unlabelled.agreement is not None
    assert (summary.student, summary.oracle) == (labelled.student, labelled.oracle)
    assert "vs. oracle" in RunFolder.open(tmp_path / "run").report_file.read_text()
