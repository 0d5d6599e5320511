"""Checks a board, and says how to mend what it finds."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import psutil
from cryptography.exceptions import InvalidSignature

from parkfed.clients.board.board import Board
from parkfed.clients.sources.mask_follower import MaskFollower
from parkfed.clients.sources.present_frame import present_frame
from parkfed.errors import ParkfedError
from parkfed.media.frames import size_wh_of
from parkfed.protocol.keys import public_pem, read_certificate
from parkfed.protocol.oracle.client import connect
from parkfed.protocol.reports import SERVER_INFO_PATH, ServerInfo
from parkfed.protocol.signed_requests import ClockError, ServerClient
from parkfed.slots.files import read_slots
from parkfed.slots.visibility import check_visibility

_MIN_MEMORY = 1.7e9  # what a 2 GB board has left for programs
_ROOM_FOR_STUDENTS = 300e6


@dataclass(frozen=True)
class Finding:
    subject: str
    is_well: bool
    text: str


def check_board(board: Board) -> Iterator[Finding]:
    checks: dict[str, Callable[[Board], str]] = {
        "source": _source,
        "certificates": _certificates,
        "server": _server,
        "clock": _clock,
        "oracle": _oracle,
        "memory": _memory,
        "disk": _disk,
    }
    for subject, check in checks.items():
        try:
            yield Finding(subject, True, check(board))
        except ParkfedError as error:
            yield Finding(subject, False, str(error))


def _source(board: Board) -> str:
    settings, bundle = board.settings, board.bundle
    try:
        frame = present_frame(settings.source)
    except ParkfedError as error:
        raise ParkfedError(
            f"{error} Check the camera, and `source` in {bundle.settings_file}."
        ) from error
    masked = MaskFollower(settings.masks, board.mask_views).in_memory(settings.masks).apply(frame)
    if (state := check_visibility(masked.frame.pixels).picture_state) != "ok":
        raise ParkfedError(f"The picture is {state}. Check the lens, the light and the masks.")
    if masked.doubt:
        raise ParkfedError(masked.doubt)
    if file := next(filter(Path.exists, (bundle.slots_file, bundle.fleet_slots_file)), None):
        read_slots(file).centres_xy(size_wh_of(frame.pixels))
    return "It gives {}x{} frames.".format(*size_wh_of(frame.pixels))


def _certificates(board: Board) -> str:
    bundle = board.bundle
    certificate = bundle.certificate()
    try:
        certificate.verify_directly_issued_by(read_certificate(bundle.authority_file))
        if public_pem(certificate) != public_pem(bundle.key()):
            raise ValueError
    except (ValueError, InvalidSignature) as error:
        raise ParkfedError("Its files are of different bundles. Copy it again, whole.") from error
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if not start < datetime.now(UTC) < end:
        raise ParkfedError(
            f"Its certificate is for {start:%Y-%m-%d} to {end:%Y-%m-%d}. Check the date here. "
            "`parkfed camera` fetches a renewed one from the server."
        )
    if bundle.key_file.stat().st_mode & 0o077:
        raise ParkfedError(f"Others can read its key. Run: chmod 600 {bundle.key_file}")
    return f"They are good until {end:%Y-%m-%d}."


def _server(board: Board) -> str:
    try:
        _server_info(board)
    except ClockError:
        return "It answers."
    return "It answers, and accepts this camera."


def _clock(board: Board) -> str:
    _needing_the_server(board, ClockError)
    return "It agrees with the server's."


def _oracle(board: Board) -> str:
    with connect(_needing_the_server(board).recipe, board.bundle):
        return "It answers, and accepts this camera."


def _memory(board: Board) -> str:
    total = psutil.virtual_memory().total
    if total < _MIN_MEMORY:
        raise ParkfedError(f"It has {total / 1e9:.1f} GB, and training needs a board with 2 GB.")
    return f"It has {total / 1e9:.1f} GB."


def _disk(board: Board) -> str:
    free = shutil.disk_usage(board.bundle.folder).free
    used = sum(frame.stat().st_size for frame in board.store.all_frames())
    needed = board.settings.store.max_megabytes * 1e6 - used + _ROOM_FOR_STUDENTS
    if free < needed:
        raise ParkfedError(
            f"{free / 1e6:.0f} MB are free, and it will need {needed / 1e6:.0f}. "
            "Make room, or lower store.max_megabytes."
        )
    return f"{free / 1e9:.1f} GB are free."


def _server_info(board: Board) -> ServerInfo:
    return ServerClient(board.bundle).ask(SERVER_INFO_PATH, ServerInfo)


def _needing_the_server(board: Board, *own_faults: type[ParkfedError]) -> ServerInfo:
    try:
        return _server_info(board)
    except own_faults:
        raise
    except ParkfedError as error:
        raise ParkfedError("It cannot be checked until the server accepts this camera.") from error
