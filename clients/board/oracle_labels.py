"""The oracle as a board uses it: what it has answered stays usable while it is away."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from parkfed.clients.labelling.label_store import LabelStore
from parkfed.config.recipe import Recipe
from parkfed.detections import Detections, Floats
from parkfed.errors import ParkfedError
from parkfed.media.frames import UnreadableFrameError
from parkfed.protocol.keys import Credentials
from parkfed.protocol.oracle.client import OracleClient, connect
from parkfed.protocol.oracle.encoding import SlotAnswers
from parkfed.storage.files import write_atomically
from parkfed.view import CameraView, Window

Answer = TypeVar("Answer")


@dataclass
class OracleAnswers:
    view: CameraView
    labels: dict[Path, Detections] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    unanswered: int = 0
    fault: ParkfedError | None = None
    """Why some are unanswered."""
    calls: int = 0
    bytes_sent: int = 0


class BoardOracle:
    """After one failure it asks no more, so its `store` gives only what is on disk."""

    def __init__(self, connection: OracleClient | ParkfedError, folder: Path) -> None:
        self._connection = connection
        self._client = connection if isinstance(connection, OracleClient) else None
        files = folder / "fingerprint", folder / "slot-fingerprint"
        if self._client:
            write_atomically(files[0], self._client.fingerprint)
            write_atomically(files[1], self._client.slot_fingerprint)
        self.fingerprint, self.slot_fingerprint = (
            file.read_text("utf-8") if file.exists() else "" for file in files
        )
        self.takes_tiles = self._client.takes_tiles if self._client else True
        self.store = LabelStore(folder, self)

    def answers_for(self, frames: Sequence[Path], view: CameraView) -> OracleAnswers:
        answers = OracleAnswers(view)
        for frame in frames:
            try:
                answers.labels[frame] = self.store.labels(frame, view)
            except UnreadableFrameError as error:
                answers.skipped.append(str(error))
            except ParkfedError as error:
                answers.unanswered, answers.fault = answers.unanswered + 1, error
        if self._client:
            answers.calls, answers.bytes_sent = self._client.calls, self._client.bytes_sent
        return answers

    def label(self, frame: bytes, view: CameraView, *, single_pass: bool) -> Detections:
        return self._ask(lambda client: client.label(frame, view, single_pass=single_pass))

    def probe(self, frame: bytes, quarter_turns: int, window: Window) -> Detections:
        return self._ask(lambda client: client.probe(frame, quarter_turns, window))

    def label_slots(
        self, frame: bytes, outlines: Sequence[Floats], view: CameraView
    ) -> SlotAnswers:
        return self._ask(lambda client: client.label_slots(frame, outlines, view))

    def _ask(self, question: Callable[[OracleClient], Answer]) -> Answer:
        if isinstance(self._connection, ParkfedError):
            raise self._connection
        try:
            return question(self._connection)
        except UnreadableFrameError:
            raise
        except ParkfedError as error:
            self._connection = error
            raise


@contextmanager
def open_oracle(recipe: Recipe, credentials: Credentials, folder: Path) -> Iterator[BoardOracle]:
    with ExitStack() as stack:
        connection: OracleClient | ParkfedError
        try:
            connection = stack.enter_context(connect(recipe, credentials))
        except ParkfedError as error:
            connection = error
        yield BoardOracle(connection, folder)
