import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from parkfed.config.recipe import OracleConfig
from parkfed.errors import ParkfedError
from parkfed.orchestrator.oracle import slot_features, slot_teacher
from parkfed.orchestrator.oracle.slot_crops import crop_slot
from parkfed.orchestrator.oracle.slot_features import SlotFeatures
from parkfed.orchestrator.oracle.slot_teacher import SlotTeacher, slot_teacher_identity
from parkfed.simulations.datasets.rendered.annotation import visible_slots
from parkfed.simulations.datasets.rendered.drawing import draw_frame
from parkfed.simulations.datasets.rendered.light import LAMP_LIT_NIGHT
from parkfed.simulations.datasets.rendered.scene import simulate_day
from parkfed.simulations.datasets.rendered.viewpoint import (
    far_viewpoint,
    overhead_viewpoint,
    viewpoint_of,
)

CONFIG = OracleConfig(device="cpu")
MOMENT = list(simulate_day(8, np.random.default_rng(0)))[1]
FRAME = draw_frame(MOMENT.cars.values(), viewpoint_of(0), MOMENT.light)
OUTLINES = visible_slots(viewpoint_of(0)).outlines
SQUARE = np.array([(100, 100), (184, 100), (184, 184), (100, 184)], np.float32)


@pytest.fixture(scope="module")
def teacher():
    return SlotTeacher(CONFIG)


@pytest.mark.parametrize("light", [MOMENT.light, LAMP_LIT_NIGHT], ids=["day", "night"])
@pytest.mark.parametrize(
    "viewpoint",
    [viewpoint_of(0), overhead_viewpoint(), far_viewpoint()],
    ids=["near", "overhead", "far"],
)
def test_it_tells_taken_from_free(teacher, viewpoint, light):
    frame, slots = draw_frame(MOMENT.cars.values(), viewpoint, light), visible_slots(viewpoint)
    logits, features = teacher.judge(frame, list(slots.outlines.values()))
    assert (logits > 0).tolist() == [name in MOMENT.cars for name in slots.outlines]
    assert np.linalg.norm(features, axis=1) == pytest.approx(1, abs=1e-4)


def test_an_outline_outside_the_frame_gets_even_odds(teacher):
    partly_outside, point = SQUARE - 130, SQUARE[[0, 0, 0]]
    logits, features = teacher.judge(FRAME, [SQUARE + 1000, partly_outside, point])
    assert (logits != 0).tolist() == features.any(axis=1).tolist() == [False, True, True]
    assert np.isfinite(logits).all()


def test_no_outlines_get_no_answers(teacher):
    logits, features = teacher.judge(FRAME, [])
    assert (logits.shape, features.shape) == ((0,), (0, 768))


@pytest.mark.parametrize(
    "outline",
    [
        SQUARE[::-1],
        np.roll(SQUARE, 1, axis=0),
        SQUARE[[0, 2, 1, 3]],
        np.insert(SQUARE, 1, (140, 120), axis=0),
    ],
    ids=["anticlockwise", "from another corner", "crossed", "with a dent"],
)
def test_a_crop_does_not_depend_on_how_the_outline_was_clicked(outline):
    assert (crop_slot(FRAME, outline) == crop_slot(FRAME, SQUARE)).all()


def test_a_crop_is_upright_and_has_a_margin():
    y, x = np.mgrid[:256, :256].astype(np.uint8)
    crop = crop_slot(np.dstack([x, y, np.full_like(x, 255)]), SQUARE)
    corners_xy = crop[[0, 0, -1], [0, -1, -1], :2]
    assert np.abs(corners_xy - np.array([(92, 92), (191, 92), (191, 191)])).max() <= 1


@pytest.mark.parametrize(("grey", "brightened"), [(0, 0), (10, 40), (55, 110), (200, 200)])
def test_a_dark_crop_is_brightened_up_to_fourfold(grey, brightened):
    assert (crop_slot(np.full_like(FRAME, grey), SQUARE) == brightened).all()


@pytest.mark.slow
@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-4), (True, 0.03)])
def test_the_features_are_those_of_transformers(monkeypatch, bfloat16, tolerance):
    from transformers import Dinov2Model

    monkeypatch.setattr(slot_features, "has_bfloat16", lambda _: bfloat16)
    crops = np.array([crop_slot(FRAME, outline) for outline in OUTLINES.values()][:4])
    ours = SlotFeatures(CONFIG.slot_teacher, torch.device("cpu"))(crops)

    model = Dinov2Model.from_pretrained(CONFIG.slot_teacher, num_hidden_layers=9)
    pixels = (crops / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.inference_mode():
        tokens = model(torch.tensor(pixels).permute(0, 3, 1, 2).float()).last_hidden_state
    assert np.linalg.norm(ours - slot_features._pooled(tokens).numpy(), axis=1).max() < tolerance


def test_a_folder_with_another_model_is_refused(tmp_path):
    config = OracleConfig(slot_teacher=str(tmp_path))
    with pytest.raises(ParkfedError, match="Cannot load the slot teacher"):
        SlotTeacher(config)

    save_file({"conv.weight": torch.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(ParkfedError, match="not a DINOv2 model"):
        SlotTeacher(config)

    weights = load_file(slot_features._download(CONFIG.slot_teacher))
    weights["embeddings.cls_token"] += 1
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(ParkfedError, match="fitted to another model"):
        SlotTeacher(config)


def test_another_probe_is_another_teacher(tmp_path, monkeypatch):
    shipped = slot_teacher_identity(CONFIG)
    (other := tmp_path / "probe.json").write_text("{}")
    monkeypatch.setattr(slot_teacher, "PROBE_FILE", other)
    assert slot_teacher_identity(CONFIG) != shipped
