"""Compares the student with the oracle now and then, and asks for training if they disagree.

Each checked frame is kept, for training or as a held-out frame.
"""

import time
from contextlib import suppress
from itertools import takewhile
from statistics import fmean

from pydantic import BaseModel

from parkfed.clients.board.board import Board
from parkfed.clients.board.frame_store import Subset
from parkfed.clients.board.watch_loop import WatchLoop
from parkfed.config.deployment import CheckSettings
from parkfed.config.recipe import Recipe
from parkfed.detections import Detections
from parkfed.metrics import Case, agreement
from parkfed.protocol.oracle.client import connect
from parkfed.storage.files import write_atomically

_DAY = 86400
_JUDGED_BY = 3  # checks
_CHECKS_BEFORE_TRAINING = 6  # since the last, so that there is something new to learn from
_KEPT_CHECKS = 32
_HELD_OUT_EVERY = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 5, 600  # seconds, while the oracle is away


class Check(BaseModel):
    time: float
    agreement: float
    version: int | None
    """Of the student. With none, the camera counts as finding nothing."""
    newest_version: int | None = None
    """Promoted or not. It says which run the check came after, whatever the clock did."""


class CheckLog(BaseModel):
    made: int = 0
    sent: list[float] = []
    """When the last day's frames left the camera, whether they were answered or not."""
    checks: list[Check] = []
    """The latest that were."""

    def spend(self, now: float) -> None:
        self.made += 1
        self.sent = [*self.today(now), now]

    def add(self, check: Check) -> None:
        self.checks = [*self.checks, check][-_KEPT_CHECKS:]

    def today(self, now: float) -> list[float]:
        return [moment for moment in self.sent if abs(now - moment) < _DAY]

    def is_due(self, now: float, settings: CheckSettings) -> bool:
        spent = len(self.today(now))
        if spent >= settings.daily_budget:
            return False
        agreeing = takewhile(lambda c: c.agreement >= settings.min_agreement, self.checks[::-1])
        gap = min(settings.min_gap * 2 ** len(list(agreeing)), settings.max_gap)
        if spent >= settings.daily_budget / 2:  # a bad hour must not use up the whole day's
            gap = max(gap, 2 * _DAY / settings.daily_budget)
        return not self.sent or abs(now - self.sent[-1]) >= gap

    def agreement(self, version: int | None) -> float | None:
        recent = [c.agreement for c in self.checks[-_JUDGED_BY:] if c.version == version]
        return fmean(recent) if recent else None

    def calls_for_training(self, newest_version: int, settings: CheckSettings) -> bool:
        since = [c.agreement for c in self.checks if c.newest_version == newest_version]
        is_enough = len(since) >= _CHECKS_BEFORE_TRAINING
        return is_enough and fmean(since[-_JUDGED_BY:]) < settings.min_agreement


class SpotChecks:
    def __init__(self, board: Board, watch_loop: WatchLoop) -> None:
        self._board = board
        self._watch_loop = watch_loop
        self._file = board.bundle.state / "checks.json"
        self._pause = self._not_before = 0.0
        self._last_frame_time: float | None = None
        self.log = CheckLog()
        with suppress(FileNotFoundError):
            self.log = CheckLog.model_validate_json(self._file.read_bytes())

    def check_if_due(self, recipe: Recipe) -> None:
        """They begin after the first run, which has then chosen its own frames."""
        board, view = self._board, self._watch_loop.view
        if (
            not view
            or view.frame.time == self._last_frame_time
            or time.monotonic() < self._not_before
        ):
            return
        now = board.store.clock.now()
        if not self.log.is_due(now, board.settings.checks):
            return
        if not (versions := board.students.index().versions):
            return
        self._pause = min(max(_FIRST_PAUSE, 2 * self._pause), _LONGEST_PAUSE)
        self._not_before = time.monotonic() + self._pause
        with connect(recipe, board.bundle):  # no frame is set aside for an oracle that is away
            subset: Subset = "held-out" if self.log.made % _HELD_OUT_EVERY == 1 else "lessons"
            frame = board.store.add(view.frame, subset)
        self.log.spend(now)
        write_atomically(self._file, self.log.model_dump_json())
        answers = board.ask_oracle([frame], recipe)
        if answers.fault or (labels := answers.targets.boxes.get(frame)) is None:
            return
        self._pause = self._not_before = 0
        self._last_frame_time = view.frame.time
        found = view.observation.result.boxes if view.observation.result else Detections.of()
        if (score := agreement([Case(labels, found)])) is None:
            return  # an empty car park shows nothing about the student
        self.log.add(
            Check(
                time=now, agreement=score, version=view.version, newest_version=versions[-1].number
            )
        )
        write_atomically(self._file, self.log.model_dump_json())
