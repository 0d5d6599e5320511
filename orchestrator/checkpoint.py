"""The coordinator's whole state after a round, in one file that is replaced atomically."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel

from parkfed.tensor_files import read_tensors, write_tensors
from parkfed.weights import Weights, flatten, prefixed, shapes_of, under, unflatten

if TYPE_CHECKING:  # reading a history should not load Flower
    from parkfed.messages import Prepared


class Preparation(BaseModel):
    seconds: float = 0
    labelled_frames: dict[str, int] = {}
    oracle_calls: int = 0
    oracle_bytes: int = 0
    bytes_down: int = 0
    skipped_frames: list[str] = []

    def add(self, reports: Mapping[str, "Prepared"], seconds: float, bytes_down: int) -> None:
        self.seconds += seconds
        self.bytes_down += bytes_down
        for camera, report in reports.items():
            self.labelled_frames[camera] = report.labelled_frames
            self.oracle_calls += report.oracle_calls
            self.oracle_bytes += report.oracle_bytes
            self.skipped_frames += report.skipped_frames


class RoundRecord(BaseModel):
    number: int
    seconds: float
    training_seconds: float = 0
    """Of the slowest camera. The rest of `seconds` is waiting, start-up and transfer."""
    steps: int
    losses: dict[str, float]
    """By camera, for those whose updates were used."""
    left_out: dict[str, str]
    """By camera, the reason."""
    bytes_down: int
    bytes_up: int


class History(BaseModel):
    preparation: Preparation
    rounds: list[RoundRecord] = []
    joined_after: dict[str, int] = {}
    """By camera, the number of rounds that were over when it was last prepared."""

    def last_round_of(self, camera: str) -> int:
        since = self.rounds[self.joined_after.get(camera, 0) :]
        return max((record.number for record in since if camera in record.losses), default=0)


class _Index(BaseModel):
    history: History
    shapes: dict[str, tuple[int, ...]]
    models: dict[str, str]
    held: dict[str, str]


@dataclass
class Checkpoint:
    history: History
    models: dict[str, Weights]
    """The shared tensors that the strategy has for each camera."""
    held: dict[str, Weights]
    """What each camera was last sent, after the wire's rounding. Only prepared ones are here."""
    state: Weights = field(default_factory=dict)
    extras: Weights = field(default_factory=dict)

    def save(self, path: Path) -> None:
        # Cameras often have the very same model, which is then stored once.
        distinct = {str(id(model)): model for model in [*self.models.values(), *self.held.values()]}
        index = _Index(
            history=self.history,
            shapes=shapes_of(next(iter(self.models.values()))),
            models={camera: str(id(model)) for camera, model in self.models.items()},
            held={camera: str(id(model)) for camera, model in self.held.items()},
        )
        vectors = prefixed("model", {key: flatten(model) for key, model in distinct.items()})
        tensors = vectors | prefixed("state", self.state) | prefixed("extras", self.extras)
        write_tensors(path, tensors, index.model_dump_json())

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, note = read_tensors(path)
        index = _Index.model_validate_json(note)
        distinct = {key: unflatten(v, index.shapes) for key, v in under("model", tensors).items()}
        return cls(
            index.history,
            {camera: distinct[key] for camera, key in index.models.items()},
            {camera: distinct[key] for camera, key in index.held.items()},
            under("state", tensors),
            under("extras", tensors),
        )
