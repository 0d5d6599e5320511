"""The oracle as a board uses it: what it has answered stays usable while it is away."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from parkfed.clients.labelling.label_store import LabelStore
from parkfed.clients.labelling.targets import Targets, make_targets
from parkfed.config.recipe import Recipe
from parkfed.detections import Detections, Floats
from parkfed.errors import ParkfedError
from parkfed.media.frames import UnreadableFrameError
from parkfed.protocol.keys import Credentials
from parkfed.protocol.oracle.client import OracleClient, connect
from parkfed.protocol.oracle.encoding import SlotAnswers
from parkfed.slots.outlines import Slots
from parkfed.storage.files import write_atomically
from parkfed.view import CameraView, Window

Answer = TypeVar("Answer")


@dataclass
class OracleAnswers:
    view: CameraView
    labels: dict[Path, Detections] = field(default_factory=dict)
    """The detector's boxes, with the weak ones."""
    targets: Targets = field(default_factory=lambda: Targets({}, {}))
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

    def answers_for(
        self,
        frames: Sequence[Path],
        view: CameraView,
        slots: Slots | None,
        of_this_view: Set[Path],
        recipe: Recipe,
    ) -> OracleAnswers:
        answers = OracleAnswers(view)
        for frame in frames:
            try:
                answers.labels[frame] = self.store.labels(frame, view)
            except UnreadableFrameError as error:
                answers.skipped.append(str(error))
            except ParkfedError as error:
                answers.unanswered, answers.fault = answers.unanswered + 1, error
        answers.targets = self._targets_for(answers, slots, of_this_view, recipe)
        if self._client:
            answers.calls, answers.bytes_sent = self._client.calls, self._client.bytes_sent
        return answers

    def _targets_for(
        self, answers: OracleAnswers, slots: Slots | None, of_this_view: Set[Path], recipe: Recipe
    ) -> Targets:
        """A frame from before a turn, or one that the slot teacher missed, teaches boxes alone."""
        view, labels = answers.view, answers.labels
        recent = {
            frame: labels[frame]
            for frame in sorted(of_this_view & labels.keys(), key=lambda frame: frame.name)
        }
        try:
            full = make_targets(recent, view, slots, self.store, recipe)
        except ParkfedError as error:
            answers.unanswered, answers.fault = answers.unanswered + len(recent), error
            full = Targets({}, {})
        sure = {frame: boxes.above(view.min_score) for frame, boxes in labels.items()}
        return Targets(
            full.boxes if view.teacher_is_blind and full.boxes else sure | full.boxes, full.slots
        )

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
