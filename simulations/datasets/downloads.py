"""Fetching a dataset's files into the cache, whole or not at all."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from parkfed.errors import ParkfedError, first_line
from parkfed.storage.files import build_once, cache_dir

_CHUNK_BYTES = 1 << 18
_HEADERS = {
    "Accept-Encoding": "identity",  # so that the announced length is that of the file
    "User-Agent": "parkfed",  # Zenodo refuses a library's default
}
_TAR_ENDING = bytes(2 * tarfile.BLOCKSIZE)
_FAULTS = (
    OSError,
    EOFError,
    ValueError,
    ParkfedError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


def download(url: str, accept: Callable[[Path], object]) -> Path:
    """The folder in the cache that holds the file at `url`.

    `accept` opens or unpacks the fresh file, and raises if it is broken. It stands in for the
    checksum, which the publishers do not give.
    """
    name = unquote(PurePosixPath(url).name)

    def build(draft: Path) -> None:
        try:
            _fetch(url, draft / name)
            accept(draft / name)
        except BaseException:
            shutil.rmtree(draft)
            raise

    try:
        return build_once(cache_dir() / "datasets" / Path(name).stem, build)
    except _FAULTS as error:
        raise ParkfedError(
            f"Cannot download {url}: {first_line(error):.200}\n"
            "Try again, or fetch and unpack the dataset yourself and pass its folder as --data."
        ) from error


def check_zip(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} is damaged")


def unpack_zip(path: Path) -> None:
    """Replace the archive by its files."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                _write_inside(path.parent, member.filename, archive.open(member))
    path.unlink()


def unpack_tar(path: Path, is_wanted: Callable[[str], bool] = lambda _: True) -> None:
    """Replace the archive by its plain files that are wanted. Links and devices are left out."""
    with path.open("rb") as file, tarfile.open(fileobj=file) as archive:
        for member in archive:
            is_kept = member.isfile() and is_wanted(member.name)
            if is_kept and (content := archive.extractfile(member)):
                _write_inside(path.parent, member.name, content)
        # tarfile takes a cut between two members for the end of the archive.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(len(_TAR_ENDING)) != _TAR_ENDING:
            raise ValueError("the archive is cut off")
    path.unlink()


def _write_inside(folder: Path, name: str, content: IO[bytes]) -> None:
    target = (folder / name).resolve()
    if not target.is_relative_to(folder.resolve()):
        raise ValueError(f"the archive's {name} points outside its folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    with content, target.open("wb") as file:
        shutil.copyfileobj(content, file)


def _fetch(url: str, path: Path) -> None:
    import pooch

    columns = "{task.description}", BarColumn(), DownloadColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        bar = _Bar(progress, path)
        fetch = pooch.HTTPDownloader(progressbar=bar, chunk_size=_CHUNK_BYTES, headers=_HEADERS)
        fetch(url, path, None)
    if (received := path.stat().st_size) < bar.total:
        raise ValueError(f"it was cut off after {received:,} of {bar.total:,} bytes")


class _Bar:
    """A rich progress bar in the shape that pooch drives."""

    def __init__(self, progress: Progress, path: Path) -> None:
        self.total = 0  # pooch sets the announced length
        self._progress, self._path = progress, path
        self._task = progress.add_task(f"Downloading {path.name}", total=None)

    def update(self, _estimated_bytes: int = 0) -> None:
        received = self._path.stat().st_size
        self._progress.update(self._task, completed=received, total=self.total or None)

    reset = close = update
