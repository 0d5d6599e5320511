"""Everything about a student but its weights. Importing this loads no neural-network library."""

from typing import Any, Literal, Self

from pydantic import BaseModel

from parkfed.view import UNFITTED, CameraView

Part = Literal["backbone", "neck", "head", "slots"]
"""The last is the slot classifier."""

HEAD_WIDTH_KEY = "head_width"
BOX_WIDTH_KEY = "box_width"
"""Beside it, where the box branch is narrower still."""


class StudentSpec(BaseModel, frozen=True):
    architecture: dict[str, Any]
    """An Ultralytics model YAML, with HEAD_WIDTH_KEY added when the head is slim."""
    class_names: list[str]
    image_size: int
    frozen_layers: int

    @property
    def backbone_layers(self) -> int:
        return len(self.architecture["backbone"])

    @property
    def body_layers(self) -> int:
        """The backbone and the neck. A YAML's "head" is the neck, then one detection layer."""
        return self.backbone_layers + len(self.architecture["head"]) - 1

    def part_of(self, tensor: str) -> Part:
        if is_of_slot_classifier(tensor):
            return "slots"
        layer = _layer_of(tensor)
        if layer < self.backbone_layers:
            return "backbone"
        return "neck" if layer < self.body_layers else "head"

    def is_trained(self, tensor: str) -> bool:
        if is_of_slot_classifier(tensor):
            return True
        # The distribution-focal layer is a constant that Ultralytics stores as a weight.
        return _layer_of(tensor) >= self.frozen_layers and ".dfl." not in tensor


class StudentCard(BaseModel):
    """What running a student takes, known without importing torch."""

    class_names: list[str]
    image_size: int
    stride: int
    view: CameraView = UNFITTED

    def fitted_to(self, view: CameraView) -> Self:
        size = view.image_size or self.image_size
        return self.model_copy(update={"image_size": size, "view": view})


def is_of_slot_classifier(tensor: str) -> bool:
    return tensor.startswith("slots.")


def _layer_of(tensor: str) -> int:
    return int(tensor.split(".")[1])  # model.<layer>.<...>
