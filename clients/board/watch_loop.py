"""A board's watch: it analyses each frame with the running student, stores some, and publishes."""

from contextlib import nullcontext
from dataclasses import dataclass
from threading import Event

from parkfed.clients.board.board import Board
from parkfed.clients.board.fleet_slots import take_fleet_slots
from parkfed.clients.sources.mask_follower import MaskFollower
from parkfed.clients.sources.opening import open_source
from parkfed.clients.sources.source import Frame, Gap
from parkfed.clients.watching.masks import with_doubt
from parkfed.clients.watching.mqtt import MqttPublisher
from parkfed.clients.watching.observation import Observation
from parkfed.clients.watching.watcher import Watcher
from parkfed.slots.files import read_slots
from parkfed.slots.outlines import Slots


@dataclass(frozen=True)
class AnalysedFrame:
    """A live, usable frame whose masks are certain, and what was made of it."""

    frame: Frame
    observation: Observation
    slots: Slots | None
    version: int | None


class WatchLoop:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._watcher = Watcher(
            board.settings.watch, None, board.alignment_file, board.store.clock.now
        )
        self._masks = MaskFollower(board.settings.masks, board.mask_views)
        self._loaded: tuple[int | None, float] = None, 0
        self._slots: Slots | None = None
        self.observation: Observation | None = None
        self.view: AnalysedFrame | None = None

    @property
    def version(self) -> int | None:
        return self._loaded[0]

    def watch(self, stop: Event) -> None:
        board, settings = self._board, self._board.settings
        board.store.sweep()  # frames expire even while the source cannot be opened
        source = open_source(settings.source, interval=settings.watch.interval, follow=True)
        url, prefix = settings.mqtt, settings.watch.discovery_prefix
        with MqttPublisher(url, board.name, prefix) if url else nullcontext() as mqtt:
            try:
                for item in source.frames(stop):
                    if isinstance(item, Frame) and board.store.has_had(item):
                        continue
                    observation = self._see(item)
                    if mqtt:
                        mqtt.publish(observation)
            finally:
                self.observation = self.view = None

    def take_up_changes(self) -> None:
        """A promotion, a rollback or new slots. The old student watches until the new is warm."""
        with self._board.faults.survived():
            take_fleet_slots(self._board.bundle)
        running, slots = self._board.students.index().running, self._board.bundle.slots_file
        if not running:
            return
        wanted = running.version.number, slots.stat().st_mtime if slots.exists() else 0
        if wanted != self._loaded:
            with self._board.faults.survived():  # a typo in the file leaves the last good slots
                self._slots = read_slots(slots) if slots.exists() else None
            analyser = self._board.analyser(self._slots)
            if view := self.view:
                analyser.look(view.frame.pixels)
            self._watcher.use(analyser)
            self._loaded = wanted

    def _see(self, item: Frame | Gap) -> Observation:
        board, version, doubt = self._board, self.version, None
        if isinstance(item, Frame):
            masked = self._masks.apply(item)
            item, doubt = masked.frame, masked.doubt
        seen = self._watcher.see(item, has_sure_masks=not doubt)
        self.observation = observation = with_doubt(seen, doubt)
        is_fit = observation.is_fit_to_store and not doubt
        kept = item if isinstance(item, Frame) and is_fit else None
        live, slots = kept if kept and not kept.is_stale else None, self._watcher.slots
        self.view = AnalysedFrame(live, observation, slots, version) if live else None
        if observation.fault:
            board.faults.note(observation.fault)
        with board.faults.survived():  # a full disk must not blind the camera
            board.store.sweep()
            if kept:
                board.store.offer(kept)
        return observation
