"""COCO JSON: one file lists many pictures and their boxes."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from pydantic import NonNegativeFloat, NonNegativeInt

from parkfed.errors import ParkfedError
from parkfed.media.frames import UnreadableFrameError, read_size_wh
from parkfed.storage.labels.boxes import UNNAMED, Box
from parkfed.storage.user_files import Record, blaming, folded, read_json

_ROBOFLOW_ENDING = re.compile(r"_(jpe?g|png|webp|bmp)\.rf\.\w+\.\w+$")
_LABEL_STUDIO_START = re.compile(r"^[\da-f]{8}(-|__)")
_NAMES_SHOWN = 3

logger = logging.getLogger(__name__)


class _Image(Record):
    id: str
    file_name: str
    width: NonNegativeInt | None = None
    height: NonNegativeInt | None = None


class _Category(Record):
    id: str
    name: str


class _Annotation(Record):
    image_id: str
    category_id: str
    bbox: tuple[float, float, NonNegativeFloat, NonNegativeFloat]
    iscrowd: bool = False


class CocoIndex(Record):
    """The pictures that a COCO file lists, without their boxes."""

    images: list[_Image]


class CocoFile(CocoIndex):
    annotations: list[_Annotation]
    categories: Sequence[_Category] = ()

    def boxes(
        self, size_of: Callable[[str], tuple[int, int] | None] = lambda _: None
    ) -> dict[str, list[Box]]:
        """By each picture's `file_name`. A crowd is not one object, and is left out.

        `size_of` is asked about a picture whose size is not listed.
        """
        images = {image.id: image for image in self.images}
        if len(images) < len(self.images):
            raise ValueError("two of its images have the same id")
        names = {category.id: category.name for category in self.categories}
        boxes: dict[str, list[Box]] = {image.file_name: [] for image in self.images}
        for annotation in self.annotations:
            if (image := images.get(annotation.image_id)) is None:
                raise ValueError(f"a box is on image {annotation.image_id}, which is not listed")
            if names and annotation.category_id not in names:
                raise ValueError(
                    f"a box has category {annotation.category_id}, which is not listed"
                )
            listed_wh = (image.width, image.height) if image.width and image.height else None
            if not annotation.iscrowd and (size_wh := listed_wh or size_of(image.file_name)):
                (x, y, w, h), (width, height) = annotation.bbox, size_wh
                shares = x / width, y / height, (x + w) / width, (y + h) / height
                boxes[image.file_name].append(
                    Box(names.get(annotation.category_id, UNNAMED), shares)
                )
        return boxes


def read_coco(files: Iterable[Path], pictures: Collection[Path]) -> dict[Path, list[Box]]:
    """The boxes that the COCO files among `files` give to `pictures`."""
    found: dict[Path, list[Box]] = {}
    for path in files:
        document = read_json(path) if path.suffix.lower() == ".json" else None
        if not (isinstance(document, dict) and {"images", "annotations"} <= document.keys()):
            continue
        reach = _Reach(path, pictures)
        with blaming(path, "Export the labels again as COCO JSON."):
            listed = CocoFile.model_validate(document).boxes(reach.size_of)
        located = {name: picture for name in listed if (picture := reach.find(name))}
        if missing := sorted(listed.keys() - located.keys()):
            logger.warning(
                "%s lists pictures that are missing, so their labels are left out: %d of %d, "
                "such as %s.",
                path,
                len(missing),
                len(listed),
                ", ".join(missing[:_NAMES_SHOWN]),
            )
        placed = {picture: listed[name] for name, picture in located.items()}
        found |= placed
    return found


class _Reach:
    """The pictures that a COCO file may mean: those in the nearest folder above it that has any."""

    def __init__(self, path: Path, pictures: Collection[Path]) -> None:
        self._path = path
        picture_folders = {picture.parent for picture in pictures}
        occupied = picture_folders.union(*(folder.parents for folder in picture_folders))
        home = next(folder for folder in path.parents if folder in occupied)
        self._by_name: dict[str, dict[Path, set[str]]] = defaultdict(dict)
        self._folder_names: set[str] = set()
        for picture in pictures:
            if picture.is_relative_to(home):
                folders = {folded(part) for part in picture.parent.relative_to(home).parts}
                self._by_name[folded(picture.name)][picture] = folders
                self._folder_names |= folders
        # annotations/instances_val.json and annotations/val/boxes.json both point at val/.
        own_parts = path.relative_to(home).with_suffix("").parts
        self._own_clues = {folded(part).removeprefix("instances_") for part in own_parts}

    def size_of(self, file_name: str) -> tuple[int, int] | None:
        with suppress(UnreadableFrameError):  # whatever decodes the frames names a broken one
            return read_size_wh(picture) if (picture := self.find(file_name)) else None
        return None

    def find(self, file_name: str) -> Path | None:
        given = PureWindowsPath(folded(file_name))  # splits at either kind of slash
        before_upload = _LABEL_STUDIO_START.sub("", _ROBOFLOW_ENDING.sub(r".\1", given.name))
        namesakes = self._by_name.get(given.name) or self._by_name.get(before_upload, {})
        clues = (self._own_clues | set(given.parent.parts)) & self._folder_names
        matches = [picture for picture, folders in namesakes.items() if clues <= folders]
        exact = [picture for picture in matches if clues == namesakes[picture]]
        if len(exact) == 1:
            return exact[0]
        if len(matches) > 1:
            raise ParkfedError(
                f"{self._path} lists {file_name}, which could be {matches[0]} or {matches[1]}.\n"
                "Put the folder in each file_name, or give each camera's folder its own COCO file."
            )
        return matches[0] if matches else None
