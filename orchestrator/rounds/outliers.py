"""Keeps one hostile or broken camera from spoiling the others' students, whatever the strategy.

Adam gives all cameras steps of about one size, however unlike they are, so size is judged in every
round. Direction is judged only in an untrained student's first rounds, when all have the same to
learn. Later on, an honest camera in an unusual place opposes the others as a hostile one would.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parkfed.config.recipe import Recipe
from parkfed.strategies.base import Update
from parkfed.weights import Weights, flatten, is_statistic

log = logging.getLogger(__name__)

Doubles = NDArray[np.float64]  # float32 overflows on what a broken camera can send

# A change's size is a pair: its RMS, and its largest value.
_SHRUNK_FROM, _LEFT_OUT_FROM = 2, 6  # times the usual size
_MIN_USUAL_STEP = np.array([0.15, 0.4])  # in shares of the round's summed learning rates
_MIN_USUAL_DRIFT = np.array([0.3, 1.5])  # of statistics: in deviations, and logs of variance
# Cosines between updates. Noise has 0, and honest first updates have about 0.1 to 0.3.
_OPPOSED, _UNRELATED, _RELATED, _MAX_SHORTFALL = -0.08, 0.01, 0.03, 0.06
_EARLY_STEPS = 100  # of a run; honest cameras have not yet begun to oppose each other
_BATCH_NORM_EPSILON = 1e-3
# The slot classifier has a learning rate of its own, and full and empty car parks pull it apart.
_SLOTS = "slots"


class _Group(NamedTuple):
    """Tensors that are judged together."""

    part: str
    is_statistics: bool

    def __str__(self) -> str:
        return f"{'BatchNorm statistics' if self.is_statistics else 'weights'} ({self.part})"


@dataclass
class Verdict:
    updates: list[Update]
    """Those to use. Some may have been shrunk."""
    left_out: dict[str, str] = field(default_factory=dict)
    """By camera, the reason."""
    distrusted: set[str] = field(default_factory=set)
    """Those whose early update went its own way, and that have not agreed with the others since."""


@dataclass(frozen=True)
class OutlierScreen:
    recipe: Recipe
    part_of: Callable[[str], str]
    start: Weights
    """The student with which the run began."""
    cameras: Collection[str]
    latecomers: Collection[str] = ()
    """Those that joined during the run. They may have far to go, so they are only ever shrunk."""

    def judge(
        self, round: int, updates: Sequence[Update], distrusted: Collection[str] = ()
    ) -> Verdict:
        updates = [self._with_credible_examples(update) for update in updates]
        sizes = {update.camera: self._sizes_per_step(update) for update in updates}
        verdict = Verdict([], distrusted=set(distrusted))
        for update in updates:
            excess = self._excess(round, update.camera, sizes)
            worst = max(excess, key=excess.__getitem__, default=None)
            may_leave_out = len(updates) > 1 and update.camera not in self.latecomers
            if worst and excess[worst] > _LEFT_OUT_FROM and may_leave_out:
                verdict.left_out[update.camera] = (
                    f"Its change to the {worst} is {excess[worst]:.3g} times the usual size."
                )
            else:
                verdict.updates.append(self._shrunk(update, excess))
        if verdict.updates:
            self._judge_directions(verdict, self._min_agreement(round, verdict.updates))
        return verdict

    def _with_credible_examples(self, update: Update) -> Update:
        frames = self.recipe.labels.frames
        if frames == "all" or self.recipe.training.alpha > 0:  # only in a simulation
            return update
        return replace(update, examples=min(update.examples, frames))

    def _group_of(self, tensor: str) -> _Group:
        return _Group(self.part_of(tensor), is_statistic(tensor))

    def _steps(self, update: Update) -> int:
        training = self.recipe.training
        if training.epochs:
            return math.ceil(training.epochs * update.examples / training.batch_size)
        return training.steps

    def _sizes_per_step(self, update: Update) -> dict[_Group, Doubles]:
        """A part that the camera had nothing to train on is unchanged, and has no size."""
        changes, sizes = defaultdict(list), {}
        for name in update.weights:
            changes[self._group_of(name)].append(_change(update, name).ravel())
        for group, tensors in changes.items():
            if (change := np.abs(np.concatenate(tensors))).any():
                size = np.array([np.sqrt(np.mean(np.square(change))), change.max()])
                sizes[group] = size if group.is_statistics else size / self._steps(update)
        return sizes

    def _excess(
        self, round: int, camera: str, sizes: Mapping[str, Mapping[_Group, Doubles]]
    ) -> dict[_Group, float]:
        """By group, how many times the others' median size the camera's is, if that is too many.

        The usual size has a floor, or a camera could get another left out by barely moving.
        """
        run_left = 1 - (round - 1) / self.recipe.federation.rounds
        rate = self.recipe.training.learning_rate * run_left  # about what its decay has left
        excess = {}
        for group, size in sizes[camera].items():
            others = [each[group] for n, each in sizes.items() if n != camera and group in each]
            floor = _MIN_USUAL_DRIFT if group.is_statistics else _MIN_USUAL_STEP * rate
            if others or not (group.is_statistics or group.part == _SLOTS):
                usual = np.maximum(np.median(others, axis=0), floor) if others else floor
                excess[group] = float(np.max(size / usual))
        return {group: times for group, times in excess.items() if times > _SHRUNK_FROM}

    def _shrunk(self, update: Update, excess: Mapping[_Group, float]) -> Update:
        """Weights move by the usual size, and statistics stay as they were sent."""
        camera, weights = update.camera, dict(update.weights)
        for name, before in update.sent.items():
            if times := excess.get(self._group_of(name)):
                step = 0 if is_statistic(name) else _change(update, name) / times
                weights[name] = (before + step).astype(np.float32)
        for group, times in excess.items():
            log.warning("Shrunk %s's change to the %s %.3g times", camera, group, times)
        return replace(update, weights=weights)

    def _min_agreement(self, round: int, updates: Sequence[Update]) -> float:
        """The least cosine with the others that an honest update has. Later, it may have any."""
        starts_untrained = any(  # a BatchNorm layer of the detector has yet to see a picture
            name.endswith(".running_var") and self.part_of(name) != _SLOTS and (tensor == 1).all()
            for name, tensor in self.start.items()
        )
        if starts_untrained and round == 1:
            return _UNRELATED
        is_early = round * max(map(self._steps, updates)) <= _EARLY_STEPS
        is_first_half = 2 * round <= self.recipe.federation.rounds
        return _OPPOSED if starts_untrained and is_early and is_first_half else -math.inf

    def _judge_directions(self, verdict: Verdict, min_agreement: float) -> None:
        cameras = [update.camera for update in verdict.updates]
        directions = np.stack([self._direction(update) for update in verdict.updates])
        cosines = directions @ directions.T
        if len(self.cameras) == 2:  # no majority: both stay in, and the coordinator parts them
            if cosines.min() < min(min_agreement, -_RELATED):
                verdict.distrusted.update(cameras)
            return
        for index, camera in enumerate(cameras if len(cameras) > 2 else ()):
            own, mutual = _agreement(cosines, index)
            if mutual > 0 and own < min(min_agreement, mutual - _MAX_SHORTFALL):
                verdict.distrusted.add(camera)
            elif min(own, mutual) > _RELATED:
                verdict.distrusted.discard(camera)
        for camera in sorted(verdict.distrusted.intersection(cameras)):
            verdict.left_out[camera] = "Its updates do not point the way that the others' do."
        verdict.updates = [each for each in verdict.updates if each.camera not in verdict.left_out]

    def _direction(self, update: Update) -> NDArray[np.float32]:
        """Of the change to the detector's weights, as a unit vector."""
        names = [n for n in update.weights if not is_statistic(n) and self.part_of(n) != _SLOTS]
        change = flatten({name: update.weights[name] - update.sent[name] for name in names})
        return change / (np.linalg.norm(change) or np.float32(1))


def _change(update: Update, name: str) -> Doubles:
    """Statistics are in units that do not depend on their layer's scale."""
    before, after = (each[name].astype(np.float64) for each in (update.sent, update.weights))
    if not is_statistic(name):
        return after - before
    variance = name.replace(".running_mean", ".running_var")
    if variance not in update.sent:  # a strategy may share the means alone
        return after - before
    old, new = (
        each[variance].astype(np.float64) + _BATCH_NORM_EPSILON
        for each in (update.sent, update.weights)
    )
    return np.log(new / old) if name == variance else (after - before) / np.sqrt((old + new) / 2)


def _agreement(cosines: NDArray[np.float32], index: int) -> tuple[float, float]:
    """The median cosine of one update with the others, and of the others with each other."""
    others = np.delete(np.arange(len(cosines)), index)
    among_others = cosines[np.ix_(others, others)][np.triu_indices(len(others), 1)]
    return float(np.median(cosines[index, others])), float(np.median(among_others))
