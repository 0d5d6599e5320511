"""The slot classifier as torch trains it."""

from collections import OrderedDict
from collections.abc import Iterable
from math import prod
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights

from parkfed.slots.classifier import CROP_SIDE, DARK_LEVEL, LAYERS, SLOT, SlotClassifier


class SlotNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        inputs = [3, *(channels for channels, _ in LAYERS)]
        self.layers = nn.Sequential(
            *(_block(before, *layer) for before, layer in zip(inputs, LAYERS, strict=False))
        )
        # Not pooled: a car in the middle of the crop is this slot's, and one at its edge is not.
        self.output = nn.Conv2d(inputs[-1], 1, CROP_SIDE // prod(stride for _, stride in LAYERS))

    def forward(self, crops: Tensor) -> Tensor:
        """From (slots, 3, side, side) levels of 0 to 255, to logits."""
        logs = (crops + DARK_LEVEL).log()
        centred = logs - logs[..., SLOT, SLOT].mean((2, 3), keepdim=True)
        logits: Tensor = self.output(self.layers(centred))
        return logits.flatten().float()

    @torch.no_grad()
    def as_classifier(self) -> SlotClassifier:
        tensors: dict[str, Tensor] = dict(self.output.named_parameters("output"))
        for index, block in enumerate(self.layers):
            conv, norm, _ = cast(Iterable[Any], block.children())
            statistics = norm.running_mean, norm.running_var, norm.eps
            fused = fuse_conv_bn_weights(conv.weight, None, *statistics, norm.weight, norm.bias)
            tensors[f"{index}.weight"], tensors[f"{index}.bias"] = fused
        return SlotClassifier({name: each.detach().cpu().numpy() for name, each in tensors.items()})


def _block(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(OrderedDict(conv=convolution, bn=nn.BatchNorm2d(outputs), act=nn.ReLU()))
