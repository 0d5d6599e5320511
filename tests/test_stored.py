"""What earlier releases wrote still opens. See stored/README.md."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import parkfed
from parkfed.clients.labelling.label_store import LabelStore
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.protocol.bundle import Bundle
from parkfed.protocol.keys import create_key
from parkfed.protocol.signed_requests import ServerClient
from parkfed.slots.files import read_slots


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "stored/v1", tmp_path / "stored")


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


@pytest.mark.parametrize(
    ("pattern", "read"),
    [
        ("run/run.json", lambda stored: parkfed.read_summary(stored / "run")),
        ("run/run.json", lambda stored: parkfed.TrainedCamera(stored / "run", "camera1")),
        ("run/slots/*.json", lambda stored: parkfed.TrainedCamera(stored / "run", "camera1")),
        ("labels/*/*.json", stored_labels),
        ("bundle/bundle.json", lambda stored: Bundle.open(stored / "bundle")),
    ],
)
def test_a_newer_format_is_refused(stored, pattern, read):
    (file,) = stored.glob(pattern)
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"format_version": 99}))
    with pytest.raises(parkfed.ParkfedError, match=r"format version 99, .* Upgrade parkfed"):
        read(stored)
