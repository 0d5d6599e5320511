"""What the processes of a board share, all of it on disk."""

from collections.abc import Sequence
from pathlib import Path

from parkfed.analyser import FrameAnalyser
from parkfed.clients.board.faults import FaultLog
from parkfed.clients.board.frame_store import FrameStore
from parkfed.clients.board.oracle_labels import OracleAnswers, open_oracle
from parkfed.clients.board.student_store import StudentStore
from parkfed.clients.board.view_store import ViewStore
from parkfed.clients.watching.alignment import ViewAlignment
from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.media.frames import read_size_wh
from parkfed.protocol.bundle import Bundle
from parkfed.slots.files import read_slots
from parkfed.slots.outlines import Slots
from parkfed.view import CameraView

BUNDLE_VARIABLE = "PARKFED_BUNDLE"  # tells the ClientApp which board it is on


class Board:
    def __init__(self, path: Path) -> None:
        self.bundle = Bundle.open(path)
        self.name = self.bundle.identity().name
        self.settings = self.bundle.settings()
        self.store = FrameStore(self.bundle.state / "frames", self.settings)
        self.students = StudentStore(self.bundle.state / "students")
        self.views = ViewStore(self.bundle.state / "view.json")
        self.faults = FaultLog(self.bundle.state / "last-error.json")
        self.alignment_file = self.bundle.state / "bearings.safetensors"
        self.mask_views = self.bundle.state / "masks"

    def frames_of_this_view(self) -> list[Path]:
        """The stored frames since the camera was last seen to turn."""
        if frames := self.store.all_frames(
            since=ViewAlignment.read(self.alignment_file).last_turned
        ):
            return frames
        raise ParkfedError(f"{self.name} has stored no frame of its present view. Wait a day.")

    def in_this_view(self, drawn: Slots) -> Slots:
        """Where the slots lie after any turns of the camera since they were drawn."""
        frame_wh = drawn.size_wh or read_size_wh(self.frames_of_this_view()[-1])
        return ViewAlignment.read(self.alignment_file).place(drawn, frame_wh)

    def drawn_slots(self) -> Slots | None:
        """Those of its slot file. None if it has none that can be read."""
        try:
            return read_slots(file) if (file := self.bundle.slots_file).exists() else None
        except ParkfedError as error:
            self.faults.note(str(error))
            return None

    def present_slots(self) -> Slots | None:
        """Those of its slot file, in its present view. None if it has none that can be used."""
        try:
            return self.in_this_view(drawn) if (drawn := self.drawn_slots()) else None
        except ParkfedError as error:
            self.faults.note(str(error))
            return None

    def ask_oracle(
        self, frames: Sequence[Path], recipe: Recipe, view: CameraView | None = None
    ) -> OracleAnswers:
        """Without a `view`, in its present one, which is fitted to these frames if need be."""
        last_turned, slots = (
            ViewAlignment.read(self.alignment_file).last_turned,
            self.present_slots(),
        )
        since_then = set(self.store.all_frames(since=last_turned))
        with open_oracle(recipe, self.bundle, self.store.label_folder) as oracle:
            if not view:
                recent = [frame for frame in frames if frame in since_then]
                view = self.views.view_for(recent, last_turned, slots, oracle, recipe)
            answers = oracle.answers_for(frames, view, slots, since_then, recipe)
        if answers.fault:
            self.faults.note(str(answers.fault))
        return answers

    def analyser(self, slots: Slots | None = None) -> FrameAnalyser:
        """The running student."""
        if not (running := self.students.index().running):
            raise ParkfedError(f"{self.name} has no student yet. Wait for the fleet's first run.")
        return self.students.analyser(running, slots=slots)
