"""The coordinator's whole state after a round, in one file that is replaced atomically."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from parkfed.tensor_files import read_tensors, write_tensors
from parkfed.weights import Weights, flatten, prefixed, shapes_of, under, unflatten


class Preparation(BaseModel):
    seconds: float = 0
    labelled_frames: dict[str, int] = {}
    oracle_calls: int = 0
    oracle_bytes: int = 0
    bytes_down: int = 0
    skipped_frames: list[str] = []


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

    def last_round_of(self, camera: str) -> int:
        return max((record.number for record in self.rounds if camera in record.losses), default=0)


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
    """What each camera was last sent, after the wire's rounding."""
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
