"""Finding and decoding frames. Everything downstream sees upright RGB."""

import io
import os
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from parkfed.errors import ParkfedError, first_line
from parkfed.library_switches import usable_cores
from parkfed.media.picture_times import in_order_of_time

Result = TypeVar("Result")
Pixels = NDArray[np.uint8]
"""(height, width, 3) RGB."""

MAX_PIXELS = 64_000_000
# Pillow knows these too, but has no decoder of its own for them. For EPS it would run Ghostscript.
_NOT_DECODED = frozenset({"BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "PALM", "PDF", "WMF"})
_ICONS = frozenset({"CUR", "ICNS", "ICO"})
_LITTER = frozenset(
    {"__macosx", "$recycle.bin", "system volume information", "lost+found"}
    | {"@eadir", "@recycle", "@recently-snapshot", "#recycle", "#snapshot"}  # Synology and QNAP
    | {"thumbs", "thumbnails", "lastsnap.jpg"}  # recorders' copies of their frames
    | {"slots.jpg"}  # ours, to check a slot file by
)
_SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)
_MAX_FRAMES_AT_ONCE = 8

# Pillow warns only of sizes that are refused here, with a plainer message.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadableFrameError(ParkfedError):
    """A frame that is missing, cut off, too large or not a picture."""


def is_litter(relative_path: Path) -> bool:
    """Whether a file manager, an archiver, a file server or a recorder left this behind."""
    return any(part.startswith(".") or part.lower() in _LITTER for part in relative_path.parts)


def is_picture(path: Path) -> bool:
    """Whether it is named like one that Pillow reads. A broken picture is still a picture."""
    return path.suffix.lower() in _picture_suffixes()


def find_frames(folder: Path) -> list[Path]:
    """Every picture below `folder`, by the times in their names, and else in natural order."""
    return in_order_of_time([Path(path) for path in sorted(walk_pictures(folder), key=natural_key)])


def walk_pictures(folder: Path) -> Iterator[str]:
    """In no order, and as text, which is quicker. Folders may vanish meanwhile."""
    home, waiting = folder.resolve(), [str(folder)]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if is_litter(name := Path(entry.name)):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                elif is_picture(name) and not (entry.is_symlink() and _is_a_twin(entry.path, home)):
                    yield entry.path


def _is_a_twin(link: str, folder: Path) -> bool:
    """Whether it leads to a picture that is found under its own name, as latest.jpg does."""
    target = Path(os.path.realpath(link))
    if not target.is_relative_to(folder):
        return False
    return is_picture(target) and not is_litter(target.relative_to(folder))


@cache
def _picture_suffixes() -> frozenset[str]:
    formats = Image.registered_extensions()
    return frozenset(suffix for suffix in formats if formats[suffix] not in _NOT_DECODED | _ICONS)


def evenly_spaced(frames: Sequence[Path], at_most: int) -> list[Path]:
    indices = np.linspace(0, len(frames) - 1, min(len(frames), at_most))
    return [frames[index] for index in indices.round().astype(int)]


def read_frame(source: Path | str | bytes) -> Pixels:
    with _opened(source) as image:
        return _upright(image)


def map_frames(
    work: Callable[[Pixels], Result], frames: Iterable[Path | str]
) -> Iterator[Result | UnreadableFrameError]:
    """In order, one frame on each core, and only a few in memory."""

    def attempt(frame: Path | str) -> Result | UnreadableFrameError:
        try:
            return work(read_frame(frame))
        except UnreadableFrameError as error:
            return error

    workers = min(usable_cores() + 1, _MAX_FRAMES_AT_ONCE)
    with ThreadPoolExecutor(workers) as pool:
        under_way: deque[Future[Result | UnreadableFrameError]] = deque()
        for frame in frames:
            under_way.append(pool.submit(attempt, frame))
            if len(under_way) > 2 * workers:
                yield under_way.popleft().result()
        yield from (future.result() for future in under_way)


def read_thumbnail(path: Path, size_wh: tuple[int, int]) -> Pixels:
    with _opened(path) as image:
        image.draft("RGB", size_wh)  # a JPEG decodes several times faster at a reduced size
        return resize(_upright(image), size_wh)


def read_size_wh(path: Path) -> tuple[int, int]:
    """The upright size, from the header alone."""
    with _opened(path) as image:
        sideways = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS_ORIENTATIONS
        return (image.height, image.width) if sideways else image.size


def size_wh_of(pixels: Pixels) -> tuple[int, int]:
    return pixels.shape[1], pixels.shape[0]


def fit_within(size_wh: tuple[int, int], long_side: int) -> tuple[int, int]:
    scale = long_side / max(size_wh)
    return max(1, round(size_wh[0] * scale)), max(1, round(size_wh[1] * scale))


def resize(pixels: Pixels, size_wh: tuple[int, int]) -> Pixels:
    # Bilinear sampling is much the quickest, but skips pixels when it more than halves a frame.
    skips_pixels = pixels.shape[1] > 2 * size_wh[0]
    method = cv2.INTER_AREA if skips_pixels else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, size_wh, interpolation=method), np.uint8)


def encode_jpeg(pixels: Pixels, quality: int = 90) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


@contextmanager
def _opened(source: Path | str | bytes) -> Iterator[Image.Image]:
    name, file = (
        ("The frame", io.BytesIO(source)) if isinstance(source, bytes) else (source, source)
    )
    try:
        with Image.open(file) as image:
            if image.format in _NOT_DECODED:
                raise UnidentifiedImageError
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise UnreadableFrameError(f"{name} has over {MAX_PIXELS:,} pixels. Shrink it.") from error
    except (UnidentifiedImageError, ImportError) as error:
        # Ultralytics patches Image.open to try a HEIF plug-in, which is seldom installed.
        raise UnreadableFrameError(f"{name} is not a picture. Give a JPEG, say.") from error
    except (OSError, SyntaxError, ValueError) as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        raise UnreadableFrameError(f"{name} cannot be read: {reason}.") from error


def _upright(image: Image.Image) -> Pixels:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def natural_key(name: str | Path) -> list[str | int]:
    """Sorts frame2 before frame10, whatever the letter case."""
    pieces = re.split(r"(\d+)", str(name).casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]
