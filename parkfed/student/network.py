"""Builds a student's network, and moves weights in and out of it by name."""

import copy
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from ultralytics.nn.modules import Detect
from ultralytics.nn.tasks import DetectionModel

from parkfed.hardware import memory_format
from parkfed.media.frames import Pixels
from parkfed.slots.classifier import SlotClassifier
from parkfed.student.checkpoints import Network, save_network
from parkfed.student.slim_head import slim_branch, slim_widths, widened
from parkfed.student.slot_network import SlotNetwork
from parkfed.student.spec import StudentCard, StudentSpec, is_of_slot_classifier
from parkfed.weights import Weights, select

# A head that starts near its answer saves many of the few steps that a camera takes.
_STARTING_LOGIT = -4.5
_STARTING_HALF_SIZE = 2  # in cells of the feature map

_building = threading.Lock()  # torch's generator and Ultralytics' class attributes are global


class UnsuitableHeadError(Exception):
    """Names a last layer that is not a plain YOLO detection head."""


def build_network(spec: StudentSpec, seed: int = 0) -> Network:
    with _seeded(seed):
        architecture = copy.deepcopy(spec.architecture)
        network = DetectionModel(architecture, nc=len(spec.class_names), verbose=False)
        head = network.model[-1]
        if not isinstance(head, Detect) or hasattr(head, "cv4"):
            raise UnsuitableHeadError(type(head).__name__)
        _reset_head(head, slim_widths(architecture))
    network.names = dict(enumerate(spec.class_names))
    return network


def write_students(
    spec: StudentSpec, start: Weights, students: Mapping[Path, Weights]
) -> StudentCard:
    """Each file's trained tensors on top of `start`, as a checkpoint that Ultralytics loads."""
    network = build_network(spec).eval()
    set_weights(network, _of_detector(start))
    for file, student in students.items():
        set_weights(network, _of_detector(student))
        with _seeded(0):  # so that the same student is the same file
            save_network(widened(network), spec.image_size, file)
    return StudentCard(
        class_names=spec.class_names,
        image_size=spec.image_size,
        stride=int(network.stride.max()),
    )


def get_weights(network: Network) -> Weights:
    return {
        name: tensor.to("cpu", torch.float32, copy=True).contiguous().numpy()
        for name, tensor in network.state_dict().items()
        if tensor.is_floating_point()
    }


def set_weights(network: Network, weights: Weights) -> None:
    """Overwrite the named tensors, and leave the others."""
    tensors = network.state_dict()
    for name, array in weights.items():
        tensors[name].copy_(torch.tensor(array))


def to_batch(images: Pixels, device: torch.device) -> torch.Tensor:
    """(N, H, W, 3) bytes to (N, 3, H, W) shares, laid out as the device's networks are."""
    batch = torch.from_numpy(images).to(device).permute(0, 3, 1, 2)
    return batch.contiguous(memory_format=memory_format(device)) / 255


def starting_slot_classifier(seed: int) -> Weights:
    with _seeded(seed):
        return get_weights(torch.nn.ModuleDict({"slots": SlotNetwork()}))


def slot_classifier_in(weights: Weights) -> SlotClassifier | None:
    if not (own := select(weights, is_of_slot_classifier)):
        return None
    with _seeded(0):
        network = SlotNetwork()
    set_weights(torch.nn.ModuleDict({"slots": network}), own)
    return network.as_classifier()


def _of_detector(weights: Weights) -> Weights:
    return select(weights, lambda name: not is_of_slot_classifier(name))


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with _building, torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def _reset_head(head: Network, widths: tuple[int, int] | None) -> None:
    for prefix in ("", "one2one_") if hasattr(head, "one2one_cv2") else ("",):
        boxes, classes = getattr(head, f"{prefix}cv2"), getattr(head, f"{prefix}cv3")
        for level in range(head.nl):
            if widths:
                channels = boxes[level][0].conv.in_channels
                boxes[level] = slim_branch(channels, widths[0], 4 * head.reg_max)
                classes[level] = slim_branch(channels, widths[1], head.nc)
            classes[level][-1].bias.data[:] = _STARTING_LOGIT
            if head.reg_max > 1:
                bins = torch.arange(head.reg_max)
                boxes[level][-1].bias.data[:] = -(bins - _STARTING_HALF_SIZE).abs().repeat(4) / 2
            else:  # YOLO26 regresses the distances themselves
                boxes[level][-1].bias.data[:] = _STARTING_HALF_SIZE
