"""Where files go, how they are written so that a crash leaves the old ones whole, and their
format versions.
"""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from parkfed.errors import ParkfedError


def cache_dir() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "parkfed").absolute()


def write_atomically(path: Path, content: bytes | str, *, private: bool = False) -> None:
    """A private file is never readable by anyone but its owner, even for a moment."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600 if private else 0o666)
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise ParkfedError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_folder(folder: Path) -> None:
    """At one stroke: a crash must not leave half of it to be taken for the whole."""
    shutil.rmtree(folder.rename(folder.with_name(f".{uuid.uuid4().hex}.removed")))


def build_once(folder: Path, build: Callable[[Path], object]) -> Path:
    """Fill `folder` by calling `build` on a draft, unless it exists. Processes may race."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            if not folder.exists():
                draft = folder.with_name(f".{folder.name}.draft")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                build(draft)
                draft.rename(folder)
    return folder


@contextmanager
def exclusively(lock_file: Path, refusal: str) -> Iterator[None]:
    """Hold a lock that ends with this process, or refuse at once."""
    lock = FileLock(lock_file)
    try:
        lock.acquire(timeout=0.2)  # outlasts another process that only looks
    except Timeout as error:
        raise ParkfedError(refusal) from error
    try:
        yield
    finally:
        lock.release()


def is_locked(lock_file: Path) -> bool:
    try:
        with FileLock(lock_file, timeout=0):
            return False
    except Timeout:
        return True


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_marker(marker: Path, supported: int, refusal: str) -> None:
    """`marker` is the JSON file that says what kind of folder this is, and in which format."""
    try:
        version = int(json.loads(marker.read_bytes())["format_version"])
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError) as error:
        raise ParkfedError(refusal) from error
    check_format_version(version, supported, marker.parent)


def check_format_version(found: int, supported: int, path: Path) -> None:
    if found > supported:
        raise ParkfedError(
            f"{path} has format version {found}, and this parkfed reads up to {supported}. "
            "Upgrade parkfed."
        )
