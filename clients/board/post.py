"""A board's watch: it looks at each frame with the running student, stores some, and publishes."""

from contextlib import nullcontext
from dataclasses import dataclass
from threading import Event

from clients.board.board import Board
from clients.sources.opening import open_source
from clients.sources.source import Gap, Shot
from clients.watching.mqtt import MqttPublisher
from clients.watching.sighting import Sighting
from clients.watching.watcher import Watcher
from parkfed.slot_files import read_slots
from parkfed.slots import Slots


@dataclass(frozen=True)
class View:
    """A usable frame, and what was made of it."""

    shot: Shot
    sighting: Sighting
    slots: Slots | None
    version: int | None


class Post:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._watcher = Watcher(board.settings.watch, None, board.bearings_file)
        self._loaded: tuple[int | None, float] = None, 0
        self._slots: Slots | None = None
        self.sighting: Sighting | None = None
        self.view: View | None = None

    @property
    def version(self) -> int | None:
        return self._loaded[0]

    def watch(self, stop: Event) -> None:
        board, settings = self._board, self._board.settings
        board.store.sweep()  # frames expire even while the source cannot be opened
        source = open_source(
            settings.source, interval=settings.watch.interval, masks=settings.masks, follow=True
        )
        with MqttPublisher(settings.mqtt, board.name) if settings.mqtt else nullcontext() as mqtt:
            try:
                for item in source.shots(stop):
                    if isinstance(item, Shot) and board.store.has_had(item):
                        continue
                    sighting = self._see(item)
                    if mqtt:
                        mqtt.publish(sighting)
            finally:
                self.sighting = self.view = None

    def take_up_changes(self) -> None:
        """A promotion, a rollback or new slots. The old student watches until the new is warm."""
        running, slots = self._board.shelf.index().running, self._board.bundle.slots_file
        if not running:
            return
        wanted = running.version.number, slots.stat().st_mtime if slots.exists() else 0
        if wanted != self._loaded:
            spotter = self._board.spotter()
            with self._board.faults.survived():  # a typo in the file leaves the last good slots
                self._slots = read_slots(slots) if slots.exists() else None
            spotter.slots = self._slots
            if view := self.view:
                spotter.look(view.shot.pixels)
            self._watcher.use(spotter)
            self._loaded = wanted

    def _see(self, item: Shot | Gap) -> Sighting:
        board, version = self._board, self.version
        self.sighting = sighting = self._watcher.see(item)
        if sighting.fault:
            board.faults.note(sighting.fault)
        usable = item if isinstance(item, Shot) and sighting.picture_state == "ok" else None
        self.view = View(usable, sighting, self._watcher.slots, version) if usable else None
        with board.faults.survived():  # a full disk must not blind the camera
            board.store.sweep()
            if usable:
                board.store.offer(usable)
        return sighting
