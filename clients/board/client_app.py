"""The ClientApp of a real camera. It obeys only what the server signed, and signs its replies."""

import hashlib
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from flwr.app import Context, Message

from parkfed.clients.app import Next, build_client_app
from parkfed.clients.board import replay_selection
from parkfed.clients.board.board import BUNDLE_VARIABLE, Board
from parkfed.clients.labelling.training_set import TrainingSet
from parkfed.clients.training.finishing import Finished
from parkfed.clients.training.workspace import Plan, Workspace
from parkfed.clients.watching.alignment import ViewAlignment
from parkfed.config.recipe import Recipe
from parkfed.detections import Detections
from parkfed.errors import ParkfedError, first_line
from parkfed.protocol.keys import read_certificate
from parkfed.protocol.messages import Prepared
from parkfed.protocol.signed_messages import check_seal, seal
from parkfed.slots.outlines import Slots
from parkfed.slots.view_reference import ViewReference
from parkfed.storage.tensor_files import read_tensors
from parkfed.strategies.base import Strategy
from parkfed.strategies.registry import strategy_of
from parkfed.weights import Weights


@dataclass(frozen=True)
class BoardCamera:
    board: Board
    run: str
    human_labels: Mapping[Path, Detections] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.board.name

    @property
    def run_folder(self) -> Path:
        return self.board.bundle.state / "runs" / hashlib.sha256(self.run.encode()).hexdigest()[:16]

    @property
    def frames(self) -> Sequence[Path]:
        held_out = set(self.board.store.frames("held-out"))
        since = ViewAlignment.read(self.board.alignment_file).last_turned
        return [frame for frame in self.board.store.all_frames(since) if frame not in held_out]

    @property
    def slots(self) -> Slots | None:
        return self.board.present_slots()

    def training_set(self, recipe: Recipe) -> TrainingSet:
        """Those that have labels. The rest are asked for again in each round."""
        for earlier in set(self.run_folder.parent.glob("*")) - {self.run_folder}:
            shutil.rmtree(earlier)
        store = self.board.store
        if not replay_selection.is_ready(store, recipe):
            raise ParkfedError(f"It has gathered only {store.count()} frames so far.")
        answers = self.board.ask_oracle(
            replay_selection.choose_training_frames(store, recipe), recipe
        )
        if not answers.labels:
            raise answers.fault or ParkfedError("None of its frames can be read.")
        replay_selection.choose_held_out(store)  # now, or the student might label them for itself
        report = Prepared(
            labelled_frames=len(answers.labels),
            oracle_calls=answers.calls,
            oracle_bytes=answers.bytes_sent,
            skipped_frames=answers.skipped,
            view=answers.view,
        )
        return TrainingSet(answers.targets, report, answers.unanswered)

    def personal_weights(self, plan: Plan) -> Weights:
        running = self.board.students.index().running
        if not running or running.base_digest != plan.base_digest:
            return {}
        return read_tensors(self.board.students.trained_file(running.version.number))[0]

    def adopt(self, plan: Plan, finished: Finished) -> bool:
        # Here, so that a round need not wait for the exporters to load.
        from parkfed.clients.board.promotion import Candidate, consider

        recipe, run = plan.recipe, self.run
        judged = [each for each in self.board.students.index().versions if each.run == run]
        if judged:  # the coordinator died before it heard, and an operator may have rolled back
            return judged[-1].promoted
        held_out = replay_selection.choose_held_out(self.board.store)
        answers = self.board.ask_oracle(held_out, recipe, plan.view)
        if answers.fault and not answers.labels:
            raise answers.fault
        if finished.problem:
            self.board.faults.note(f"It has not learned. {finished.problem}")
        weights = Workspace(self.run_folder).starting_weights() | finished.student.trained_weights()
        reference = ViewReference.learn(self.frames)
        candidate = Candidate(plan, weights, finished, reference, self.board.drawn_slots())
        return consider(self.board.students, candidate, answers.targets, run).promoted


@cache
def _board() -> Board:
    return Board(Path(os.environ[BUNDLE_VARIABLE]))


class _BoardCameras:
    def camera(self, run: str, name: str) -> BoardCamera:
        return BoardCamera(_board(), run)

    def strategy(self, recipe: Recipe, camera: str) -> Strategy:
        return strategy_of(recipe)


def _signed(message: Message, context: Context, call_next: Next) -> Message:
    board = _board()
    try:
        check_seal(message, read_certificate(board.bundle.coordinator_file), board.name)
        reply = call_next(message, context)
    except Exception as error:
        board.faults.note(first_line(error))
        raise
    seal(reply, board.bundle.key(), board.name, request=message)
    return reply


client_app = build_client_app(_BoardCameras(), [_signed])
