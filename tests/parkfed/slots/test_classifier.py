import numpy as np
import pytest
import torch

from parkfed.errors import ParkfedError
from parkfed.slots.classifier import (
    CROP_SIDE,
    FORMAT_VERSION,
    SLOT_SIDE,
    SlotClassifier,
    cut_slots,
)
from parkfed.storage.tensor_files import write_tensors
from parkfed.student.slot_network import SlotNetwork
from parkfed.view import UNFITTED, CameraView

CROPS = np.random.default_rng(0).integers(0, 256, (6, CROP_SIDE, CROP_SIDE, 3), np.uint8)
OUTLINE = np.float32([[60, 40], [140, 40], [140, 100], [60, 100]])
QUARTERS = np.uint8([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 0)]])
FRAME = np.zeros((160, 240, 3), np.uint8)
FRAME[40:100, 60:140] = QUARTERS.repeat(30, axis=0).repeat(40, axis=1)


@pytest.fixture(scope="module")
def network():
    """With BatchNorm layers that are far from their starting values."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        network = SlotNetwork()
        for parameter in network.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
        for _ in range(20):
            network(255 * torch.rand(8, 3, CROP_SIDE, CROP_SIDE))
    return network.eval()


def quarters_of(crop):
    places = len(crop) // 2 + np.array([-1, 1]) * (SLOT_SIDE // 4)
    return crop[np.ix_(places, places)]


@pytest.mark.parametrize("dimming", [1, 16])
def test_numpy_gives_the_logits_of_the_torch_network(network, dimming):
    crops = CROPS // dimming
    expected = network(torch.from_numpy(crops).permute(0, 3, 1, 2).float()).detach().numpy()
    assert expected.std() > 0.01
    np.testing.assert_allclose(network.as_classifier().logits(crops), expected, atol=1e-3)


def test_no_outlines_give_no_logits(network):
    assert network.as_classifier().logits(cut_slots(FRAME, [], UNFITTED)).shape == (0,)


def test_a_classifier_is_read_back_unless_its_format_is_newer(network, tmp_path):
    (classifier := network.as_classifier()).write(file := tmp_path / "a.safetensors")
    np.testing.assert_allclose(
        SlotClassifier.read(file).logits(CROPS), classifier.logits(CROPS), atol=1e-5
    )
    write_tensors(file, classifier.weights, f'{{"format_version": {FORMAT_VERSION + 1}}}')
    with pytest.raises(ParkfedError, match=r"a\.safetensors"):
        SlotClassifier.read(file)


@pytest.mark.parametrize("quarter_turns", range(4))
def test_a_crop_is_upright_however_the_camera_is_turned(quarter_turns):
    mounting = CameraView(quarter_turns=-quarter_turns % 4)
    frame, outline = mounting.upright_pixels(FRAME), mounting.upright_points(OUTLINE, (240, 160))
    (crop,) = cut_slots(frame, [outline], CameraView(quarter_turns=quarter_turns))
    np.testing.assert_allclose(quarters_of(crop), QUARTERS, atol=2)
    np.testing.assert_array_equal(crop, cut_slots(FRAME, [OUTLINE], UNFITTED)[0])


@pytest.mark.parametrize("order", [[1, 2, 3, 0], [2, 3, 0, 1], [3, 2, 1, 0], [0, 2, 1, 3]])
@pytest.mark.parametrize(
    "outline",
    [
        OUTLINE,
        [[70, 40], [150, 50], [130, 100], [50, 95]],
        [[90, 30], [130, 70], [90, 110], [50, 70]],
    ],
    ids=["level", "slanted", "on its tip"],
)
def test_the_order_of_the_corners_does_not_matter(outline, order):
    first, second = cut_slots(FRAME, [np.float32(outline), np.float32(outline)[order]], UNFITTED)
    np.testing.assert_array_equal(first, second)


def test_a_larger_side_only_adds_margin():
    (usual,), (larger,) = (
        cut_slots(FRAME, [OUTLINE], UNFITTED, side) for side in (CROP_SIDE, CROP_SIDE + 8)
    )
    np.testing.assert_allclose(larger[4:-4, 4:-4], usual, atol=8)


def test_the_fine_pattern_of_a_large_slot_is_averaged():
    stripes = np.zeros((600, 600, 3), np.uint8)
    stripes[:, ::2] = 200
    (crop,) = cut_slots(
        stripes, [np.float32([[100, 100], [500, 100], [500, 500], [100, 500]])], UNFITTED
    )
    np.testing.assert_allclose(quarters_of(crop), 100, atol=5)


@pytest.mark.parametrize(
    "outline",
    [OUTLINE[:3], [*OUTLINE, [50, 70]], [[9, 9]] * 3, OUTLINE - 90, OUTLINE + 900],
    ids=["a triangle", "five corners", "a point", "over the edge", "outside"],
)
def test_any_outline_gives_a_crop(outline):
    assert cut_slots(FRAME, [np.float32(outline)], UNFITTED).shape == (1, CROP_SIDE, CROP_SIDE, 3)
