"""What the coordinator and a camera say to each other: a typed header, and weights by role."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

from flwr.app import ArrayRecord, ConfigRecord, RecordDict
from pydantic import BaseModel, Field, FiniteFloat

from parkfed.config.recipe import Recipe
from parkfed.student.spec import StudentSpec
from parkfed.view import UNFITTED, CameraView

MODEL = "model"
EXTRAS = "extras"
_HEADER = "header"

# Codes of an error reply. The first is Flower's own, for an error that the ClientApp raised.
FAILED = 2
UNPREPARED = 1000  # the camera has lost its state in this run, and must begin again


class Header(BaseModel, ser_json_inf_nan="constants"):
    def pack(self, arrays: Mapping[str, ArrayRecord] | None = None) -> RecordDict:
        return RecordDict(
            {_HEADER: ConfigRecord({"json": self.model_dump_json()}), **(arrays or {})}
        )

    @classmethod
    def unpack(cls, content: RecordDict) -> Self:
        return cls.model_validate_json(str(content.config_records[_HEADER]["json"]))


class Request(Header):
    category: ClassVar[str]
    action: ClassVar[str]
    run: str


class CameraRequest(Request):
    camera: str


class Prepare(CameraRequest):
    """Has a camera get its labels. Carries MODEL: the whole starting student."""

    category, action = "train", "prepare"
    recipe: Recipe
    spec: StudentSpec


class Prepared(Header):
    labelled_frames: int = 0
    oracle_calls: int = 0
    oracle_bytes: int = 0
    skipped_frames: list[str] = []
    view: CameraView = UNFITTED


class Collect(CameraRequest):
    """Asks for a camera's student. Carries MODEL: the change in its shared tensors."""

    category, action = "query", "student"
    last_round: int
    """The last round whose update the coordinator accepted. The camera goes on from there."""
    is_final: bool = False
    """The rounds are over, so the camera finishes its student and may put it to work."""


class Collected(Header):
    """Carries MODEL: every tensor that is not frozen."""

    adopted: bool = False
    """Whether a real camera put it to work."""
    has_classifier: bool = False
    """Whether its slot classifier was taught on this camera, and so is to be used."""
    cars: dict[str, tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]] = {}
    """Where each slot's cars stand, as in a slot file."""
    problem: Annotated[str, Field(max_length=500)] | None = None
    """Why the student is useless, if it is."""


class Train(Collect):
    """Has a camera train for a round. Also carries EXTRAS from the strategy."""

    category, action = "train", "default"
    round: int


class Trained(Header):
    """Carries MODEL: the change in the shared tensors, and EXTRAS for the strategy."""

    examples: Annotated[int, Field(lt=2**32)]
    steps: int
    loss: float
    seconds: FiniteFloat = 0


def size_in_bytes(content: RecordDict) -> int:
    return sum(record.count_bytes() for record in content.values())
