"""From a source's frames and gaps to sightings."""

import math
from collections import deque
from copy import copy
from dataclasses import replace

from clients.sources.source import Gap, Shot
from clients.watching.change import ChangeDetector, cells_of
from clients.watching.picture_check import PictureCheck
from clients.watching.sighting import Sighting
from clients.watching.states import States
from parkfed.fleet.reports import PictureState
from parkfed.frames import Pixels, size_wh_of
from parkfed.slots import Slots
from parkfed.spotter import FrameResult, Spotter
from parkfed.watch_config import WatchConfig


class Watcher:
    """One thread calls `see`. Any thread may call `use`."""

    def __init__(self, config: WatchConfig, spotter: Spotter | None) -> None:
        self._config = config
        self._spotter = spotter
        self._successor: deque[Spotter | None] = deque(maxlen=1)
        self._check = PictureCheck(config.frozen_after)
        self._states = States(config.settle)
        self._change = ChangeDetector()
        self._result: FrameResult | None = None
        self._first_wh: tuple[int, int] | None = None
        self._time = math.inf
        self._result_age = self._seconds_blind = 0.0

    @property
    def slots(self) -> Slots | None:
        """Those of the latest sighting."""
        return self._spotter.slots if self._spotter else None

    def use(self, spotter: Spotter | None) -> None:
        """From the next frame on. Slots of the same name keep their states."""
        self._successor.append(spotter)

    def see(self, item: Shot | Gap) -> Sighting:
        if self._successor:
            self._spotter, self._result = self._successor.pop(), None
        # A clock may be set back, or stand still.
        passed = item.time - self._time if item.time > self._time else self._config.interval
        self._time = item.time
        if isinstance(item, Gap):
            return replace(self._unknown("missing", passed), fault=item.reason)
        cells = cells_of(item.pixels)
        state = self._check.state_of(item.pixels, cells, passed)
        if state != "ok" or self._spotter is None:
            return replace(self._unknown(state, passed), frame=item.name)

        self._seconds_blind = 0
        self._result_age += passed
        changed = self._change.has_changed(item.pixels, cells)
        # In doubt, a reused result would repeat one missed detection until it was believed.
        is_due = changed or self._states.in_doubt or self._result_age >= self._config.refresh
        result, computed = self._result, False
        if result is None or is_due:
            self._spotter = self._with_sized_slots(self._spotter, item.pixels)
            result, computed = self._spotter.look(item.pixels), True
            self._result, self._result_age = result, 0
            self._change.keep(cells)
        self._states.update(result, passed)
        slots = {name: self._states.slot(name) for name in self._slot_names()}
        fault = None
        if slots and result.slots is None:
            fault = "A {}x{} frame has another aspect ratio than the slots."
            fault = fault.format(*size_wh_of(item.pixels))
        return Sighting(
            item.time, state, self._states.count, slots, result, computed, item.name, fault
        )

    def _unknown(self, state: PictureState, passed: float) -> Sighting:
        """The states outlast a blink, but not a time in which cars may have come and gone."""
        self._result = None
        self._seconds_blind += passed
        if self._seconds_blind > self._config.settle:
            self._states = States(self._config.settle)
        return Sighting(self._time, state, None, dict.fromkeys(self._slot_names(), "unknown"))

    def _slot_names(self) -> list[str]:
        return list(self.slots.outlines) if self.slots else []

    def _with_sized_slots(self, spotter: Spotter, pixels: Pixels) -> Spotter:
        """Slots that name no frame size get the first frame's, so that they scale from there."""
        self._first_wh = self._first_wh or size_wh_of(pixels)
        if spotter.slots is None or spotter.slots.size_wh:
            return spotter
        sized = copy(spotter)
        sized.slots = replace(spotter.slots, size_wh=self._first_wh)
        return sized
