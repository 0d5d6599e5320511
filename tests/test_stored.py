"""What earlier releases wrote still opens. See stored/README.md."""

import json
import shutil
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import parkfed
from parkfed.clients.board.board import Board
from parkfed.clients.board.remasking import apply_new_masks
from parkfed.clients.board.spot_checks import CheckLog
from parkfed.clients.labelling.label_store import LabelStore
from parkfed.clients.training.workspace import Workspace
from parkfed.clients.watching.alignment import ViewAlignment
from parkfed.media.frames import read_frame
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.orchestrator.deployment.starting_student import load_start
from parkfed.orchestrator.rounds.checkpoint import Checkpoint
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.orchestrator.status.overview import read_overview
from parkfed.orchestrator.status.records import Records
from parkfed.protocol.bundle import Bundle
from parkfed.protocol.keys import create_key
from parkfed.protocol.signed_requests import ServerClient
from parkfed.slots.files import read_slots
from parkfed.storage.tensor_files import read_tensors
from parkfed.strategies.fedprox import FedProx
from parkfed.strategies.registry import strategy_of

WRITTEN = 1799076925  # when the fleet's last report came


@pytest.fixture
def stored(tmp_path):
    """With new file times, since a board's frames expire by them."""
    samples = Path(__file__).parent / "stored/v1"
    return shutil.copytree(samples, tmp_path / "stored", copy_function=shutil.copyfile)


def stored_labels(stored):
    """The oracle has no `label`, so that a question to it fails."""
    oracle = SimpleNamespace(fingerprint=next((stored / "labels").iterdir()).name)
    return LabelStore(stored / "labels", oracle).labels(stored / "frame.jpg")


def test_a_run_s_results_and_recipe(stored):
    summary = parkfed.read_summary(stored / "run")
    assert summary.student.map50 == pytest.approx(0.761, abs=1e-3)
    assert (list(summary.cameras), len(summary.rounds)) == (["camera1"], 2)
    run = RunFolder.open(stored / "run")
    assert run.is_finished
    assert (run.recipe().training.steps, run.recipe().strategy.name) == (200, "local")


def test_a_run_s_student_predicts_as_it_did(stored):
    camera = parkfed.TrainedCamera(stored / "run", "camera1", runtime="torch")
    (now,) = camera.predict([stored / "frame.jpg"], min_score=0.3)
    then = json.loads((stored / "prediction.json").read_text())
    np.testing.assert_allclose(now.boxes.xyxy, np.array(then["boxes"])[:, :4], atol=0.5)
    np.testing.assert_allclose(now.boxes.scores, np.array(then["boxes"])[:, 4], atol=0.01)
    assert now.slots == then["slots"]


def test_labels_are_read_with_no_oracle(stored):
    labels = stored_labels(stored)
    assert (len(labels), len(labels.above(0.7))) == (39, 6)
    assert labels.xyxy[0] == pytest.approx([63.44, 61.97, 92.2, 85.46], abs=0.01)


def test_a_bundle_s_identity_settings_and_certificates(stored):
    bundle = Bundle.open(stored / "bundle")
    identity, settings = bundle.identity(), bundle.settings()
    assert (identity.name, identity.server) == ("Entrée nord", "127.0.0.1:8443")
    assert settings.source == "rtsp://127.0.0.1/stream1"
    assert settings.masks == (((0, 0), (0.3, 0), (0.3, 0.2)),)
    assert (settings.store.interval, settings.checks.daily_budget) == (60, 10)
    assert list(read_slots(bundle.slots_file).outlines) == ["A1"]
    assert "Entrée nord" in bundle.certificate().subject.rfc4514_string()
    create_key(bundle.key_file)
    ServerClient(bundle)  # reads the authority and the key, and connects to nothing


def test_a_fleet_s_settings_roster_and_strategy(stored):
    fleet = FleetFolder.open(stored / "fleet")
    manifest = fleet.manifest()
    assert (fleet.cameras(), manifest.quorum, manifest.settings.port) == (["north"], 1, 28443)
    assert [each.name for each in manifest.roster.cameras if each.revoked] == ["south"]
    assert manifest.settings.cameras["north"].share_pictures
    assert strategy_of(manifest.recipe) == FedProx(mu=0.001)


def test_a_fleet_s_next_run_starts_from_its_student(stored):
    fleet = FleetFolder.open(stored / "fleet")
    _, weights = load_start(fleet.start_file, fleet.manifest().recipe)
    written, _ = read_tensors(fleet.start_file)
    np.testing.assert_equal({name: weights[name] for name in written}, written)


