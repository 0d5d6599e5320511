"""Ultralytics' `.pt` files: fetched by name, read without running their code, and written."""

import io
import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from ultralytics.nn.tasks import load_checkpoint
from ultralytics.utils.downloads import GITHUB_ASSETS_NAMES, attempt_download_asset

from parkfed.errors import ParkfedError, first_line
from parkfed.storage.files import build_once, cache_dir, write_atomically
from parkfed.student.slim_head import narrow

log = logging.getLogger(__name__)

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
    network = _load(path)
    narrow(network)
    return network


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
    log.info("Downloading %s", path.name)
    try:
        attempt_download_asset(path, retry=0, progress=False)
        _load(path)  # a download that was cut off must not be kept
    except (OSError, MemoryError, ParkfedError) as error:  # its MemoryError is a full disk
        has_come = isinstance(error, ParkfedError)
        cause = "what came is no checkpoint" if has_come else first_line(_first_cause(error))
        raise ParkfedError(
            f"Cannot download {path.name}: {cause}\n"
            f"Try again, or fetch it on another machine and set {setting} to its path."
        ) from error


def _first_cause(error: BaseException) -> BaseException:
    """Whatever went wrong, Ultralytics says that the machine may be offline."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
