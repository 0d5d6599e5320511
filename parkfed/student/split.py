"""A student in two stages, so that the frozen one is computed once and shared."""

import copy
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv
from ultralytics.utils.torch_utils import fuse_conv_and_bn

from parkfed.detections import Detections, Floats
from parkfed.hardware import has_bfloat16, in_float32, memory_format
from parkfed.media.frames import Pixels
from parkfed.slots.classifier import SlotClassifier
from parkfed.student.checkpoints import Network
from parkfed.student.network import (
    build_network,
    get_weights,
    set_weights,
    slot_classifier_in,
    to_batch,
)
from parkfed.student.predictor import Predictor
from parkfed.student.slot_network import SlotNetwork
from parkfed.student.spec import StudentCard, StudentSpec, is_of_slot_classifier
from parkfed.view import CameraView
from parkfed.weights import Weights, select

Features = dict[int, Tensor]
"""Outputs by layer. The image is layer -1's."""

_LOSS_GAINS = SimpleNamespace(box=7.5, cls=0.5, dfl=1.5)  # Ultralytics' defaults
_BATCH_NORM_MOMENTUM = 0.1  # Ultralytics' 0.03 lags behind in a round of a few steps


class SplitStudent:
    def __init__(self, spec: StudentSpec, weights: Weights, device: torch.device) -> None:
        network = build_network(spec)
        set_weights(network, select(weights, lambda name: not is_of_slot_classifier(name)))
        network.args = _LOSS_GAINS
        network.to(device, memory_format=memory_format(device))
        self.spec = spec
        self.device = device
        self.stride = int(network.stride.max())
        self._criterion = network.init_criterion()
        self._frozen = _fused(network.model[: spec.frozen_layers])
        self._frozen.to(memory_format=memory_format(device))
        # Under this key, the layers' tensors keep the names that they have in the whole network.
        self._trained = nn.ModuleDict({"model": network.model[spec.frozen_layers :]})
        if of_slots := select(weights, is_of_slot_classifier):
            self._trained["slots"] = SlotNetwork()
            self._trained.to(device).to(memory_format=memory_format(device))
            set_weights(self._trained, of_slots)
        for module in self._trained.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = _BATCH_NORM_MOMENTUM

    def with_weights(self, weights: Weights) -> Self:
        """A copy for one thread to train or run, sharing the frozen layers."""
        twin = copy.copy(self)
        twin._trained = copy.deepcopy(self._trained)
        twin._criterion = copy.deepcopy(self._criterion)
        set_weights(twin._trained, weights)
        return twin

    def parameters(self) -> dict[str, Tensor]:
        return {n: p for n, p in self._trained.named_parameters() if self.spec.is_trained(n)}

    def trained_weights(self) -> Weights:
        return {n: w for n, w in get_weights(self._trained).items() if self.spec.is_trained(n)}

    @torch.no_grad()
    def features(self, images: Pixels) -> Features:
        """(N, H, W, 3) through the frozen layers, to what the other layers read."""
        outputs = _run(self._frozen, {-1: to_batch(images, self.device)})
        needed = {source for layer in self._layers for source in _sources(layer)}
        return {index: output for index, output in outputs.items() if index in needed}

    def loss(self, features: Features, targets: Sequence[Detections]) -> Tensor:
        """Ultralytics' loss for each image, on average. Boxes are shares of the image."""
        boxes = Detections.concatenate(targets)
        batch = {
            "batch_idx": np.repeat(np.arange(len(targets)), [len(each) for each in targets]),
            "cls": boxes.class_ids,
            "bboxes": np.hstack([boxes.centres_xy, boxes.sizes_wh]),
        }
        tensors = {key: torch.from_numpy(array).float() for key, array in batch.items()}
        criterion = in_float32(self._criterion, self.device)
        terms, _ = criterion(self._head_output(features, training=True), tensors)
        total: Tensor = terms.sum()
        return total / len(targets)

    @property
    def has_classifier(self) -> bool:
        return "slots" in self._trained

    def slot_loss(self, crops: Tensor, taken: Tensor) -> Tensor:
        crops = crops.to(self.device, memory_format=memory_format(self.device))
        logits = self._trained["slots"].train()(crops)
        return nn.functional.binary_cross_entropy_with_logits(logits, taken.to(self.device))

    def classifier(self) -> SlotClassifier | None:
        return slot_classifier_in(self.trained_weights())

    def card(self, view: CameraView) -> StudentCard:
        spec = self.spec
        card = StudentCard(
            class_names=spec.class_names, image_size=spec.image_size, stride=self.stride
        )
        return card.fitted_to(view)

    def predictor(self, view: CameraView) -> Predictor:
        """With the frozen layers in bfloat16 where the hardware has it, as OpenVINO runs them."""

        def run(letterboxed: Pixels) -> Floats:
            with torch.autocast(
                self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device)
            ):
                features = self.features(letterboxed[None])
            return self.rows({layer: each.float() for layer, each in features.items()})

        return Predictor(self.card(view), lambda _: run)

    @torch.no_grad()
    def rows(self, features: Features) -> Floats:
        """(4 + classes, anchors) for the first image: cxcywh in its pixels, then probabilities."""
        rows: Floats = self._head_output(features, training=False)[0][0].float().cpu().numpy()
        return rows

    @property
    def _layers(self) -> Network:
        return self._trained["model"]

    def _head_output(self, features: Features, *, training: bool) -> Network:
        if self._layers[0].training != training:
            self._trained.train(training)
        return _run(self._layers, features)[self.spec.body_layers]


def _sources(layer: Network) -> list[int]:
    relative = [layer.f] if isinstance(layer.f, int) else layer.f
    return [layer.i + source if source < 0 else source for source in relative]


def _run(layers: Network, inputs: Features) -> Features:
    outputs = dict(inputs)
    for layer in layers:
        arguments = [outputs[source] for source in _sources(layer)]
        outputs[layer.i] = layer(arguments[0] if isinstance(layer.f, int) else arguments)
    return outputs


def _fused(layers: Network) -> Network:
    layers.eval().requires_grad_(False)
    for module in layers.modules():
        if type(module).forward is Conv.forward:
            module.conv = fuse_conv_and_bn(module.conv, module.bn)
            module.bn = nn.Identity()
    return layers
