"""A board's camera, as the ClientApp sees it."""

import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from clients.board import syllabus
from clients.board.board import Board
from clients.lessons import Lessons, targets_from
from clients.workspace import Plan, Workspace
from parkfed.config import Recipe
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.messages import Prepared
from parkfed.tensor_files import read_tensors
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

    def lessons(self, recipe: Recipe) -> Lessons:
        """Those that have labels. The rest are asked for again in each round."""
        for earlier in set(self.run_folder.parent.glob("*")) - {self.run_folder}:
            shutil.rmtree(earlier)
        store = self.board.store
        if not syllabus.is_ready(store, recipe):
            raise ParkfedError(f"It has gathered only {store.count()} frames so far.")
        answers = self.board.ask_oracle(syllabus.choose_lessons(store, recipe), recipe)
        if not answers.labels:
            raise answers.fault or ParkfedError("None of its frames can be read.")
        report = Prepared(
            labelled_frames=len(answers.labels),
            oracle_calls=answers.calls,
            oracle_bytes=answers.bytes_sent,
            skipped_frames=answers.skipped,
        )
        return Lessons(targets_from(answers.labels, recipe), report, answers.unanswered)

    def personal_weights(self, plan: Plan) -> Weights:
        running = self.board.shelf.index().running
        if not running or running.base_digest != plan.base_digest:
            return {}
        return read_tensors(self.board.shelf.trained_file(running.version.number))[0]

    def adopt(self, plan: Plan, student: Weights) -> bool:
        from clients.board.promotion import consider  # a round need not wait for the exporters

        recipe, run = plan.recipe, self.run
        judged = [each for each in self.board.shelf.index().versions if each.run == run]
        if judged:  # the coordinator died before it heard, and an operator may have rolled back
            return judged[-1].promoted
        answers = self.board.ask_oracle(syllabus.choose_held_out(self.board.store), recipe)
        if answers.fault and not answers.labels:
            raise answers.fault
        exam = {f: boxes.above(recipe.labels.min_score) for f, boxes in answers.labels.items()}
        weights = Workspace(self.run_folder).starting_weights() | student
        return consider(self.board.shelf, plan, weights, exam, run).promoted
