"""Keeps privacy masks on what they hide when the camera is turned, from the first frame on."""

import hashlib
import logging
import math
import time
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Self

import numpy as np
from pydantic import BaseModel

from parkfed.clients.sources.masks import Polygon, black_out, checked_masks, mask_region
from parkfed.clients.sources.source import Frame, Gap, Source
from parkfed.config.masks import Corners
from parkfed.errors import ParkfedError
from parkfed.media.edges import SIZE_WH
from parkfed.media.frames import size_wh_of
from parkfed.media.landmarks import largest_shift
from parkfed.media.view_tracker import Features, Placement, Region, ViewTracker
from parkfed.storage.files import check_format_version
from parkfed.storage.tensor_files import read_tensors, write_tensors

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_SLACK = 0.005  # of the frame, beside the error. A mask is drawn anew only once half is used up
_TURN = 0.01
_SECONDS_BETWEEN_SAVES = 600
_WITHHELD = "No picture is stored or sent, since the privacy masks cannot be placed: "
_DAMAGED = f"{_WITHHELD}the picture is damaged."
_FEATURELESS = f"{_WITHHELD}too little can be seen."
_COVERED = f"{_WITHHELD}they leave too little of the view to recognise. Make them smaller."
_STRANGE = (
    f"{_WITHHELD}the view is not recognised. If the camera was turned, turn it back, or redraw "
    "them with `parkfed masks`."
)


@dataclass(frozen=True)
class MaskedFrame:
    frame: Frame
    doubt: str | None = None
    """Why the masks only lie where they last did. It may then be analysed, but not kept or sent."""
    is_turned: bool = False
    """Whether a mask lies elsewhere than it was drawn."""


class _Note(BaseModel):
    format_version: int = FORMAT_VERSION
    masks: list[Corners]
    is_proven: bool


@dataclass
class _Group:
    """Masks that were drawn together, and the views that lead back to theirs."""

    name: str
    masks: list[Corners]
    tracker: ViewTracker = field(default_factory=ViewTracker)
    _drawn: tuple[Placement, Region] | None = None

    def region(self, size_wh: tuple[int, int]) -> Region:
        if not self.tracker.is_proven:
            return mask_region(self.masks, size_wh)
        now = self.tracker.placement
        if self._drawn:
            then, region = self._drawn
            drift = largest_shift(now.aim @ np.linalg.inv(then.aim)) + abs(now.error - then.error)
            if region.shape[::-1] == size_wh and drift < _SLACK / 2:
                return region
        self._drawn = now, mask_region(self.masks, size_wh, now.aim, now.error + _SLACK)
        return self._drawn[1]


class MaskFollower:
    """A mask is taken to fit the first view in which it is used. `folder` outlasts a restart."""

    def __init__(self, masks: Sequence[Polygon], folder: Path | None = None) -> None:
        self._folder = folder
        wanted = checked_masks(masks)
        self._groups = list(_read_groups(folder, wanted)) if folder else []
        if new := [mask for mask in wanted if all(mask not in g.masks for g in self._groups)]:
            self._groups.append(_Group(hashlib.sha256(repr(new).encode()).hexdigest()[:16], new))
        self._has_new = bool(new)
        self._is_unscrubbed = len(self._groups) > 1  # older views may show a newer mask's area
        self._saved = -math.inf
        self._is_unsaved = False

    def in_memory(self, masks: Sequence[Corners]) -> Self:
        """A copy that follows only these of its masks, and saves nothing."""
        copy = type(self)(())
        for group in self._groups:
            if own := [mask for mask in group.masks if mask in masks]:
                copy._groups.append(_Group(group.name, own, deepcopy(group.tracker)))
        return copy

    def apply(self, frame: Frame) -> MaskedFrame:
        if not self._groups:
            return MaskedFrame(frame)
        features = Features(frame.pixels)
        was_proven = all(group.tracker.is_proven for group in self._groups)
        groups = [] if frame.is_damaged else self._groups  # it may hold parts of two views
        located = [group for group in groups if group.tracker.locate(features, trusting=True)]
        region = self.region(size_wh_of(frame.pixels))
        doubt = None if len(located) == len(self._groups) else self._doubt(frame, features)
        if located:
            self._learn(located, features, region, is_first=not was_proven, is_sure=not doubt)
        is_turned = any(largest_shift(g.tracker.placement.aim) > _TURN for g in self._groups)
        return MaskedFrame(replace(frame, pixels=black_out(frame.pixels, region)), doubt, is_turned)

    def region(self, size_wh: tuple[int, int]) -> Region:
        """What the masks covered in the latest frame."""
        return np.asarray(np.logical_or.reduce([g.region(size_wh) for g in self._groups]))

    def save(self, folder: Path) -> None:
        files = {folder / f"{group.name}.safetensors": group for group in self._groups}
        for file, group in files.items():
            note = _Note(masks=group.masks, is_proven=group.tracker.is_proven)
            write_tensors(file, group.tracker.tensors(), note.model_dump_json())
        for file in set(folder.glob("*.safetensors")) - set(files):
            file.unlink()

    def _doubt(self, frame: Frame, features: Features) -> str:
        if frame.is_damaged:
            return _DAMAGED
        if not features.is_distinct:
            return _FEATURELESS
        is_covered = features.edges.without(self.region(SIZE_WH)).is_featureless
        return _COVERED if is_covered else _STRANGE

    def _learn(
        self,
        located: list[_Group],
        frame: Features,
        region: Region,
        *,
        is_first: bool,
        is_sure: bool,
    ) -> None:
        for tracker in (group.tracker for group in located):
            if is_sure and self._is_unscrubbed:
                tracker.forget(region)
                self._is_unsaved = True
            if tracker.wants_view and (is_sure or not tracker.views):
                tracker.learn(frame, region)
                self._is_unsaved = True
        self._is_unscrubbed &= not is_sure
        is_proven = is_first and all(group.tracker.is_proven for group in self._groups)
        is_due = self._is_unsaved and time.monotonic() - self._saved > _SECONDS_BETWEEN_SAVES
        if self._folder and (self._has_new or is_proven or is_due):
            self._saved, self._is_unsaved = time.monotonic(), True
            try:
                self.save(self._folder)
                self._is_unsaved = False
            except ParkfedError as error:  # a full disk must not blind the camera
                log.warning("%s", error)
        self._has_new = False


def _read_groups(folder: Path, wanted: list[Corners]) -> Iterator[_Group]:
    files, unread, is_damaged = sorted(folder.glob("*.safetensors")), list(wanted), False
    for file in files:
        try:
            tensors, text = read_tensors(file)
            note = _Note.model_validate_json(text)
            check_format_version(note.format_version, FORMAT_VERSION, file)
            tracker = ViewTracker.of(tensors, is_proven=note.is_proven)
        except (ParkfedError, ValueError, KeyError) as error:
            log.warning("%s", error)
            is_damaged = True
            continue
        if masks := [mask for mask in note.masks if mask in unread]:
            unread = [mask for mask in unread if mask not in masks]
            yield _Group(file.stem, masks, tracker)
    if is_damaged and unread:  # their view is lost, so no frame is ever it
        yield _Group("lost", unread, ViewTracker(is_proven=True))


@dataclass(frozen=True)
class MaskedSource:
    """A frame on which the masks cannot be placed becomes a gap."""

    source: Source
    follower: MaskFollower

    def frames(self, stop: Event) -> Iterator[Frame | Gap]:
        for item in self.source.frames(stop):
            if isinstance(item, Gap):
                yield item
            else:
                masked = self.follower.apply(item)
                yield Gap(item.time, masked.doubt) if masked.doubt else masked.frame
