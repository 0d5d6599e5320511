from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from safetensors.numpy import save_file
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils import ASSETS

from parkfed.config.recipe import StudentConfig
from parkfed.errors import ParkfedError
from parkfed.media.frames import find_frames, read_frame, resize
from parkfed.student.checkpoints import save_network
from parkfed.student.network import build_network, get_weights, set_weights, to_batch
from parkfed.student.starting import starting_student

CPU = torch.device("cpu")
TINY = str(Path(__file__).parents[2] / "stored/tiny.yaml")


def photos(side):
    return to_batch(
        np.stack([resize(read_frame(f), (side, side)) for f in find_frames(ASSETS)]), CPU
    )


@torch.no_grad()
def fused(architecture):
    """Its BatchNorm layers had gains, biases and statistics, as after training."""
    torch.manual_seed(0)
    network = DetectionModel(architecture, verbose=False)
    for norm in network.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.weight.uniform_(0.2, 0.5)
            norm.bias.normal_(0, 0.5)
            norm.momentum = 1
    network.train()(photos(128))
    return network.eval().fuse(verbose=False)


def student(file, **values):
    config = StudentConfig(weights=str(file), **values)
    spec, weights = starting_student(config, ["vehicle"], 0)
    network = build_network(spec).eval()
    set_weights(network, weights)
    return network


@torch.no_grad()
def body_output(network, batch):
    seen = []
    network.model[-1].register_forward_pre_hook(lambda _, inputs: seen.extend(inputs[0]))
    network(batch)
    return torch.cat([features.flatten() for features in seen])


@pytest.mark.parametrize(
    ("block", "settings"),
    [
        ("C3, [16]", {}),
        ("RepNCSPELAN4, [16, 16, 16, 1]", {}),
        ("C2fCIB, [16, True, True]", {}),
        ("C3k2, [16, True]", {"end2end": True, "reg_max": 1}),
    ],
    ids=["as in YOLOv5", "as in YOLOv9", "as in YOLOv10", "as in YOLO26"],
)
def test_the_body_computes_what_it_did(tmp_path, block, settings):
    architecture = yaml.safe_load(Path(TINY).read_text()) | settings | {"scale": "n"}
    architecture["backbone"].append(yaml.safe_load(f"[-1, 1, {block}]"))
    original = fused(architecture)
    save_network(original, 64, tmp_path / "fused.pt")
    expected = body_output(original, photos(64))
    assert expected.std() > 0.1
    found = body_output(student(tmp_path / "fused.pt"), photos(64))
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_batch_statistics_do_not_undo_it_and_its_box_branch_is_kept(tmp_path):
    original = fused(TINY)
    save_file(given := get_weights(original), tmp_path / "fused.safetensors")
    network = student(tmp_path / "fused.safetensors", architecture=TINY, head_width=None)
    kernel = "model.4.cv2.0.0.conv.weight"
    np.testing.assert_array_equal(get_weights(network)[kernel], given[kernel])
    expected = body_output(original, photos(448))
    np.testing.assert_allclose(body_output(network.train(), photos(448)), expected, atol=0.01)


def test_a_mismatch_still_names_the_tensor_and_both_shapes(tmp_path):
    save_network(fused(TINY), 64, tmp_path / "fused.pt")
    with pytest.raises(ParkfedError, match=r"0.conv.weight is \(8, 3, 3, 3\) .* \(16, 3, 6, 6\)"):
        student(tmp_path / "fused.pt", architecture="yolov5n.yaml")
