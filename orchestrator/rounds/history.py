"""What has happened in a run, round by round."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from pydantic import BaseModel

from parkfed.view import CameraView

if TYPE_CHECKING:  # reading a history should not load Flower
    from parkfed.protocol.messages import Prepared


class Preparation(BaseModel):
    seconds: float = 0
    labelled_frames: dict[str, int] = {}
    oracle_calls: int = 0
    oracle_bytes: int = 0
    bytes_down: int = 0
    skipped_frames: list[str] = []
    views: dict[str, CameraView] = {}

    def add(self, reports: Mapping[str, "Prepared"], seconds: float, bytes_down: int) -> None:
        self.seconds += seconds
        self.bytes_down += bytes_down
        for camera, report in reports.items():
            self.labelled_frames[camera] = report.labelled_frames
            self.views[camera] = report.view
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
