"""A camera's side of a run: it gets its labels, trains each round, and hands over its student."""

import threading
import time
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
from flwr.app import RecordDict

from parkfed.clients.camera import Camera
from parkfed.clients.labelling.label_store import StoredLabels
from parkfed.clients.labelling.targets import Targets
from parkfed.clients.labelling.training_set import TrainingSet
from parkfed.clients.labelling.view_fitting import with_given_settings
from parkfed.clients.training.crops import box_loss
from parkfed.clients.training.distillation import Optimiser, Term, distil, learning_rates
from parkfed.clients.training.finishing import finish
from parkfed.clients.training.slot_crops import slot_loss
from parkfed.clients.training.workspace import Plan, RoundState, Workspace, digest_of
from parkfed.errors import ParkfedError
from parkfed.hardware import choose_device
from parkfed.protocol import wire
from parkfed.protocol.messages import (
    EXTRAS,
    MODEL,
    Collect,
    Collected,
    Prepare,
    Prepared,
    Train,
    Trained,
)
from parkfed.strategies.base import CameraRound, Penalty, Strategy, shared_tensors
from parkfed.student.split import SplitStudent
from parkfed.view import UNFITTED
from parkfed.weights import Weights, prefixed, select, under

_SLOTS_A_STEP = 32


def prepare(camera: Camera, strategy: Strategy, content: RecordDict) -> RecordDict:
    request = Prepare.unpack(content)
    recipe, spec = request.recipe, request.spec
    alpha = recipe.training.alpha
    if alpha > 0 and not camera.human_labels:
        raise ParkfedError("No training frame has human labels. Set training.alpha=0, or add some.")
    without_oracle = TrainingSet(
        Targets({}, {}), Prepared(view=with_given_settings(UNFITTED, recipe))
    )
    training_set = camera.training_set(recipe) if alpha < 1 else without_oracle

    start = wire.decode(content.array_records[MODEL])
    plan = Plan(
        recipe=recipe,
        spec=spec,
        base_digest=digest_of(spec, select(start, lambda n: not spec.is_trained(n))),
        **_plan_for(training_set),
    )
    shared = shared_tensors(strategy, spec, start)
    personal = select(camera.personal_weights(plan), start.__contains__)
    own = select(start, spec.is_trained) | personal | shared
    Workspace(camera.run_folder).begin(plan, start, RoundState(own, shared))
    return training_set.report.pack()


def catch_up(camera: Camera, plan: Plan) -> Plan:
    """Ask again for the labels that the oracle was away for, and replace deleted frames."""
    if not plan.unlabelled and all(frame.exists() for frame in plan.oracle_labels):
        return plan
    plan = plan.model_copy(update=_plan_for(camera.training_set(plan.recipe)))
    Workspace(camera.run_folder).revise(plan)
    return plan


def _plan_for(training_set: TrainingSet) -> dict[str, Any]:
    targets = training_set.targets
    return {
        "oracle_labels": {frame: StoredLabels.of(boxes) for frame, boxes in targets.boxes.items()},
        "slot_labels": targets.slots,
        "unlabelled": training_set.unlabelled,
        "view": training_set.report.view,
        "frame_views": training_set.frame_views,
    }


def train(camera: Camera, plan: Plan, strategy: Strategy, content: RecordDict) -> RecordDict:
    request = Train.unpack(content)
    trainer = _Trainer(camera, catch_up(camera, plan), request.last_round, request.round)
    began = time.perf_counter()
    round = replace(trainer.open_round(content), extras=wire.decode(content.array_records[EXTRAS]))
    own = round.own | strategy.fit(round)
    state = RoundState(own, round.received, round.state, trainer.moments)
    Workspace(camera.run_folder).remember(request.round, state, request.last_round)

    step = plan.recipe.federation.quantisation
    update = wire.encode({name: own[name] for name in round.received}, round.received, step)
    loss = trainer.losses[0] if trainer.losses else 0
    seconds = time.perf_counter() - began
    report = Trained(examples=trainer.examples, steps=trainer.steps, loss=loss, seconds=seconds)
    return report.pack({MODEL: update, EXTRAS: wire.encode(round.reply_extras)})


