"""The coordinator: it prepares the cameras, runs the rounds and collects the students."""

import logging
import time
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
from flwr.app import ArrayRecord

from orchestrator.checkpoint import Checkpoint, History, Preparation, RoundRecord
from orchestrator.fleet import Fleet, describe_failures
from orchestrator.run_folder import RunFolder
from orchestrator.screening import RefusedUpdateError, screen
from parkfed import wire
from parkfed.config import Recipe
from parkfed.errors import ParkfedError
from parkfed.messages import EXTRAS, MODEL, Collect, Prepare, Prepared, Train
from parkfed.student.blueprint import Blueprint
from parkfed.weights import Weights, shapes_of
from strategies.base import Round, Strategy, Update, shared_tensors

log = logging.getLogger(__name__)


class Coordinator:
    """Creating one prepares the cameras, or takes up the run where its checkpoint left it."""

    def __init__(
        self,
        fleet: Fleet,
        run: RunFolder,
        recipe: Recipe,
        strategy: Strategy,
        start: tuple[Blueprint, Weights],
    ) -> None:
        self._run = str(run.path)
        self._recipe = recipe
        self._strategy = strategy
        self._fleet = fleet
        self._file = run.checkpoint_file
        if self._file.exists():
            self._checkpoint = Checkpoint.load(self._file)
            if sorted(self._checkpoint.models) != self._fleet.cameras:
                raise ParkfedError(f"{run.path} was started with other cameras. Start a new run.")
            log.info("Resuming after round %d", len(self.history.rounds))
        else:
            self._checkpoint = self._prepare(*start)
            self._checkpoint.save(self._file)

    @property
    def history(self) -> History:
        return self._checkpoint.history

    def rounds(self) -> Iterator[RoundRecord]:
        """Run the rounds that are left. Each is yielded just before it is checkpointed."""
        total = self._recipe.federation.rounds
        for number in range(len(self.history.rounds) + 1, total + 1):
            record = self._round(number, f"Round {number} of {total}")
            self.history.rounds.append(record)
            yield record
            self._checkpoint.save(self._file)
            log.info(
                "Round %d of %d: loss %.2f, %d cameras, %.1f s",
                *(number, total, fmean(record.losses.values()), len(record.losses), record.seconds),
            )

    def collect_students(self) -> dict[str, Weights]:
        """Every tensor that is not frozen, by camera. This changes nothing in the run."""
        contents = {
            camera: Collect(
                run=self._run, camera=camera, last_round=self.history.last_round_of(camera)
            ).pack({MODEL: record})
            for camera, (record, _) in self._downloads(self._fleet.cameras).items()
        }
        replies = self._fleet.ask(Collect, contents, "Collecting the students")
        answers = replies.require_all("hand over its student")
        return {camera: wire.decode(a.array_records[MODEL]) for camera, a in answers.items()}

    def _prepare(self, blueprint: Blueprint, weights: Weights) -> Checkpoint:
        began = time.perf_counter()
        student = wire.encode(weights)
        contents = {
            camera: Prepare(
                run=self._run, camera=camera, recipe=self._recipe, blueprint=blueprint
            ).pack({MODEL: student})
            for camera in self._fleet.cameras
        }
        replies = self._fleet.ask(Prepare, contents, "Labelling")
        reports = {c: Prepared.unpack(a) for c, a in replies.require_all("get labels").items()}
        preparation = Preparation(
            seconds=time.perf_counter() - began,
            labelled_frames={camera: report.labelled_frames for camera, report in reports.items()},
            oracle_calls=sum(report.oracle_calls for report in reports.values()),
            oracle_bytes=sum(report.oracle_bytes for report in reports.values()),
            bytes_down=replies.bytes_down,
            skipped_frames=[why for report in reports.values() for why in report.skipped_frames],
        )
        for reason in preparation.skipped_frames:
            log.warning("Skipped a frame. %s", reason)
        log.info(
            "Labels for %d frames, %d of them new, in %.1f s",
            *(sum(preparation.labelled_frames.values()), preparation.oracle_calls),
            preparation.seconds,
        )
        models = dict.fromkeys(reports, shared_tensors(self._strategy, blueprint, weights))
        return Checkpoint(History(preparation=preparation), models, dict(models))

    def _round(self, number: int, label: str) -> RoundRecord:
        began = time.perf_counter()
        downloads = self._downloads(self._draw_cameras(number))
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
        replies = self._fleet.ask(Train, contents, label)
        updates, steps, left_out = [], 0, replies.failures
        for camera, content in replies.answers.items():
            try:
                update, report = screen(camera, content, sent=downloads[camera][1])
            except RefusedUpdateError as error:
                left_out[camera] = str(error)
            else:
                updates.append(update)
                steps += report.steps
        if not updates:
            raise ParkfedError(
                f"Round {number} failed, as {describe_failures(left_out, 'train')}\n"
                f"The {number - 1} finished rounds are kept: --resume continues from there."
            )
        for camera, reason in left_out.items():
            log.warning("Round %d leaves out %s. %s", number, camera, reason)
        self._aggregate(number, updates)
        return RoundRecord(
            number=number,
            seconds=time.perf_counter() - began,
            steps=steps,
            losses={update.camera: update.loss for update in updates},
            left_out=left_out,
            bytes_down=replies.bytes_down,
            bytes_up=replies.bytes_up,
        )

    def _draw_cameras(self, number: int) -> list[str]:
        cameras = self._fleet.cameras
        count = max(1, round(self._recipe.federation.participation * len(cameras)))
        order = np.random.default_rng([self._recipe.seed, number]).permutation(len(cameras))
        return [cameras[index] for index in sorted(order[:count])]

    def _downloads(self, cameras: Sequence[str]) -> dict[str, tuple[ArrayRecord, Weights]]:
        """Each camera's model as a change to what it holds, and what it will then hold.

        Whatever the rounding loses is still missing next time, and is sent then.
        """
        downloads, encoded = {}, {}
        for camera in cameras:
            model, held = self._checkpoint.models[camera], self._checkpoint.held[camera]
            if (pair := (id(model), id(held))) not in encoded:
                record = wire.encode(model, held, self._recipe.federation.quantisation)
                encoded[pair] = record, wire.decode(record, held)
            downloads[camera] = encoded[pair]
        return downloads

    def _aggregate(self, number: int, updates: Sequence[Update]) -> None:
        saved = self._checkpoint
        saved.held |= {update.camera: update.sent for update in updates}
        round = Round(number, dict(saved.models), updates, saved.state, saved.extras)
        if not round.common_model:
            return
        for camera, model in self._strategy.aggregate(round).items():
            if camera not in saved.models or shapes_of(model) != shapes_of(saved.models[camera]):
                raise ParkfedError(
                    f"The strategy's model for {camera} does not have the tensors of its updates."
                )
            saved.models[camera] = model
