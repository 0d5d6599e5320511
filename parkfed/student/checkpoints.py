"""Ultralytics' `.pt` files: fetched by name, read without running their code, and written."""

import io
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from ultralytics.nn.tasks import load_checkpoint
from ultralytics.utils.downloads import GITHUB_ASSETS_NAMES, attempt_download_asset

from parkfed.errors import ParkfedError, first_line
from parkfed.storage.files import build_once, cache_dir, write_atomically

Network = Any
"""An Ultralytics model. Its attributes are set at run time, so it has no useful static type."""


def load_network(name: str, setting: str) -> Network:
    """`setting` is what the user would change, should this fail."""
    path = Path(name)
    if not path.is_file():
        if name not in GITHUB_ASSETS_NAMES:
            raise ParkfedError(
                f"{name} is neither a file nor the name of an Ultralytics checkpoint. "
                f"Correct {setting}."
            )
        folder = cache_dir() / "checkpoints" / path.stem
        path = build_once(folder, lambda draft: _download(draft / name, setting)) / name
    return _load(path)


def save_network(network: Network, image_size: int, path: Path) -> None:
    buffer = io.BytesIO()
    torch.save({"model": network, "train_args": {"task": "detect", "imgsz": image_size}}, buffer)
    write_atomically(path, buffer.getvalue())


def _load(path: Path) -> Network:
    # Ultralytics rewrites some paths (yolov5n.pt, any with an apostrophe), misses the file and
    # turns to GitHub. A copy under a plain name is always found.
    with TemporaryDirectory() as folder:
        copy = str(Path(folder, "checkpoint.pt"))
        try:
            return load_checkpoint(shutil.copyfile(path, copy))[0]
        except (TypeError, RuntimeError, ImportError, OSError, AttributeError) as error:
            reason = first_line(error).replace(copy, path.name)
            raise ParkfedError(
                f"{path} is not an Ultralytics checkpoint that loads safely: {reason}"
            ) from error


def _download(path: Path, setting: str) -> None:
    try:
        attempt_download_asset(path, retry=0)
        _load(path)  # a download that was cut off must not be kept
    except (OSError, ParkfedError) as error:
        raise ParkfedError(
            f"Cannot download {path.name}. Fetch it on another machine, "
            f"and set {setting} to its path."
        ) from error
