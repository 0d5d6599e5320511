"""Gives a fused checkpoint its BatchNorm layers back, without changing what it computes."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv, RepConv, RepVGGDW
from ultralytics.utils import ASSETS

from parkfed.media.frames import find_frames, read_frame, resize
from parkfed.student.checkpoints import Network
from parkfed.student.network import get_weights, set_weights, to_batch
from parkfed.weights import Weights, select, shapes_of

_PHOTO_WH = (448, 448)


def unfused(given: Weights, fresh: Network) -> Weights:
    """`given` with the tensors that `fresh` has for each fused block that fits it."""
    if not any(_is_fused(name, block, given) for name, block in fresh.named_modules()):
        return given
    network = copy.deepcopy(fresh).eval()
    shapes = shapes_of(get_weights(network))
    set_weights(network, select(given, lambda name: given[name].shape == shapes.get(name)))
    blocks = {n: block for n, block in network.named_modules() if _is_fused(n, block, given)}
    # Training normalises by each batch's own statistics, so made-up ones would undo the network
    # at the first step. They are measured on the photos that come with Ultralytics.
    photos = np.stack([resize(read_frame(photo), _PHOTO_WH) for photo in find_frames(ASSETS)])
    with torch.no_grad():
        for name, block in blocks.items():
            _restore(block, *(torch.tensor(given[f"{name}.conv.{p}"]) for p in ("weight", "bias")))
        network(to_batch(photos, torch.device("cpu")))
    prefixes = tuple(f"{name}." for name in blocks)
    return given | select(get_weights(network), lambda name: name.startswith(prefixes))


def _main_branch(block: nn.Module) -> Network:
    """Fusing also sums the parallel branches of YOLOv9's and YOLOv10's blocks into one."""
    if isinstance(block, RepConv):
        return block.conv1
    if isinstance(block, RepVGGDW):
        return block.conv
    return block if isinstance(block, Conv) else None


def _is_fused(name: str, block: nn.Module, given: Weights) -> bool:
    main, kernel = _main_branch(block), given.get(f"{name}.conv.weight")
    if main is None or kernel is None:
        return False
    return f"{name}.conv.bias" in given and kernel.shape == main.conv.weight.shape


def _restore(block: nn.Module, kernel: Tensor, bias: Tensor) -> None:
    """The main branch does all the work. The others start silent, and can still learn."""

    def add_only_the_bias(norm: Network, inputs: tuple[Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
        norm.running_mean.copy_(mean)
        norm.running_var.copy_(variance)
        norm.weight.copy_((variance + norm.eps).sqrt())
        norm.bias.copy_(mean + bias)

    for norm in block.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.weight.zero_()
            norm.bias.zero_()
    main = _main_branch(block)
    main.conv.weight.copy_(kernel)
    main.bn.register_forward_pre_hook(add_only_the_bias)
