"""The slim detection head, and the form of it that Ultralytics can train on from.

`YOLO.train` builds a new network from a checkpoint's YAML, and takes over what fits. It takes a
class branch of any other width whole, but drops a box branch that is not as wide as its own. So
a checkpoint has the branches widened by channels that nothing reads, which changes no output.
"""

import copy
from typing import Any

import torch
from torch import nn
from ultralytics.nn.modules import Conv

from parkfed.student.spec import BOX_WIDTH_KEY, HEAD_WIDTH_KEY

_BOXES, _CLASSES = ("cv2", "one2one_cv2"), ("cv3", "one2one_cv3")


def slim_branch(channels: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        Conv(channels, width, 3), Conv(width, width, 3), nn.Conv2d(width, outputs, 1)
    )


def slim_widths(architecture: dict[str, Any]) -> tuple[int, int] | None:
    """Of the box branch and the class branch. None for the architecture's own head."""
    width = architecture.get(HEAD_WIDTH_KEY)
    return (architecture.get(BOX_WIDTH_KEY, width), width) if width else None


def stock_box_width(head: Any) -> int:
    """As in Ultralytics' `Detect`."""
    return int(max(16, head.cv2[0][0].conv.in_channels // 4, 4 * head.reg_max))


def widened(network: Any) -> Any:
    """A copy that computes the same, and of which `YOLO.train` keeps every weight."""
    if not (widths := slim_widths(network.yaml)):
        return network
    network = copy.deepcopy(network)
    head, (box_width, class_width) = network.model[-1], widths
    # At its own width, Ultralytics would take the class branch for its own, which may be separable.
    if class_width == max(head.cv2[0][0].conv.in_channels, min(head.nc, 100)):
        class_width += 1
    _resize(head, max(box_width, stock_box_width(head)), class_width)
    return network


def narrow(network: Any) -> None:
    """Undoes `widened`, in each branch whose added channels have not been trained since."""
    if widths := slim_widths(network.yaml):
        _resize(network.model[-1], *widths)


def _resize(head: Any, box_width: int, class_width: int) -> None:
    for names, width in ((_BOXES, box_width), (_CLASSES, class_width)):
        for levels in filter(None, (getattr(head, name, None) for name in names)):
            if all(_can_resize(branch, width) for branch in levels):
                for level, branch in enumerate(levels):
                    levels[level] = _resized(branch, width)


def _can_resize(branch: Any, width: int) -> bool:
    _, middle, last = branch
    if last.in_channels == width or not hasattr(middle, "bn"):  # fused, or no slim branch
        return False
    return not (middle.conv.weight[:width, width:].any() or last.weight[:, width:].any())


@torch.no_grad()
def _resized(branch: Any, width: int) -> Any:
    """Added channels get random weights in and zeros out, so that they can still learn."""
    first, _, last = branch
    resized: Any = slim_branch(first.conv.in_channels, width, last.out_channels)
    resized[1].conv.weight[: last.in_channels] = 0
    resized[2].weight.zero_()
    tensors = resized.state_dict()
    for name, tensor in branch.state_dict().items():
        common = tuple(map(slice, map(min, tensor.shape, tensors[name].shape)))
        tensors[name][common] = tensor[common]
    for old, new in zip(branch[:2], resized[:2], strict=True):
        new.bn.eps, new.act = old.bn.eps, old.act
    return resized.train(branch.training)
