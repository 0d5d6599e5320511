"""Which device computes, and in what precision."""

import logging
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import torch

from parkfed.errors import ParkfedError, first_line

log = logging.getLogger(__name__)


def choose_device(name: str) -> torch.device:
    """`auto` is the first CUDA GPU that works, or else the CPU.

    Like Ultralytics, it leaves Apple's MPS to those who ask for it: torch 2.14 crashes when two
    threads use that at once, and parkfed's cameras, oracle and frames each have threads.
    """
    if name == "auto":
        return _best_device()
    device = torch.device(name)
    counts = {"cuda": torch.cuda.device_count(), "mps": torch.backends.mps.is_available(), "cpu": 1}
    if (device.index or 0) >= counts[device.type]:
        raise ParkfedError(f"This machine has no device '{name}'. Set the device to auto.")
    if device.type == "cuda" and (fault := _fault_of(device)):
        raise ParkfedError(
            f"PyTorch cannot use '{name}': {fault}\n"
            "Install a PyTorch that suits this GPU and its driver, or set the device to auto."
        )
    return device


@cache
def _best_device() -> torch.device:
    for index in range(torch.cuda.device_count()):
        gpu = torch.device("cuda", index)
        if not (fault := _fault_of(gpu)):
            return gpu
        log.warning("Not using %s, since PyTorch cannot: %s", gpu, fault)
    return torch.device("cpu")


def _fault_of(gpu: torch.device) -> str | None:
    """torch also counts a GPU whose driver or architecture is too old for it, so it is tried."""
    try:
        with warnings.catch_warnings(action="ignore"):
            pixel = torch.ones(1, 1, 1, 1, device=gpu)
            torch.conv2d(pixel, pixel).item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return first_line(error)
    return None


def allows_threads(device: torch.device) -> bool:
    """Whether several threads may compute on it at once."""
    return device.type != "mps"


def memory_format(device: torch.device) -> torch.memory_format:
    """Channels-last is faster, but on MPS it has given BatchNorm wrong gradients."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware itself has it. Emulated, it is several times slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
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
