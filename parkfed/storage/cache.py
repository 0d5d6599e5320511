"""Folders that can be built again, kept within a limit on size.

Each process notes the entries that it uses in a lease, and nothing that is leased is removed.
A lease lasts while its process runs, and after that while a run that it names is unfinished.
"""

import os
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock
from pydantic import BaseModel

from parkfed.errors import ParkfedError
from parkfed.storage.files import build_once, cache_dir, is_locked, remove_folder, write_atomically

Kind = Literal["videos", "students", "teachers", "rendered"]
MAX_BYTES: dict[Kind, int] = {
    "videos": 5 * 10**9,
    "students": 10**9,
    "teachers": 2 * 10**9,
    "rendered": 10**9,
}


class _Lease(BaseModel):
    entries: set[str] = set()
    """Each as kind/name."""
    while_exist: set[str] = set()


class _Source(BaseModel):
    """The file that an entry was built from."""

    path: str
    size: int
    modified_ns: int

    @classmethod
    def of(cls, path: Path) -> Self:
        status = path.stat()
        return cls(path=str(path.resolve()), size=status.st_size, modified_ns=status.st_mtime_ns)


def cached(
    kind: Kind, name: str, build: Callable[[Path], object], source: Path | None = None
) -> Path:
    """The entry's folder, which `build` fills if it is missing. It stays while this process runs.

    Building one makes room: entries whose `source` has changed go, then the least recently used.
    """
    folder = cache_dir() / kind / name
    with suppress(OSError, ParkfedError):  # nothing is removed from a read-only cache either
        _extend_lease(_Lease(entries={f"{kind}/{name}"}))
        os.utime(folder)
    if not folder.exists():
        build_once(folder, build)
        if source:
            write_atomically(_source_file(folder), _Source.of(source).model_dump_json())
        with suppress(OSError):  # the entry is there, even if another cannot be removed
            _make_room(kind)
    return folder


def keep_while_exists(path: Path) -> None:
    """What this process uses then stays after its end too, for a run that may be resumed."""
    with suppress(OSError, ParkfedError):
        _extend_lease(_Lease(while_exist={str(path.absolute())}))


def _extend_lease(more: _Lease) -> None:
    with _lock_on_leases():
        file = Path(_own_lock(cache_dir(), os.getpid()).lock_file).with_suffix(".json")
        lease = _Lease.model_validate_json(file.read_bytes()) if file.exists() else _Lease()
        if not (more.entries <= lease.entries and more.while_exist <= lease.while_exist):
            lease.entries |= more.entries
            lease.while_exist |= more.while_exist
            write_atomically(file, lease.model_dump_json())


def _lock_on_leases() -> FileLock:
    (cache_dir() / "leases").mkdir(parents=True, exist_ok=True)
    return FileLock(cache_dir() / "leases" / ".lock")


@cache
def _own_lock(cache_folder: Path, _process: int) -> FileLock:
    """It is never released, so it shows others that this process runs."""
    _leased()  # or a cache in which nothing is built would gather leases
    lock = FileLock(cache_folder / "leases" / f"{uuid.uuid4().hex}.lock", thread_local=False)
    lock.acquire()
    return lock


def _leased() -> set[str]:
    """Also deletes the leases that have ended."""
    entries = set()
    for file in (cache_dir() / "leases").glob("*.json"):
        lease, lock_file = _Lease.model_validate_json(file.read_bytes()), file.with_suffix(".lock")
        if is_locked(lock_file) or any(map(os.path.exists, lease.while_exist)):
            entries |= lease.entries
        else:
            file.unlink()
            lock_file.unlink(missing_ok=True)
    return entries


def _make_room(kind: Kind) -> None:
    home = cache_dir() / kind
    with _lock_on_leases():
        leased = _leased()
        for draft in home.glob(".*.draft"):  # of a build that was killed
            if draft.is_dir() and not is_locked(draft.with_suffix(".lock")):
                shutil.rmtree(draft)
        entries = [entry for entry in home.glob("[!.]*") if entry.is_dir()]
        unused = [entry for entry in entries if f"{kind}/{entry.name}" not in leased]
        if not unused:
            return
        sizes = {entry: _bytes_in(entry) for entry in entries}
        outdated = set(filter(_is_outdated, unused))
        for entry in sorted(unused, key=lambda e: (e not in outdated, e.stat().st_mtime_ns)):
            if entry in outdated or sum(sizes.values()) > MAX_BYTES[kind]:
                remove_folder(entry)
                _source_file(entry).unlink(missing_ok=True)
                entry.with_name(f".{entry.name}.lock").unlink(missing_ok=True)
                del sizes[entry]


def _source_file(entry: Path) -> Path:
    return entry.with_name(f".{entry.name}.source")


def _is_outdated(entry: Path) -> bool:
    if not _source_file(entry).exists():
        return False
    source = _Source.model_validate_json(_source_file(entry).read_bytes())
    return not Path(source.path).exists() or _Source.of(Path(source.path)) != source


def _bytes_in(folder: Path) -> int:
    return sum(file.lstat().st_size for file in folder.rglob("*"))
