"""Tells the server how the camera is, and hears the recipe from it."""

import time
from importlib.metadata import version

from clients.board import syllabus
from clients.board.board import Board
from clients.board.pace import CheckLog
from clients.board.post import Post
from clients.watching.annotation import annotate
from parkfed.fleet.protocol import RefusedError
from parkfed.fleet.reports import REPORT_PATH, Briefing, CameraReport
from parkfed.fleet.signed_requests import ServerLink
from parkfed.frames import encode_jpeg, fit_within, resize, size_wh_of

_SECONDS_BETWEEN_PICTURES = 60
_PICTURE_SIZE = 640


class Reporter:
    def __init__(self, board: Board, post: Post, checks: CheckLog) -> None:
        self._board = board
        self._post = post
        self._checks = checks
        self._link = ServerLink(board.bundle)
        self._release = version("parkfed")
        self._next_picture = 0.0
        self.briefing: Briefing | None = None
        """The latest, from when the server first accepts this camera until it refuses it."""

    def report(self) -> None:
        report = self._describe().model_dump_json().encode()
        try:
            self.briefing = self._link.ask(REPORT_PATH, Briefing, report)
        except RefusedError:
            self.briefing = None
            raise
        self._board.bundle.take_certificate(self.briefing.certificate)

    def _describe(self) -> CameraReport:
        board, checks, sighting = self._board, self._checks, self._post.sighting
        versions = board.shelf.index().versions
        wants_training = not versions or checks.calls_for_training(
            versions[-1].created.timestamp(), board.settings.checks
        )
        ready = bool(self.briefing and syllabus.is_ready(board.store, self.briefing.recipe))
        return CameraReport(
            release=self._release,
            picture_state=sighting.picture_state if sighting else "missing",
            count=sighting.count if sighting else None,
            slots=sighting.slots if sighting else {},
            stored_frames=board.store.count(),
            ready=ready,
            wants_training=ready and wants_training,
            agreement=checks.agreement(self._post.version),
            checks_today=len(checks.today(time.time())),
            running_version=self._post.version,
            students=versions,
            last_error=board.faults.last(),
            picture=self._picture() if board.settings.share_pictures else None,
        )

    def _picture(self) -> bytes | None:
        view = self._post.view
        if not view or time.monotonic() < self._next_picture:
            return None
        self._next_picture = time.monotonic() + _SECONDS_BETWEEN_PICTURES
        drawn = annotate(view.shot.pixels, view.sighting, view.slots)
        return encode_jpeg(resize(drawn, fit_within(size_wh_of(drawn), _PICTURE_SIZE)), 80)
