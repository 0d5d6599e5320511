"""A camera's state in a run. It is all on disk, since each message may meet a fresh process."""

import hashlib
from dataclasses import dataclass, field, fields
from pathlib import Path

from pydantic import BaseModel, Field

from parkfed.clients.labelling.label_store import StoredLabels
from parkfed.clients.labelling.targets import SlotTargets
from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.storage.files import write_atomically
from parkfed.storage.tensor_files import read_tensors, write_tensors
from parkfed.student.spec import StudentSpec
from parkfed.view import UNFITTED, CameraView
from parkfed.weights import Weights, flatten, prefixed, under


class UnpreparedError(ParkfedError):
    """The camera's state in this run is gone, as on a board that was replaced."""


class Plan(BaseModel, validate_by_name=True):
    recipe: Recipe
    spec: StudentSpec = Field(validation_alias="blueprint")  # its name in format 1
    oracle_labels: dict[Path, StoredLabels]
    unlabelled: int
    base_digest: str
    """Of the spec and the frozen tensors, on which all trained ones depend."""
    slot_labels: dict[Path, SlotTargets] = {}
    view: CameraView = UNFITTED
    frame_views: dict[Path, CameraView] = {}
    """For a pool of several cameras' frames."""

    def view_of(self, frame: Path) -> CameraView:
        return self.frame_views.get(frame, self.view)


@dataclass(frozen=True)
class RoundState:
    """What a camera knows after a round."""

    own: Weights
    received: Weights
    """The coordinator holds the same, and sends changes to it."""
    strategy: Weights = field(default_factory=dict)
    moments: Weights = field(default_factory=dict)


class Workspace:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._plan = folder / "plan.json"
        self._start = folder / "start.safetensors"

    def begin(self, plan: Plan, start: Weights, state: RoundState) -> None:
        write_tensors(self._start, start)
        self._write(0, state)
        self.revise(plan)

    def revise(self, plan: Plan) -> None:
        write_atomically(self._plan, plan.model_dump_json())

    def plan(self) -> Plan:
        return Plan.model_validate_json(_present(self._plan).read_bytes())

    def starting_weights(self) -> Weights:
        return read_tensors(self._start)[0]

    def recall(self, round: int) -> RoundState:
        tensors, _ = read_tensors(_present(self._round_file(round)))
        return RoundState(**{part.name: under(part.name, tensors) for part in fields(RoundState)})

    def remember(self, round: int, state: RoundState, last_round: int) -> None:
        """Keeps `last_round` too: the coordinator may refuse this round, or die in it."""
        self._write(round, state)
        kept = {self._round_file(round), self._round_file(last_round)}
        for stale in set(self._folder.glob("round-*.safetensors")) - kept:
            stale.unlink()

    def _write(self, round: int, state: RoundState) -> None:
        tensors: Weights = {}
        for part in fields(RoundState):
            tensors |= prefixed(part.name, getattr(state, part.name))
        write_tensors(self._round_file(round), tensors)

    def _round_file(self, round: int) -> Path:
        return self._folder / f"round-{round}.safetensors"


def _present(file: Path) -> Path:
    if not file.exists():
        raise UnpreparedError("It has lost its state in this run, and will begin again.")
    return file


def digest_of(spec: StudentSpec, weights: Weights) -> str:
    return hashlib.sha256(spec.model_dump_json().encode() + flatten(weights).data).hexdigest()
