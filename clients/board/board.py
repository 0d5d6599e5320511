"""What the processes of a board share, all of it on disk."""

from collections.abc import Sequence
from pathlib import Path

from clients.board.faults import Faults
from clients.board.frame_store import FrameStore
from clients.board.shelf import Shelf
from clients.board.tutor import Answers, ask_oracle
from parkfed.config import Recipe
from parkfed.errors import ParkfedError
from parkfed.fleet.bundle import Bundle
from parkfed.slot_files import read_slots
from parkfed.spotter import Spotter

BUNDLE_VARIABLE = "PARKFED_BUNDLE"  # tells the ClientApp which board it is on


class Board:
    def __init__(self, path: Path) -> None:
        self.bundle = Bundle.open(path)
        self.name = self.bundle.identity().name
        self.settings = self.bundle.settings()
        self.store = FrameStore(self.bundle.state / "frames", self.settings)
        self.shelf = Shelf(self.bundle.state / "students")
        self.faults = Faults(self.bundle.state / "last-error.json")

    def ask_oracle(self, frames: Sequence[Path], recipe: Recipe) -> Answers:
        answers = ask_oracle(frames, recipe, self.bundle, self.store.label_folder)
        if answers.fault:
            self.faults.note(str(answers.fault))
        return answers

    def spotter(self, *, with_slots: bool = True) -> Spotter:
        """The running student."""
        if not (running := self.shelf.index().running):
            raise ParkfedError(f"{self.name} has no student yet. Wait for the fleet's first run.")
        file = self.bundle.slots_file
        slots = read_slots(file) if with_slots and file.exists() else None
        return self.shelf.spotter(running, slots)
