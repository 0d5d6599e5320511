"""A slot file with a picture beside it, for a person to check and correct."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from parkfed.errors import ParkfedError
from parkfed.media.drawing import STUDENT_COLOUR, draw_caption
from parkfed.media.frames import (
    Pixels,
    UnreadableFrameError,
    encode_jpeg,
    read_frame,
    read_thumbnail,
    resize,
    size_wh_of,
)
from parkfed.slots.files import read_slots, write_slots
from parkfed.slots.outlines import Slots
from parkfed.storage.files import write_atomically

_GRID_LINES = 16  # along the longer side, at the most
_GRID_COLOUR = (255, 255, 255, 90)
_CANDIDATES = 32


def check_writable(path: Path, *, overwrite: bool) -> None:
    """Call it before finding slots too, so that a mistake shows before the wait."""
    if path.suffix.lower() != ".json":
        raise ParkfedError(f"{path} must end in .json, or it could not be read back.")
    for file in (path, picture_beside(path)):
        if file.exists() and not overwrite:
            raise ParkfedError(
                f"{file} exists, and may hold your own work. Choose another name, or add "
                "--overwrite."
            )


def write_with_picture(
    path: Path, slots: Slots, frames: Sequence[Path], *, overwrite: bool = False
) -> None:
    """The picture is `picture_beside(path)`, drawn on one of the frames."""
    check_writable(path, overwrite=overwrite)
    _write_picture(path, slots, frames)
    write_slots(path, slots)


def redraw(path: Path, placed: Slots, frames: Sequence[Path]) -> None:
    """`placed` are the file's slots where they now lie.

    If a turn of the camera has moved them, the file follows, to keep the picture's coordinates.
    """
    _write_picture(path, placed, frames)
    if placed.size_wh and path.suffix.lower() == ".json":
        written = read_slots(path).outlines_in(placed.size_wh)
        now = placed.outlines_in(placed.size_wh)
        if not all(np.allclose(now[name], written[name]) for name in now):
            write_slots(path, placed)


def _write_picture(path: Path, slots: Slots, frames: Sequence[Path]) -> None:
    picture = draw_slots(read_frame(_clearest(frames)), slots)
    write_atomically(picture_beside(path), encode_jpeg(picture))


def picture_beside(path: Path) -> Path:
    return path.with_suffix(".jpg")


def draw_slots(pixels: Pixels, slots: Slots) -> Pixels:
    """At the size that they were drawn on, and with a grid, so that a corner can be read off."""
    outlines = slots.outlines_in(size_wh := slots.size_wh or size_wh_of(pixels))
    image = Image.fromarray(resize(pixels, size_wh))
    pen, font = ImageDraw.Draw(image, "RGBA"), ImageFont.load_default(max(11, max(size_wh) // 90))
    write = partial(pen.text, fill="white", font=font, stroke_width=2, stroke_fill="black")
    line_width = max(1, round(max(size_wh) / 800))
    columns, rows = _grid(size_wh, in_shares=slots.in_shares)
    for x, label in columns.items():
        pen.line((x, 0, x, image.height), _GRID_COLOUR)
        write((x, 2), label, anchor="mt")
    for y, label in rows.items():
        pen.line((0, y, image.width, y), _GRID_COLOUR)
        write((3, y), label, anchor="lm")
    for outline in outlines.values():
        pen.polygon(outline.ravel().tolist(), outline=STUDENT_COLOUR, width=line_width)
        pen.circle(outline[0].tolist(), 3 * line_width, STUDENT_COLOUR)  # the first in the file
    for name, outline in outlines.items():  # last, so that no line crosses a name
        write(outline.mean(axis=0).tolist(), name, anchor="mm")
    draw_caption(image, f"Slots: {len(outlines)}", STUDENT_COLOUR)
    return np.asarray(image)


def _grid(size_wh: tuple[int, int], *, in_shares: bool) -> list[dict[int, str]]:
    """Each column's and each row's place in the picture, with its number in the file."""
    if in_shares:
        return [{round(side * n / 10): f"0.{n}" for n in range(1, 10)} for side in size_wh]
    round_steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(step for step in round_steps if max(size_wh) / step <= _GRID_LINES)
    return [{place: str(place) for place in range(step, side, step)} for side in size_wh]


def _clearest(frames: Sequence[Path]) -> Path:
    """The one with the most detail, which is a busy one in daylight."""
    detail = {}
    for frame in frames[:: max(1, len(frames) // _CANDIDATES)]:
        with suppress(UnreadableFrameError):
            detail[frame] = np.abs(np.diff(read_thumbnail(frame, (128, 96)).mean(axis=2))).mean()
    if not detail:
        raise ParkfedError("None of the frames can be read. Give a folder of pictures.")
    return max(detail, key=detail.__getitem__)
