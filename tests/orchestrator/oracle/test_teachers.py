import shutil

import numpy as np
import openvino
import pytest
import torch
import transformers
from ultralytics.nn.tasks import DetectionModel, RTDETRDetectionModel, SegmentationModel

from parkfed.config.recipe import OracleConfig
from parkfed.errors import ParkfedError
from parkfed.orchestrator.oracle.labeller import Labeller, fingerprint
from parkfed.orchestrator.oracle.loading import load_teacher
from parkfed.orchestrator.oracle.query_teacher import QueryTeacher
from parkfed.orchestrator.oracle.transformers_teacher import load_pretrained
from parkfed.student.checkpoints import save_network

NAMES = {0: "person", 1: "car", 2: "truck"}
PIXELS = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
SLIM_RT_DETR = {
    "backbone": [[-1, 1, "Conv", [16, 3, stride]] for stride in (8, 2, 2)],
    "head": [[[0, 1, 2], 1, "RTDETRDecoder", ["nc", 32, 20, 2, 2, 1, 32]]],
}


def config_of(teacher, **values):
    return OracleConfig(teacher=str(teacher), **{"runtime": "torch", "device": "cpu"} | values)


def save_transformer(folder, config, processor):
    torch.manual_seed(0)
    transformers.AutoModelForObjectDetection.from_config(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def tiny_settings(features):
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=features
    )
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    halves = {f"{half}_{key}": v for half in ("encoder", "decoder") for key, v in sizes.items()}
    return halves | {
        "backbone_config": backbone,
        "d_model": 16,
        "num_queries": 6,
        "id2label": NAMES,
    }


@pytest.fixture(scope="module")
def softmax_model(tmp_path_factory):
    config = transformers.DetrConfig(**tiny_settings([4]))
    processor = transformers.DetrImageProcessor(size={"shortest_edge": 96, "longest_edge": 160})
    return save_transformer(tmp_path_factory.mktemp("detr"), config, processor)


@pytest.fixture(scope="module")
def sigmoid_model(tmp_path_factory):
    config = transformers.RTDetrConfig(
        **tiny_settings([2, 3, 4]), encoder_hidden_dim=16, decoder_in_channels=[16] * 3
    )
    processor = transformers.RTDetrImageProcessor(size={"height": 64, "width": 64})
    return save_transformer(tmp_path_factory.mktemp("rt-detr"), config, processor)


@pytest.fixture(scope="module")
def padding_model(softmax_model, tmp_path_factory):
    folder = shutil.copytree(softmax_model, tmp_path_factory.mktemp("padding") / "detr")
    size, pad_size = {"max_height": 64, "max_width": 64}, {"height": 64, "width": 64}
    transformers.DetrImageProcessor(size=size, pad_size=pad_size).save_pretrained(folder)
    return folder


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    ("model", "exclusive"), [("softmax_model", True), ("sigmoid_model", False)]
)
def test_a_transformers_teacher_agrees_with_its_own_pipeline(
    model, exclusive, request, monkeypatch
):
    monkeypatch.setattr(
        "parkfed.orchestrator.oracle.transformers_teacher.has_bfloat16", lambda _: False
    )
    folder, flat = request.getfixturevalue(model), np.full_like(PIXELS, (200, 90, 30))
    teacher = load_teacher(config_of(folder))
    found = teacher.detect(flat, None)

    inputs = transformers.AutoImageProcessor.from_pretrained(folder)(flat, return_tensors="pt")
    with torch.no_grad():
        output = transformers.AutoModelForObjectDetection.from_pretrained(folder)(**inputs)
    expected = output.logits[0].softmax(1)[:, :-1] if exclusive else output.logits[0].sigmoid()
    assert (teacher.class_names, found.exclusive) == (NAMES, exclusive)
    np.testing.assert_allclose(found.probabilities, expected, atol=1e-4)
    sizes = found.xyxy[:, 2:] - found.xyxy[:, :2]
    np.testing.assert_allclose(sizes, output.pred_boxes[0, :, 2:], atol=1e-4)


def test_a_teacher_whose_processor_pads_sees_the_picture_in_its_own_shape(padding_model):
    flat = np.full_like(PIXELS, (200, 90, 30))
    card, _ = load_pretrained(str(padding_model))
    inputs = transformers.AutoImageProcessor.from_pretrained(padding_model)(flat)
    np.testing.assert_allclose(card.prepare(flat, 640), inputs["pixel_values"], atol=1e-4)

    all_but_the_padding = np.zeros((1, 1, 4)), np.array([[[0.5, 0.375, 1, 0.75]]])
    found = QueryTeacher(card, lambda _: all_but_the_padding).detect(flat, 640)
    np.testing.assert_allclose(found.xyxy, [[0, 0, 1, 1]], atol=1e-6)


