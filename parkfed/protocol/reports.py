"""What a camera tells the server every few seconds, and what it hears back."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, NonNegativeInt

from parkfed.config.deployment import OracleSettings
from parkfed.config.masks import Mask
from parkfed.config.recipe import Recipe, Share
from parkfed.picture_states import PictureState
from parkfed.protocol.roster import Roster

REPORT_PATH = "/parkfed/report"
SERVER_INFO_PATH = "/parkfed/briefing"
ORACLE_SERVER_INFO_PATH = "/parkfed/oracle-briefing"
SECONDS_BETWEEN_REPORTS = 5
MAX_REPORT_BYTES = 2**20
MAX_TEXT = 500

Text = Annotated[str, Field(max_length=MAX_TEXT)]
SlotState = Literal["free", "taken", "unknown"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class StudentVersion(_Part):
    number: int
    created: AwareDatetime
    run: Text
    promoted: bool
    agreement: Share
    """With the oracle, on the camera's held-out frames."""
    verdict: Text
    """Why it was promoted, or why not."""


class Fault(_Part):
    time: AwareDatetime
    text: Text


class CameraReport(_Part):
    release: Text
    """Of parkfed on the board."""
    picture_state: PictureState = "missing"
    count: NonNegativeInt | None = None
    """None while it is unknown: with no student, or no picture."""
    slots: dict[Text, SlotState] = {}
    fault: Text | None = None
    """Why slots are unknown right now, as when the student has not learned."""
    stored_frames: NonNegativeInt = 0
    ready: bool = False
    """Whether it has frames enough to train on."""
    wants_training: bool = False
    agreement: Share | None = None
    """Of its running student with the oracle, in the latest spot checks."""
    checks_today: NonNegativeInt = 0
    running_version: int | None = None
    held: bool = False
    """It was rolled back, and takes no new student until the operator releases it."""
    students: list[StudentVersion] = []
    """The newest few, oldest first."""
    last_error: Fault | None = None
    masks: tuple[Mask, ...] = ()
    """The privacy masks that its pictures have, as they are written."""
    picture: bytes | None = None
    """A small JPEG with the boxes drawn. Only from a camera that opted in, and not every time."""


class ServerInfo(_Part):
    """The answer to a report. It can also be asked for alone."""

    recipe: Recipe
    """With the oracle's address."""
    certificate: str
    """The asker's latest, so that a renewal needs no visit to a board."""
    node_online: bool = False
    """Whether the SuperLink counts the asker's SuperNode as connected."""
    oracle_name: str = ""
    """The name that only the oracle's present key has a certificate for. Empty if revoked."""


class OracleServerInfo(ServerInfo):
    roster: Roster
    settings: OracleSettings
