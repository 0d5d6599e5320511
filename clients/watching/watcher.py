"""From a source's frames and gaps to sightings."""

import math
from collections import deque
from dataclasses import replace

from clients.sources.source import Gap, Shot
from clients.watching.change import cells_of
from clients.watching.lookout import Lookout
from clients.watching.picture_check import PictureCheck
from clients.watching.sighting import Sighting
from clients.watching.states import States
from parkfed.fleet.reports import PictureState, SlotState
from parkfed.frames import size_wh_of
from parkfed.slots import Slots
from parkfed.spotter import Spotter
from parkfed.watch_config import WatchConfig


class Watcher:
    """One thread calls `see`. Any thread may call `use`."""

    def __init__(self, config: WatchConfig, spotter: Spotter | None) -> None:
        self._config = config
        self._lookout = Lookout(config, spotter) if spotter else None
        self._successor: deque[Lookout | None] = deque(maxlen=1)
        self._check = PictureCheck(config.frozen_after)
        self._states = States(config.settle)
        self._time = math.inf
        self._seconds_blind = 0.0

    @property
    def slots(self) -> Slots | None:
        """Those of the latest sighting."""
        return self._lookout.spotter.slots if self._lookout else None

    def use(self, spotter: Spotter | None) -> None:
        """From the next frame on. Slots of the same name keep their states."""
        self._successor.append(Lookout(self._config, spotter) if spotter else None)

    def see(self, item: Shot | Gap) -> Sighting:
        if self._successor:
            self._lookout = self._successor.pop()
        # A clock may be set back, or stand still.
        passed = item.time - self._time if item.time > self._time else self._config.interval
        self._time = item.time
        if isinstance(item, Gap):
            return replace(self._unknown("missing", passed), fault=item.reason)
        cells = cells_of(item.pixels)
        state = self._check.state_of(item.pixels, cells, passed)
        if state != "ok" or self._lookout is None:
            return replace(self._unknown(state, passed), frame=item.name)

        # In doubt, a reused result would repeat one missed detection until it was believed.
        anew = self._states.in_doubt or self._seconds_blind > 0
        look = self._lookout.look(item.pixels, cells, passed, anew=anew)
        self._states.update(look.count, look.taken, passed)
        self._seconds_blind = 0
        slots = {name: self._states.slot(name) for name in self._slot_names()}
        fault = None
        if slots and look.seen.slots is None:
            width, height = size_wh_of(item.pixels)
            fault = f"A {width}x{height} frame has another aspect ratio than the slots."
        count = self._states.count
        return Sighting(item.time, state, count, slots, look.seen, look.computed, item.name, fault)

    def _unknown(self, state: PictureState, passed: float) -> Sighting:
        """The states outlast a blink, but not a time in which cars may have come and gone."""
        self._seconds_blind += passed
        if self._seconds_blind > self._config.settle:
            self._states = States(self._config.settle)
        slots: dict[str, SlotState] = dict.fromkeys(self._slot_names(), "unknown")
        return Sighting(self._time, state, None, slots)

    def _slot_names(self) -> list[str]:
        return list(self.slots.outlines) if self.slots else []