def test_a_size_that_the_teacher_cannot_take_is_reported(sigmoid_model, caplog):
    load_teacher(config_of(sigmoid_model))
    assert "no effect" not in caplog.text
    load_teacher(config_of(sigmoid_model, image_size=320))
    assert "takes only 64x64 pictures" in caplog.text


@pytest.mark.parametrize(
    ("kind", "architecture", "candidates"),
    [
        (DetectionModel, "yolov8n.yaml", 252),
        (DetectionModel, "yolo26n.yaml", 252),
        (RTDETRDetectionModel, SLIM_RT_DETR | {"nc": 3}, 20),
    ],
)
def test_an_ultralytics_teacher_gives_every_class_of_every_box(
    kind, architecture, candidates, tmp_path
):
    network = kind(architecture, nc=3, verbose=False)
    network.names = NAMES
    save_network(network, 128, tmp_path / "teacher.pt")
    teacher = load_teacher(config_of(tmp_path / "teacher.pt"))
    found = teacher.detect(PIXELS, None)

    assert teacher.class_names == NAMES
    assert found.probabilities.shape == (candidates, 3)
    assert 0 < found.probabilities.min() <= found.probabilities.max() < 1
    centres = (found.xyxy[:, :2] + found.xyxy[:, 2:]) / 2
    assert 0 < centres.min() < centres.max() < 1


def test_an_ultralytics_teachers_boxes_are_not_rounded_by_bfloat16(tmp_path, monkeypatch):
    save_network(DetectionModel("yolov8n.yaml", nc=3, verbose=False), 640, tmp_path / "teacher.pt")
    boxes, strip = [], np.zeros((32, 640, 3), np.uint8)
    for has_it in (lambda _: False, lambda _: True):
        monkeypatch.setattr("parkfed.orchestrator.oracle.ultralytics_teacher.has_bfloat16", has_it)
        boxes.append(load_teacher(config_of(tmp_path / "teacher.pt")).detect(strip, None).xyxy)
    assert np.abs(boxes[0] - boxes[1])[:, ::2].max() * 640 < 0.1


def test_what_is_not_a_detector_is_refused(tmp_path):
    with pytest.raises(ParkfedError, match="Cannot load the teacher"):
        load_teacher(config_of(tmp_path))
    save_network(SegmentationModel("yolov8n-seg.yaml", verbose=False), 64, tmp_path / "masks.pt")
    with pytest.raises(ParkfedError, match="not a plain detector"):
        load_teacher(config_of(tmp_path / "masks.pt"))


def test_a_class_that_the_teacher_lacks_is_named(softmax_model):
    with pytest.raises(ParkfedError, match=r"no class 'bus'.*person, car, truck"):
        Labeller(config_of(softmax_model), {"vehicle": ["car", "bus"]})


def test_the_openvino_conversion_agrees_with_torch_and_is_kept(softmax_model, own_cache):
    converted = load_teacher(config_of(softmax_model, runtime="openvino"))
    found, expected = (
        teacher.detect(PIXELS, 160)
        for teacher in (converted, load_teacher(config_of(softmax_model)))
    )
    np.testing.assert_allclose(found.xyxy, expected.xyxy, atol=0.02)
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=0.02)
    assert len(list(own_cache.rglob("model.xml"))) == 1


@pytest.mark.usefixtures("own_cache")
def test_a_model_that_does_not_convert_runs_in_torch_unless_openvino_was_asked_for(
    softmax_model, monkeypatch, caplog
):
    def fail(*_, **__):
        raise RuntimeError("an unknown operation")

    monkeypatch.setattr(openvino, "convert_model", fail)
    teacher = load_teacher(config_of(softmax_model, runtime="auto"))
    assert teacher.detect(PIXELS, None).xyxy.shape == (6, 4)
    assert "an unknown operation" in caplog.text
    with pytest.raises(ParkfedError, match=r"Set oracle\.runtime=torch"):
        load_teacher(config_of(softmax_model, runtime="openvino"))


def test_the_fingerprint_follows_what_decides_the_labels_and_nothing_else(tmp_path):
    for name, content in {"a.pt": "one", "copy.pt": "one", "b.pt": "two"}.items():
        (tmp_path / name).write_text(content)

    def of(file="a.pt", merged="car", **values):
        return fingerprint(config_of(tmp_path / file, **values), {"vehicle": [merged]})

    assert of() == of("copy.pt") == of(timeout=1, address="127.0.0.1:1")
    others = [of("b.pt"), of(merged="bus"), of(tiles=None), of(image_size=64), of(nms_iou=0.1)]
    assert len({of(), *others}) == 6


def test_the_settings_that_were_once_the_default_keep_their_fingerprint():
    config = OracleConfig(runtime="torch", tiles={})
    assert fingerprint(config, {"vehicle": ["car", "truck", "bus"]}) == "2ff4f846fc9db886"
