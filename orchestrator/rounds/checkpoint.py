"""The coordinator's whole state after a round, in one file that is replaced atomically."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from flwr.app import ArrayRecord
from pydantic import BaseModel

from parkfed.orchestrator.rounds.history import History
from parkfed.protocol import wire
from parkfed.storage.tensor_files import read_tensors, write_tensors
from parkfed.weights import Weights, flatten, prefixed, shapes_of, under, unflatten


class _Index(BaseModel):
    history: History
    shapes: dict[str, tuple[int, ...]]
    models: dict[str, str]
    held: dict[str, str]
    distrusted: list[str] = []


@dataclass
class Checkpoint:
    history: History
    models: dict[str, Weights]
    """The shared tensors that the strategy has for each camera."""
    held: dict[str, Weights]
    """What each camera was last sent, after the wire's rounding. Only prepared ones are here."""
    state: Weights = field(default_factory=dict)
    extras: Weights = field(default_factory=dict)
    distrusted: set[str] = field(default_factory=set)
    """As in `outliers.Verdict`. If they are all the cameras, each trains alone."""

    def downloads(
        self, cameras: Iterable[str], step: float
    ) -> dict[str, tuple[ArrayRecord, Weights]]:
        """Each camera's model as a change to what it holds, and what it will then hold.

        Whatever the rounding loses is still missing next time, and is sent then.
        """
        downloads, encoded = {}, {}
        for camera in cameras:
            model, held = self.models[camera], self.held[camera]
            if (pair := (id(model), id(held))) not in encoded:
                record = wire.encode(model, held, step)
                encoded[pair] = record, wire.decode(record, held)
            downloads[camera] = encoded[pair]
        return downloads

    def save(self, path: Path) -> None:
        # Cameras often have the very same model, which is then stored once.
        distinct = {str(id(model)): model for model in [*self.models.values(), *self.held.values()]}
        index = _Index(
            history=self.history,
            shapes=shapes_of(next(iter(self.models.values()))),
            models={camera: str(id(model)) for camera, model in self.models.items()},
            held={camera: str(id(model)) for camera, model in self.held.items()},
            distrusted=sorted(self.distrusted),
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
            set(index.distrusted),
        )
