"""Shows the oracle a frame now and then. The frame becomes a lesson, or is held out."""

import time
from contextlib import suppress

from clients.board.agreement import agreement
from clients.board.board import Board
from clients.board.frame_store import Pile
from clients.board.pace import Check, CheckLog
from clients.board.post import Post
from parkfed.config import Recipe
from parkfed.detections import Detections
from parkfed.files import write_atomically
from parkfed.metrics import Case
from parkfed.oracle.client import connect

_HELD_OUT_EVERY = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 5, 600  # seconds, while the oracle is away


class SpotChecks:
    def __init__(self, board: Board, post: Post) -> None:
        self._board = board
        self._post = post
        self._file = board.bundle.state / "checks.json"
        self._pause = self._not_before = 0.0
        self._last_shot_time: float | None = None
        self.log = CheckLog()
        with suppress(FileNotFoundError):
            self.log = CheckLog.model_validate_json(self._file.read_bytes())

    def check_if_due(self, recipe: Recipe) -> None:
        """They begin after the first run, which has then chosen its own frames."""
        board, view = self._board, self._post.view
        if (
            not view
            or view.shot.time == self._last_shot_time
            or time.monotonic() < self._not_before
        ):
            return
        if not (
            self.log.is_due(time.time(), board.settings.checks) and board.shelf.index().versions
        ):
            return
        self._pause = min(max(_FIRST_PAUSE, 2 * self._pause), _LONGEST_PAUSE)
        self._not_before = time.monotonic() + self._pause
        with connect(recipe, board.bundle):  # no frame is set aside for an oracle that is away
            pile: Pile = "held-out" if self.log.made % _HELD_OUT_EVERY == 1 else "lessons"
            frame = board.store.add(view.shot, pile)
        self.log.spend(time.time())
        write_atomically(self._file, self.log.model_dump_json())
        if (labels := board.ask_oracle([frame], recipe).labels.get(frame)) is None:
            return
        self._pause = self._not_before = 0
        self._last_shot_time = view.shot.time
        found = view.sighting.result.boxes if view.sighting.result else Detections.of()
        score = agreement([Case(labels.above(recipe.labels.min_score), found)])
        self.log.add(Check(time=time.time(), agreement=score, version=view.version))
        write_atomically(self._file, self.log.model_dump_json())
