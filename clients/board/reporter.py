"""Tells the server how the camera is, and hears the recipe from it."""

import time
from importlib.metadata import version

from parkfed.clients.board import replay_selection
from parkfed.clients.board.board import Board
from parkfed.clients.board.spot_checks import CheckLog
from parkfed.clients.board.watch_loop import WatchLoop
from parkfed.clients.watching.annotation import annotate
from parkfed.media.frames import encode_jpeg, fit_within, resize, size_wh_of
from parkfed.protocol.reports import REPORT_PATH, CameraReport, ServerInfo
from parkfed.protocol.signed_requests import ServerClient
from parkfed.protocol.version import RefusedError

_SECONDS_BETWEEN_PICTURES = 60
_PICTURE_SIZE = 640


class Reporter:
    def __init__(self, board: Board, post: WatchLoop, checks: CheckLog) -> None:
        self._board = board
        self._post = post
        self._checks = checks
        self._link = ServerClient(board.bundle)
        self._release = version("parkfed")
        self._next_picture = 0.0
        self.server_info: ServerInfo | None = None
        """The latest, from when the server first accepts this camera until it refuses it."""

    def report(self) -> None:
        report = self._describe().model_dump_json().encode()
        try:
            self.server_info = self._link.ask(REPORT_PATH, ServerInfo, report)
        except RefusedError:
            self.server_info = None
            raise
        self._board.bundle.take_certificate(self.server_info.certificate)

    def _describe(self) -> CameraReport:
        board, checks, observation = self._board, self._checks, self._post.observation
        versions = board.students.index().versions
        wants_training = not versions or checks.calls_for_training(
            versions[-1].created.timestamp(), board.settings.checks
        )
        ready = bool(
            self.server_info and replay_selection.is_ready(board.store, self.server_info.recipe)
        )
        return CameraReport(
            release=self._release,
            picture_state=observation.picture_state if observation else "missing",
            count=observation.count if observation else None,
            slots=observation.slots if observation else {},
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
        drawn = annotate(view.shot.pixels, view.observation, view.slots)
        return encode_jpeg(resize(drawn, fit_within(size_wh_of(drawn), _PICTURE_SIZE)), 80)
