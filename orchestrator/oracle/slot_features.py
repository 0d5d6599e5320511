"""DINOv2's description of a slot's crop.

The network is run straight from its checkpoint: importing Transformers would take as long as
judging a thousand slots.
"""

import hashlib
import math
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch.nn import functional

from parkfed.detections import Floats
from parkfed.errors import ParkfedError, first_line
from parkfed.hardware import has_bfloat16
from parkfed.media.frames import Pixels
from parkfed.orchestrator.oracle.slot_crops import CROP_SIDE

CURE = "Set oracle.slot_teacher to facebook/dinov2-small, or to a folder with a copy of it."
_WEIGHTS_FILE = "model.safetensors"
_MEAN, _STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_PATCH_SIDE = 14
_GRID = CROP_SIDE // _PATCH_SIDE
_HEAD_WIDTH = 64
_LAYERS = 9  # of 12: the last three tell no more about a slot
_BATCH_SIZE = 32


class SlotFeatures:
    def __init__(self, name: str, device: torch.device) -> None:
        weights = _load_weights(name)
        token = weights["embeddings.cls_token"].numpy().tobytes()
        self.fingerprint = hashlib.sha256(token).hexdigest()[:16]
        """Tells these weights from any others, wherever they are stored."""
        self.width: int = 2 * weights["embeddings.cls_token"].shape[-1]
        self._device = device
        self._dtype = torch.bfloat16 if has_bfloat16(device) else torch.float32
        self._positions = _positions_for_a_crop(weights).to(device)
        self._weights = {key: each.to(device, self._dtype) for key, each in weights.items()}

    def __call__(self, crops: Pixels) -> Floats:
        """(N, width) of unit length: the means of the central 2x2 patches and of the 4x4."""
        if not len(crops):
            return np.zeros((0, self.width), np.float32)
        with torch.inference_mode():
            batches = torch.from_numpy(crops).split(_BATCH_SIZE)
            return torch.cat([_pooled(self._tokens(batch)) for batch in batches]).cpu().numpy()

    def _tokens(self, crops: torch.Tensor) -> torch.Tensor:
        mean, std = torch.tensor([_MEAN, _STD], device=self._device)
        pixels = (crops.to(self._device) - mean) / std
        patches = pixels.unfold(1, _PATCH_SIDE, _PATCH_SIDE).unfold(2, _PATCH_SIDE, _PATCH_SIDE)
        patches = patches.reshape(len(crops), _GRID**2, -1)
        embedded = self._linear("embeddings.patch_embeddings.projection", patches)
        # The sum of the layers' outputs stays in float32, where small ones are not rounded away.
        tokens = functional.pad(embedded, (0, 0, 1, 0)) + self._positions
        for index in range(_LAYERS):
            layer = f"encoder.layer.{index}"
            attended = self._attention(f"{layer}.attention", self._norm(f"{layer}.norm1", tokens))
            tokens += attended * self._weights[f"{layer}.layer_scale1.lambda1"]
            hidden = self._linear(f"{layer}.mlp.fc1", self._norm(f"{layer}.norm2", tokens))
            mixed = self._linear(f"{layer}.mlp.fc2", functional.gelu(hidden))
            tokens += mixed * self._weights[f"{layer}.layer_scale2.lambda1"]
        return self._norm("layernorm", tokens).float()

    def _attention(self, name: str, tokens: torch.Tensor) -> torch.Tensor:
        query, key, value = (
            self._linear(f"{name}.attention.{part}", tokens)
            .unflatten(2, (-1, _HEAD_WIDTH))
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        heads = functional.scaled_dot_product_attention(query, key, value)
        return self._linear(f"{name}.output.dense", heads.transpose(1, 2).flatten(2))

    def _linear(self, name: str, inputs: torch.Tensor) -> torch.Tensor:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return functional.linear(inputs.to(self._dtype), weight.flatten(1), bias)

    def _norm(self, name: str, tokens: torch.Tensor) -> torch.Tensor:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return functional.layer_norm(tokens.to(self._dtype), weight.shape, weight, bias, eps=1e-6)


def _pooled(tokens: torch.Tensor) -> torch.Tensor:
    grid = tokens[:, 1:].unflatten(1, (_GRID, _GRID))
    means = [grid[:, rim:-rim, rim:-rim].mean(dim=(1, 2)) for rim in (2, 1)]
    parts = functional.normalize(torch.stack(means, dim=1), dim=-1)
    return parts.flatten(1) / math.sqrt(2)


def _positions_for_a_crop(weights: dict[str, torch.Tensor]) -> torch.Tensor:
    """(1 + patches, width). The first row holds the class token too."""
    learned = weights["embeddings.position_embeddings"][0]
    side = math.isqrt(len(learned) - 1)
    grid = learned[1:].T.reshape(1, -1, side, side)
    shrunk = functional.interpolate(grid, (_GRID, _GRID), mode="bicubic")[0].flatten(1).T
    return torch.cat([learned[:1] + weights["embeddings.cls_token"][0], shrunk])


def _load_weights(name: str) -> dict[str, torch.Tensor]:
    try:
        weights = load_file(Path(name, _WEIGHTS_FILE) if Path(name).is_dir() else _download(name))
    except (OSError, ValueError, SafetensorError) as error:
        raise ParkfedError(
            f"Cannot load the slot teacher '{name}': {first_line(error)}\n{CURE}"
        ) from error
    if "embeddings.cls_token" not in weights or "encoder.layer.0.mlp.fc1.bias" not in weights:
        raise ParkfedError(f"The slot teacher '{name}' is not a DINOv2 model.\n{CURE}")
    return weights


def _download(name: str) -> str:
    """The cache comes first, or every start would ask Hugging Face for a newer version."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(name, _WEIGHTS_FILE)
    return cached if isinstance(cached, str) else hf_hub_download(name, _WEIGHTS_FILE)