def hand_over_student(
    camera: Camera, plan: Plan, strategy: Strategy, content: RecordDict
) -> RecordDict:
    request = Collect.unpack(content)
    plan = catch_up(camera, plan) if request.is_final else plan
    trainer = _Trainer(camera, plan, request.last_round, request.last_round)
    round = trainer.open_round(content)
    student = round.own | strategy.student(round)
    if not request.is_final:
        return Collected().pack({MODEL: wire.encode(student)})

    labels = {frame: boxes for _, source in trainer.sources for frame, boxes in source.items()}
    finished = finish(
        trainer.student(student), plan, labels, camera.slots, camera.frames, trainer.rng
    )
    cars = finished.slots.cars if finished.slots else {}
    report = Collected(
        adopted=camera.adopt(plan, finished),
        has_classifier=bool(finished.classifier),
        cars={name: box.tolist() for name, box in cars.items()},
        problem=finished.problem,
    )
    return report.pack({MODEL: wire.encode(finished.student.trained_weights())})


class _Trainer:
    """The `train` that a strategy is given. Each call in a round has moments of its own."""

    def __init__(self, camera: Camera, plan: Plan, last_round: int, round: int) -> None:
        self._workspace = Workspace(camera.run_folder)
        self._state = self._workspace.recall(last_round)
        self._round = round
        self.plan = plan
        recipe = self.plan.recipe
        oracle_labels = {
            frame: kept.detections() for frame, kept in self.plan.oracle_labels.items()
        }
        alpha = recipe.training.alpha
        sources = [(alpha, camera.human_labels), (1 - alpha, oracle_labels)]
        self.sources = [(weight, examples) for weight, examples in sources if weight]
        # Seeded by name and round, so that no camera's result depends on the others or on a resume.
        self.rng = np.random.default_rng([recipe.seed, zlib.crc32(camera.name.encode()), round])
        self.examples = len({frame for _, examples in self.sources for frame in examples})
        self.moments = dict(self._state.moments)
        self.losses: list[float] = []
        self.steps = 0

    def open_round(self, content: RecordDict) -> CameraRound:
        return CameraRound(
            number=self._round,
            rounds=self.plan.recipe.federation.rounds,
            own=self._state.own,
            received=wire.decode(content.array_records[MODEL], self._state.received),
            train=self,
            state=self._state.strategy,
        )

    def student(self, weights: Weights) -> SplitStudent:
        return _starting_student(self.plan, self._workspace).with_weights(self._state.own | weights)

    def __call__(self, start: Weights, penalty: Penalty | None = None) -> Weights:
        config, call = self.plan.recipe.training, str(len(self.losses))
        student, view_of = self.student(start), self.plan.view_of
        # With no box at all, it would only teach the fleet that cars are not there.
        if not any(len(boxes) for _, source in self.sources for boxes in source.values()):
            return student.trained_weights()
        terms = [
            Term(weight, box_loss(student, examples, config, self.rng, view_of))
            for weight, examples in self.sources
        ]
        if of_slots := slot_loss(student, self.plan.slot_labels, view_of, self.rng, _SLOTS_A_STEP):
            terms.append(Term(1, of_slots))
        rates = learning_rates(
            config, self.examples, self._round, self.plan.recipe.federation.rounds
        )
        optimiser = Optimiser(student.parameters(), config.weight_decay, under(call, self.moments))
        self.losses.append(distil(student, terms, rates, optimiser, config, penalty))
        self.moments |= prefixed(call, optimiser.moments())
        self.steps += len(rates)
        return student.trained_weights()


_latest_student: dict[tuple[str, bool, str], SplitStudent] = {}
_latest_student_lock = threading.Lock()


def _starting_student(plan: Plan, workspace: Workspace) -> SplitStudent:
    """Building one takes as long as several steps, so a process that lives on keeps the last."""
    key = plan.base_digest, plan.recipe.student.slot_classifier, plan.recipe.training.device
    with _latest_student_lock:
        if key not in _latest_student:
            _latest_student.clear()
            device = choose_device(plan.recipe.training.device)
            _latest_student[key] = SplitStudent(plan.spec, workspace.starting_weights(), device)
        return _latest_student[key]