def test_a_fleet_s_finished_and_unfinished_runs(stored):
    finished, unfinished = FleetFolder.open(stored / "fleet").runs()
    assert (finished.is_finished, unfinished.is_finished) == (True, False)
    assert [len(run.history().rounds) for run in (finished, unfinished)] == [2, 1]
    camera = parkfed.TrainedCamera(finished.path, "north", runtime="torch")
    (result,) = camera.predict([stored / "frame.jpg"])
    assert (len(result.boxes) >= 3, len(result.slots)) == (True, 14)
    checkpoint = Checkpoint.load(unfinished.checkpoint_file)
    assert checkpoint.history.rounds[0].losses == {"north": pytest.approx(3.7408, abs=1e-4)}
    assert list(checkpoint.models) == list(checkpoint.held) == ["north"]


def test_a_fleet_s_records(stored):
    fleet = FleetFolder.open(stored / "fleet")
    records = Records(fleet.records_file, clock=lambda: WRITTEN)
    report = records.online()["north"]
    assert (report.release, report.count, report.running_version) == ("0.1.0", 9, 1)
    assert (len(report.slots), report.slots["A1"], report.slots["A4"]) == (14, "taken", "free")
    assert report.students[0].promoted
    assert report.last_error.text.startswith("No new picture")
    history = [(each.free, each.taken, each.vehicles) for each in records.history("north")]
    assert history == [(0, 0, None), (5, 9, 9), (5, 9, 9)]
    assert records.picture("north") == (stored / "frame.jpg").read_bytes()
    assert "revoked" in records.refusals()["south"].text
    assert read_overview(fleet, records).run.rounds_done == 1


def test_a_board_keeps_its_frames_and_their_labels(stored):
    apply_new_masks(board := Board(stored / "board"))
    store = board.store
    store.sweep()
    folders = [frame.parent.name for frame in store.all_frames()]
    assert Counter(folders) == {"lessons": 4, "held-out": 5, "unlabelled": 1}
    oracle = SimpleNamespace(fingerprint=(store.label_folder / "fingerprint").read_text())
    labels = LabelStore(store.label_folder, oracle)
    labelled = [frame for frame in store.all_frames() if frame.parent.name != "unlabelled"]
    assert sum(len(labels.labels(frame).above(0.7)) for frame in labelled) == 91


def test_a_board_s_student_checks_and_last_error(stored):
    board = Board(stored / "board")
    running = board.students.index().running
    assert (running.version.number, running.version.run) == (1, "00001-ba4090")
    analyser = board.students.analyser(running, "torch")
    assert len(analyser.look(read_frame(stored / "frame.jpg")).boxes) >= 3
    checks = CheckLog.model_validate_json((board.bundle.state / "checks.json").read_bytes())
    assert (len(checks.today(WRITTEN)), checks.agreement(1)) == (2, pytest.approx(0.947, abs=1e-3))
    assert board.faults.last().text == "No new picture has come to /srv/parkfed/frames."


def test_a_board_remembers_its_view(stored):
    board = Board(stored / "board")
    alignment = ViewAlignment.read(board.alignment_file)
    assert alignment.tracker.views
    assert alignment.knows_any(read_slots(board.bundle.slots_file))


def test_a_board_s_part_in_the_unfinished_run(stored):
    (folder,) = stored.glob("board/state/runs/*")
    workspace = Workspace(folder)
    plan = workspace.plan()
    assert (len(plan.oracle_labels), plan.spec.class_names) == (4, ["vehicle"])
    assert plan.base_digest == Board(stored / "board").students.index().running.base_digest
    assert workspace.recall(1).own.keys() <= workspace.starting_weights().keys()
    assert workspace.recall(1).moments


@pytest.mark.parametrize(
    ("pattern", "read"),
    [
        ("run/run.json", lambda stored: parkfed.read_summary(stored / "run")),
        ("run/run.json", lambda stored: parkfed.TrainedCamera(stored / "run", "camera1")),
        ("run/slots/*.json", lambda stored: parkfed.TrainedCamera(stored / "run", "camera1")),
        ("labels/*/*.json", stored_labels),
        ("bundle/bundle.json", lambda stored: Bundle.open(stored / "bundle")),
        ("fleet/fleet.json", lambda stored: FleetFolder.open(stored / "fleet")),
    ],
)
def test_a_newer_format_is_refused(stored, pattern, read):
    (file,) = stored.glob(pattern)
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"format_version": 99}))
    with pytest.raises(parkfed.ParkfedError, match=r"format version 99, .* Upgrade parkfed"):
        read(stored)
