"""Tells the server how the camera is, and hears the recipe from it."""

import time
from importlib.metadata import version

from parkfed.clients.board import replay_selection
from parkfed.clients.board.board import Board
from parkfed.clients.board.spot_checks import CheckLog
from parkfed.clients.board.watch_loop import WatchLoop
from parkfed.clients.watching.annotation import annotate
from parkfed.media.frames import encode_jpeg, fit_within, resize, size_wh_of
from parkfed.passwords import redact
from parkfed.protocol.reports import MAX_TEXT, REPORT_PATH, CameraReport, ServerInfo
from parkfed.protocol.signed_requests import ServerClient
from parkfed.protocol.version import RefusedError

_SECONDS_BETWEEN_PICTURES = 60
_PICTURE_SIZE = 640


class Reporter:
    def __init__(self, board: Board, watch_loop: WatchLoop, checks: CheckLog) -> None:
        self._board = board
        self._watch_loop = watch_loop
        self._checks = checks
        self._server = ServerClient(board.bundle)
        self._release = version("parkfed")
        self._next_picture = 0.0
        self.server_info: ServerInfo | None = None
        """The latest, from when the server first accepts this camera until it refuses it."""

    def report(self) -> None:
        report = self._describe().model_dump_json().encode()
        try:
            self.server_info = self._server.ask(REPORT_PATH, ServerInfo, report)
        except RefusedError:
            self.server_info = None
            raise
        self._board.bundle.take_certificate(self.server_info.certificate)

    def _describe(self) -> CameraReport:
        board, checks, observation = self._board, self._checks, self._watch_loop.observation
        index = board.students.index()
        versions = index.versions
        wants_training = not versions or checks.calls_for_training(
            versions[-1].number, board.settings.checks
        )
        ready = bool(
            self.server_info and replay_selection.is_ready(board.store, self.server_info.recipe)
        )
        fault = observation.fault if observation else None
        if versions and not index.running:
            fault = fault or f"It has not learned. {versions[-1].verdict}"
        return CameraReport(
            release=self._release,
            picture_state=observation.picture_state if observation else "missing",
            count=observation.count if observation else None,
            slots=observation.slots if observation else {},
            fault=redact(fault)[:MAX_TEXT] if fault else None,
            masks=board.settings.masks,
            stored_frames=board.store.count(),
            ready=ready,
            wants_training=ready and wants_training and not index.held,
            agreement=checks.agreement(self._watch_loop.version),
            checks_today=len(checks.today(board.store.clock.now())),
            running_version=self._watch_loop.version,
            held=index.held,
            students=versions,
            last_error=board.faults.last(),
            picture=self._picture() if board.settings.share_pictures else None,
        )

    def _picture(self) -> bytes | None:
        view = self._watch_loop.view
        if not view or time.monotonic() < self._next_picture:
            return None
        self._next_picture = time.monotonic() + _SECONDS_BETWEEN_PICTURES
        drawn = annotate(view.frame.pixels, view.observation, view.slots)
        return encode_jpeg(resize(drawn, fit_within(size_wh_of(drawn), _PICTURE_SIZE)), 80)
