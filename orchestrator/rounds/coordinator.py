"""The coordinator: it prepares the cameras, runs the rounds and collects the students."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np
from flwr.app import RecordDict

from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.orchestrator.rounds.checkpoint import Checkpoint
from parkfed.orchestrator.rounds.fleet import Fleet, Replies, describe_failures
from parkfed.orchestrator.rounds.history import History, Preparation, RoundRecord
from parkfed.orchestrator.rounds.outliers import OutlierScreen, Verdict
from parkfed.orchestrator.rounds.screening import (
    Student,
    screen,
    screen_all,
    screen_preparation,
    screen_student,
)
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.protocol import wire
from parkfed.protocol.messages import EXTRAS, MODEL, Collect, Prepare, Request, Train
from parkfed.strategies.base import Round, Strategy, Update, shared_tensors
from parkfed.student.spec import StudentSpec
from parkfed.weights import Weights, select, shapes_of, weighted_mean

log = logging.getLogger(__name__)


class Coordinator:
    """Takes up the run where its checkpoint left it. Cameras may join before any round."""

    def __init__(
        self,
        fleet: Fleet,
        run: RunFolder,
        recipe: Recipe,
        strategy: Strategy,
        start: tuple[StudentSpec, Weights],
    ) -> None:
        self._run = fleet.run
        self._recipe = recipe
        self._step = recipe.federation.quantisation
        self._strategy = strategy
        self._fleet = fleet
        self._spec, self._start = start
        self._file = run.checkpoint_file
        if self._file.exists():
            self._checkpoint = Checkpoint.load(self._file)
            log.info("Resuming after round %d", len(self.history.rounds))
        else:
            self._checkpoint = Checkpoint(History(preparation=Preparation()), {}, {})

    @property
    def history(self) -> History:
        return self._checkpoint.history

    @property
    def cameras(self) -> list[str]:
        """Those that are prepared."""
        return sorted(self._checkpoint.held)

    def fleet_model(self) -> Weights:
        """The mean of the shared tensors that the strategy has for the cameras."""
        models = list(self._checkpoint.models.values())
        return weighted_mean(models, [1] * len(models))

    def rounds(self) -> Iterator[RoundRecord]:
        """Run the rounds that are left. Each is yielded just before it is checkpointed."""
        total = self._recipe.federation.rounds
        for number in range(len(self.history.rounds) + 1, total + 1):
            newcomers = sorted(self._fleet.nodes().keys() - self._checkpoint.held.keys())
            not_admitted = self._admit(newcomers) if newcomers else {}
            record = self._round(number, f"Round {number} of {total}", not_admitted)
            self.history.rounds.append(record)
            yield record
            self._checkpoint.save(self._file)
            log.info(
                "Round %d of %d: loss %.2f, %d cameras, %.1f s",
                *(number, total, fmean(record.losses.values()), len(record.losses), record.seconds),
            )

    def collect_students(
        self, cameras: Sequence[str] | None = None, *, is_final: bool = True
    ) -> dict[str, Student]:
        """By default of all. Unless it is final, the rounds go on as if this had not happened."""
        downloads = self._checkpoint.downloads(cameras or self.cameras, self._step)
        contents = {
            camera: Collect(
                run=self._run,
                camera=camera,
                last_round=self.history.last_round_of(camera),
                is_final=is_final,
            ).pack({MODEL: record})
            for camera, (record, _) in downloads.items()
        }
        replies = self._ask(Collect, contents, "Collecting the students")
        trained = select(self._start, self._spec.is_trained)
        students = screen_all(replies, lambda _, content: screen_student(content, trained))
        self._fleet.go_on_without(replies.failures, "hand over its student")
        return students

    def _ask(self, kind: type[Request], contents: Mapping[str, RecordDict], label: str) -> Replies:
        replies = self._fleet.ask(kind, contents, label)
        for camera in replies.unprepared:
            del self._checkpoint.held[camera]
            self._checkpoint.save(self._file)
        return replies

    def _admit(self, cameras: Sequence[str]) -> dict[str, str]:
        """Each gets the starting student, and its first round brings it up to the fleet's.

        Returns why some could not be admitted.
        """
        began = time.perf_counter()
        student = wire.encode(self._start)
        contents = {
            camera: Prepare(
                run=self._run, camera=camera, recipe=self._recipe, spec=self._spec
            ).pack({MODEL: student})
            for camera in cameras
        }
        replies = self._fleet.ask(Prepare, contents, "Labelling")
        reports = screen_all(replies, lambda _, content: screen_preparation(content))
        self._fleet.go_on_without(replies.failures, "get labels")
        if not reports:
            return replies.failures
        total = self.history.preparation
        total.add(reports, time.perf_counter() - began, replies.bytes_down)
        for reason in (why for report in reports.values() for why in report.skipped_frames):
            log.warning("Skipped a frame. %s", reason)
        log.info(
            "Labels for %d frames, from %d calls to the oracle, in %.1f s",
            *(sum(total.labelled_frames.values()), total.oracle_calls, total.seconds),
        )
        saved, held = self._checkpoint, shared_tensors(self._strategy, self._spec, self._start)
        first_model = self.fleet_model() if saved.models else held
        if saved.distrusted == saved.models.keys() and reports.keys() - saved.models.keys():
            saved.distrusted.clear()  # or the newcomer would be the only one left in
        saved.models |= {name: first_model for name in reports if name not in saved.models}
        saved.held |= dict.fromkeys(reports, held)
        self.history.joined_after |= dict.fromkeys(reports, len(self.history.rounds))
        saved.save(self._file)
        return replies.failures

    def _round(self, number: int, label: str, not_admitted: dict[str, str]) -> RoundRecord:
        began = time.perf_counter()
        downloads = self._checkpoint.downloads(self._draw_cameras(number), self._step)
        extras = wire.encode(self._checkpoint.extras)
        contents = {
            camera: Train(
                run=self._run,
                camera=camera,
                round=number,
                last_round=self.history.last_round_of(camera),
            ).pack({MODEL: record, EXTRAS: extras})
            for camera, (record, _) in downloads.items()
        }
        replies = self._ask(Train, contents, label)
        passed = screen_all(replies, lambda name, reply: screen(name, reply, downloads[name][1]))
        verdict = self._judge(number, [update for update, _ in passed.values()])
        updates, reports = verdict.updates, [report for _, report in passed.values()]
        left_out = not_admitted | replies.failures | verdict.left_out
        self._require_quorum(number, len(updates), left_out)
        self._checkpoint.distrusted = verdict.distrusted
        self._aggregate(number, updates)
        return RoundRecord(
            number=number,
            seconds=time.perf_counter() - began,
            training_seconds=max(report.seconds for report in reports),
            steps=sum(report.steps for report in reports),
            losses={update.camera: update.loss for update in updates},
            left_out=left_out,
            bytes_down=replies.bytes_down,
            bytes_up=replies.bytes_up,
        )

    def _judge(self, number: int, updates: list[Update]) -> Verdict:
        saved = self._checkpoint
        # Privacy's guarantee needs each camera's share of the sum to be independent of the others'
        # data. Its own clipping bounds what a hostile camera can do.
        if self._recipe.federation.privacy or len(saved.models) == 1:
            return Verdict(updates)
        latecomers = [camera for camera, rounds in self.history.joined_after.items() if rounds]
        outliers = OutlierScreen(
            self._recipe, self._spec.part_of, self._start, saved.models.keys(), latecomers
        )
        return outliers.judge(number, updates, saved.distrusted)

    def _require_quorum(self, number: int, updates: int, left_out: Mapping[str, str]) -> None:
        if updates < self._share_of(self._fleet.quorum):
            few = f"only {updates} cameras are there, and the quorum is {self._fleet.quorum}."
            cause = describe_failures(left_out, "train") if left_out else few
            raise ParkfedError(
                f"Round {number} failed, as {cause}\n"
                f"The {number - 1} finished rounds are kept: {self._fleet.how_to_resume}."
            )
        for camera, reason in left_out.items():
            log.warning("Round %d leaves out %s. %s", number, camera, reason)

    def _draw_cameras(self, number: int) -> list[str]:
        cameras = self.cameras
        order = np.random.default_rng([self._recipe.seed, number]).permutation(len(cameras))
        present, distrusted = self._fleet.nodes(), self._checkpoint.distrusted
        drawn = [cameras[index] for index in order]
        drawn.sort(key=lambda name: (name not in present, name in distrusted))
        return sorted(drawn[: self._share_of(len(cameras))])

    def _share_of(self, cameras: int) -> int:
        return max(1, round(self._recipe.federation.participation * cameras))

    def _aggregate(self, number: int, updates: Sequence[Update]) -> None:
        saved = self._checkpoint
        saved.held |= {update.camera: update.sent for update in updates}
        round = Round(number, dict(saved.models), updates, saved.state, saved.extras)
        if not round.common_model:
            return
        if saved.distrusted == saved.models.keys():
            log.warning("%s oppose each other, so each trains alone.", " and ".join(saved.models))
            saved.models |= {update.camera: update.weights for update in updates}
            return
        for camera, model in self._strategy.aggregate(round).items():
            if camera not in saved.models or shapes_of(model) != shapes_of(saved.models[camera]):
                raise ParkfedError(
                    f"The strategy's model for {camera} does not have the tensors of its updates."
                )
            saved.models[camera] = model
