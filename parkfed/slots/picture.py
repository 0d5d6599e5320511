"""A slot file with a picture beside it, for a person to check and correct."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from parkfed.errors import ParkfedError
from parkfed.media.drawing import STUDENT_COLOUR, draw_caption
from parkfed.media.frames import (
    Pixels,
    UnreadableFrameError,
    encode_jpeg,
    fit_within,
    read_frame,
    read_thumbnail,
    resize,
    size_wh_of,
)
from parkfed.slots.files import write_slots
from parkfed.slots.outlines import Slots
from parkfed.storage.files import write_atomically

_PICTURE_SIZE = 1600  # leaves room for the names of distant slots
_NAME_SIZE = 16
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
    write_picture(path, slots, frames)
    write_slots(path, slots)


def write_picture(path: Path, slots: Slots, frames: Sequence[Path]) -> None:
    picture = draw_slots(read_frame(_clearest(frames)), slots)
    write_atomically(picture_beside(path), encode_jpeg(picture))


def picture_beside(path: Path) -> Path:
    return path.with_suffix(".jpg")


def draw_slots(pixels: Pixels, slots: Slots) -> Pixels:
    size_wh = fit_within(size_wh_of(pixels), _PICTURE_SIZE)
    image = Image.fromarray(resize(pixels, size_wh))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(_NAME_SIZE)
    scale = np.divide(size_wh, slots.size_wh or size_wh_of(pixels))
    outlines = {name: outline * scale for name, outline in slots.outlines.items()}
    for outline in outlines.values():
        pen.polygon(outline.ravel().tolist(), outline=STUDENT_COLOUR, width=2)
    for name, outline in outlines.items():  # last, so that no line crosses a name
        centre = outline.mean(axis=0).tolist()
        pen.text(centre, name, "white", font, anchor="mm", stroke_width=3, stroke_fill="black")
    draw_caption(image, f"Slots: {len(outlines)}", STUDENT_COLOUR)
    return np.asarray(image)


def _clearest(frames: Sequence[Path]) -> Path:
    """The one with the most detail, which is a busy one in daylight."""
    detail = {}
    for frame in frames[:: max(1, len(frames) // _CANDIDATES)]:
        with suppress(UnreadableFrameError):
            detail[frame] = np.abs(np.diff(read_thumbnail(frame, (128, 96)).mean(axis=2))).mean()
    if not detail:
        raise ParkfedError("None of the frames can be read. Give a folder of pictures.")
    return max(detail, key=detail.__getitem__)
