"""What a strategy is: settings, a half on the coordinator and a half on the camera."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from parkfed.config.recipe import Section
from parkfed.student.spec import Part, StudentSpec
from parkfed.weights import Weights, select, weighted_mean

if TYPE_CHECKING:
    from torch import Tensor

Penalty = Callable[[Mapping[str, "Tensor"]], "Tensor"]
"""An extra loss term, from the trained parameters by name."""


@dataclass(frozen=True)
class Update:
    """One camera's result, already checked: finite, of the right shapes, and from some examples."""

    camera: str
    examples: int
    sent: Weights
    """The shared tensors that the coordinator sent it."""
    weights: Weights
    """The same tensors after training."""
    loss: float = 0
    extras: Weights = field(default_factory=dict)


@dataclass(frozen=True)
class Round:
    """A round as the coordinator sees it."""

    number: int
    models: Mapping[str, Weights]
    """Every camera's shared tensors before the round, whether it took part or not."""
    updates: Sequence[Update]
    """At least one, in order of camera name."""
    state: Weights = field(default_factory=dict)
    """Whatever the strategy puts here is checkpointed, and is here in the next round."""
    extras: Weights = field(default_factory=dict)
    """The same, and it is sent to each camera with its next round."""

    @property
    def common_model(self) -> Weights:
        """The model before the round, for a strategy that gives all cameras the same."""
        return next(iter(self.models.values()))

    def to_all(self, model: Weights) -> dict[str, Weights]:
        return dict.fromkeys(self.models, model)


class Train(Protocol):
    def __call__(self, start: Weights, penalty: Penalty | None = None) -> Weights:
        """Take the round's steps from `start`, and return every tensor that is not frozen."""


@dataclass(frozen=True)
class CameraRound:
    """A round as a camera sees it."""

    number: int
    rounds: int
    own: Weights
    """Every tensor that is not frozen, as this camera last left it."""
    received: Weights
    """The shared tensors from the coordinator."""
    train: Train
    state: Weights
    """Whatever the strategy puts here stays on the camera, and is here in its next round."""
    extras: Weights = field(default_factory=dict)
    """From the coordinator's `Round.extras`."""
    reply_extras: Weights = field(default_factory=dict)
    """Whatever the strategy puts here arrives in `Update.extras`."""


class Strategy(Section):
    """Subclass this and override what differs from federated averaging. Fields are settings."""

    def aggregate(self, round: Round) -> Mapping[str, Weights]:
        """On the coordinator: new shared tensors by camera. A camera left out keeps its own."""
        return round.to_all(average(round.updates))

    def shares(self, tensor: str, part: Part) -> bool:
        """Whether this tensor travels. Frozen ones never do."""
        return True

    def fit(self, camera: CameraRound) -> Weights:
        """On the camera: train. The result becomes `own`, and its shared tensors are sent."""
        return camera.train(self.student(camera))

    def student(self, camera: CameraRound) -> Weights:
        """On the camera: the model that it would use now."""
        return camera.own | camera.received


class Wrapper(Strategy):
    """Behaves as another strategy, apart from what a subclass overrides."""

    inner: Strategy

    def aggregate(self, round: Round) -> Mapping[str, Weights]:
        return self.inner.aggregate(round)

    def shares(self, tensor: str, part: Part) -> bool:
        return self.inner.shares(tensor, part)

    def fit(self, camera: CameraRound) -> Weights:
        return self.inner.fit(camera)

    def student(self, camera: CameraRound) -> Weights:
        return self.inner.student(camera)


def shared_tensors(strategy: Strategy, spec: StudentSpec, weights: Weights) -> Weights:
    return select(
        weights,
        lambda name: spec.is_trained(name) and strategy.shares(name, spec.part_of(name)),
    )


def average(updates: Sequence[Update]) -> Weights:
    """The mean of the updates, weighted by their examples."""
    return weighted_mean([u.weights for u in updates], [u.examples for u in updates])
