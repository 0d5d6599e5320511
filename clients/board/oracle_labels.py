"""The oracle as a board uses it: what it has answered stays usable while it is away."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from parkfed.clients.labelling.label_store import LabelStore, Oracle
from parkfed.config.recipe import Recipe
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.media.frames import UnreadableFrameError
from parkfed.protocol.keys import Credentials
from parkfed.protocol.oracle.client import OracleClient, connect
from parkfed.storage.files import write_atomically


@dataclass
class OracleAnswers:
    labels: dict[Path, Detections] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    unanswered: int = 0
    fault: ParkfedError | None = None
    """Why some are unanswered."""
    calls: int = 0
    bytes_sent: int = 0


@dataclass(frozen=True)
class _Away:
    fingerprint: str
    fault: ParkfedError

    slot_fingerprint: str = ""

    def label(self, *question: object, **options: object) -> NoReturn:
        raise self.fault

    probe = label_slots = label


def ask_oracle(
    frames: Sequence[Path], recipe: Recipe, credentials: Credentials, folder: Path
) -> OracleAnswers:
    """After one failure it asks no more, and takes only what is stored."""
    answers, last_known = OracleAnswers(), folder / "fingerprint"
    with ExitStack() as stack:
        client: OracleClient | None = None
        oracle: Oracle
        try:
            oracle = client = stack.enter_context(connect(recipe, credentials))
            write_atomically(last_known, client.fingerprint)
        except ParkfedError as error:
            oracle = _Away(last_known.read_text("utf-8") if last_known.exists() else "", error)
        for frame in frames:
            try:
                answers.labels[frame] = LabelStore(folder, oracle).labels(frame)
            except UnreadableFrameError as error:
                answers.skipped.append(str(error))
            except ParkfedError as error:
                answers.unanswered, answers.fault = answers.unanswered + 1, error
                oracle = _Away(oracle.fingerprint, error)
    if client:
        answers.calls, answers.bytes_sent = client.calls, client.bytes_sent
    return answers
