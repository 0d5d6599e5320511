"""Weights on disk, as safetensors files that are replaced atomically."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from parkfed.errors import ParkfedError, first_line
from parkfed.storage.files import write_atomically
from parkfed.weights import Weights


def write_tensors(path: Path, tensors: Weights, note: str = "") -> None:
    """`note` is text that must change together with the tensors."""
    contiguous = {name: np.require(tensor, requirements="C") for name, tensor in tensors.items()}
    write_atomically(path, save(contiguous, {"note": note}))


def read_tensors(path: Path) -> tuple[Weights, str]:
    try:
        with safe_open(path, "numpy") as file:
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
            return tensors, (file.metadata() or {}).get("note", "")
    except (OSError, SafetensorError) as error:
        raise ParkfedError(f"Cannot read {path}: {first_line(error)}") from error
