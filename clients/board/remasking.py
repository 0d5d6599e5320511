"""Applies a new privacy mask to all that a board has stored, before any of it can be sent."""

import json
import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from parkfed.clients.board.board import Board
from parkfed.clients.board.frame_store import FrameStore
from parkfed.clients.board.student_store import StudentStore
from parkfed.clients.sources.mask_follower import MaskFollower
from parkfed.clients.sources.masks import crosses_itself
from parkfed.clients.sources.present_frame import present_frame
from parkfed.clients.sources.source import Frame
from parkfed.clients.watching.alignment import ViewAlignment
from parkfed.config.masks import Corners
from parkfed.errors import ParkfedError
from parkfed.media.edges import SIZE_WH
from parkfed.media.frames import UnreadableFrameError, read_frame
from parkfed.media.view_tracker import Region
from parkfed.progress import progress
from parkfed.slots.picture import picture_beside
from parkfed.slots.view_reference import ViewReference
from parkfed.storage.files import write_atomically

log = logging.getLogger(__name__)


def apply_new_masks(board: Board) -> None:
    """Call it before anything else runs. If it is cut short, the next call does it again."""
    masks, record = board.settings.masks, board.store.folder / "masks.json"
    applied = json.loads(record.read_bytes()) if record.exists() else []
    new = [mask for mask in masks if list(map(list, mask)) not in applied]
    old = [mask for mask in masks if mask not in new]
    if old and not board.mask_views.exists():
        _begin_to_follow(board, old)
    if new:
        _apply(board, new)
    write_atomically(record, json.dumps(masks))


def _begin_to_follow(board: Board, masks: list[Corners]) -> None:
    """An earlier release kept them still, and its oldest frame is the nearest to their view."""
    follower, were_whole = MaskFollower(masks), not any(map(crosses_itself, masks))
    _mask_frames(board.store, board.store.all_frames(), follower, only_turned=were_whole)
    follower.save(board.mask_views)


def _apply(board: Board, new: list[Corners]) -> None:
    frames = board.store.all_frames()[::-1]
    follower = MaskFollower(board.settings.masks, board.mask_views)
    if present := _present_frame(board, frames):
        follower.apply(present)
    _take_out_of_slot_views(board, present, private := follower.region(SIZE_WH))
    private = private | _mask_frames(board.store, frames, follower.in_memory(new))
    _take_out_of_students_views(board.students, private)
    shutil.rmtree(board.bundle.state / "runs", ignore_errors=True)  # a run holds copies of labels
    picture_beside(board.bundle.slots_file).unlink(missing_ok=True)
    for draft in board.store.folder.glob("*/.*.draft"):
        draft.unlink()


def _present_frame(board: Board, newest_first: Sequence[Path]) -> Frame | None:
    """The view that a new mask is taken to fit. None if there is no picture to be had."""
    if newest_first or board.alignment_file.exists():
        with suppress(ParkfedError):
            return present_frame(board.settings.source)
    for file in newest_first:
        with suppress(UnreadableFrameError):
            return Frame(read_frame(file), 0)
    return None


def _take_out_of_slot_views(board: Board, present: Frame | None, private: Region) -> None:
    """With no picture, the camera is taken to point where it last did."""
    if board.alignment_file.exists():
        alignment = ViewAlignment.read(board.alignment_file, board.store.clock.now)
        if present:
            alignment.locate(present.pixels)
        alignment.tracker.forget(private)
        alignment.write(board.alignment_file)


def _take_out_of_students_views(students: StudentStore, private: Region) -> None:
    """A student may be from before a turn, so `private` is wherever the area has been."""
    for student in students.index().stack:
        if (file := students.view_reference_file(student.version.number)).exists():
            ViewReference.read(file).without(private.astype(np.uint8)).write(file)


def _mask_frames(
    store: FrameStore, files: Sequence[Path], follower: MaskFollower, *, only_turned: bool = False
) -> Region:
    """Each frame leads the follower to the next. Returns all that was masked in any of them."""
    masked = np.zeros(SIZE_WH[::-1], bool)

    def place(file: Path) -> bool:
        if is_placed := _mask_frame(store, file, follower, only_turned):
            masked[follower.region(SIZE_WH)] = True
        return is_placed

    strange: list[Path] = []
    with progress("Masking the stored frames", len(files)) as advance:
        for file in files:
            if not place(file):
                strange.append(file)
            advance()
    strange = [file for file in strange if not place(file)]  # it has learned more views since
    store.delete(strange)
    if strange:
        log.warning(
            "The masks cannot be placed on %d stored frames, which are deleted.", len(strange)
        )
    return masked


def _mask_frame(store: FrameStore, file: Path, follower: MaskFollower, only_turned: bool) -> bool:
    """Returns whether the masks could be placed, and written."""
    try:
        masked = follower.apply(Frame(read_frame(file), 0))
        if not masked.doubt and (masked.is_turned or not only_turned):
            store.rewrite(file, masked.frame.pixels)
    except ParkfedError:
        return False
    return not masked.doubt
