"""Frames written as numbered pictures."""

from itertools import count
from pathlib import Path

from parkfed.errors import ParkfedError
from parkfed.files import write_atomically
from parkfed.frames import Pixels, encode_jpeg


class PictureFolder:
    """The numbers go on from those that are there, so nothing is overwritten."""

    def __init__(self, folder: Path, source: str) -> None:
        if folder.resolve().is_relative_to(Path(source).expanduser().resolve()):
            raise ParkfedError(
                f"Pictures in {folder} would be read as the source's frames. "
                "Choose --pictures outside the source."
            )
        folder.mkdir(parents=True, exist_ok=True)
        taken = (int(file.stem) for file in folder.iterdir() if file.stem.isdecimal())
        self._files = (folder / f"{number:08}.jpg" for number in count(max(taken, default=0) + 1))

    def write(self, pixels: Pixels) -> None:
        file = next(file for file in self._files if not file.exists())
        write_atomically(file, encode_jpeg(pixels))
