"""Which device computes, and in what precision."""

from collections.abc import Callable
from typing import Any

import torch

from parkfed.errors import ParkfedError


def choose_device(name: str) -> torch.device:
    available = {
        "cuda": torch.cuda.device_count(),
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    if name == "auto":
        return torch.device(next(kind for kind, count in available.items() if count))
    device = torch.device(name)
    if (device.index or 0) >= available[device.type]:
        raise ParkfedError(f"This machine has no device '{name}'. Set the device to auto.")
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware itself has it. Emulated, it is several times slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def in_float32(function: Callable[..., Any], device: torch.device) -> Callable[..., Any]:
    """For whatever computes coordinates: bfloat16 rounds those beyond 512 to four pixels."""

    def exact(first: Any, *rest: Any) -> Any:
        with torch.autocast(device.type, enabled=False):
            return function(_widened(first), *rest)

    return exact


def _widened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _widened(each) for key, each in value.items()}
    return [_widened(each) for each in value] if isinstance(value, list) else value.float()
