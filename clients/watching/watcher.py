"""From a source's frames and gaps to sightings."""

import math
from collections import deque
from dataclasses import replace
from pathlib import Path

from clients.sources.source import Gap, Shot
from clients.watching.change import cells_of
from clients.watching.following import SlotFollower
from clients.watching.lookout import Lookout
from clients.watching.picture_check import PictureCheck
from clients.watching.sighting import Sighting
from clients.watching.states import States
from parkfed.fleet.reports import PictureState, SlotState
from parkfed.slots import Slots
from parkfed.spotter import Spotter
from parkfed.watch_config import WatchConfig


class Watcher:
    """One thread calls `see`. Any thread may call `use`."""

    def __init__(
        self, config: WatchConfig, spotter: Spotter | None, bearings_file: Path | None = None
    ) -> None:
        self._config = config
        self._follower = SlotFollower(bearings_file)
        self._lookout = self._lookout_of(spotter)
        self._successor: deque[Lookout | None] = deque(maxlen=1)
        self._check = PictureCheck(config.frozen_after)
        self._states = States(config.settle)
        self._time = math.inf
        self._seconds_blind = 0.0

    @property
    def slots(self) -> Slots | None:
        """Where they lay in the latest sighting."""
        return self._lookout.spotter.slots if self._lookout else None

    def use(self, spotter: Spotter | None) -> None:
        """From the next frame on. Slots of the same name keep their states."""
        self._successor.append(self._lookout_of(spotter))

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
        count, fault = self._states.count, look.fault
        return Sighting(item.time, state, count, slots, look.seen, look.computed, item.name, fault)

    def _lookout_of(self, spotter: Spotter | None) -> Lookout | None:
        return Lookout(self._config, spotter, self._follower) if spotter else None

    def _unknown(self, state: PictureState, passed: float) -> Sighting:
        """The states outlast a blink, but not a time in which cars may have come and gone."""
        self._seconds_blind += passed
        if self._seconds_blind > self._config.settle:
            self._states = States(self._config.settle)
        slots: dict[str, SlotState] = dict.fromkeys(self._slot_names(), "unknown")
        return Sighting(self._time, state, None, slots)

    def _slot_names(self) -> list[str]:
        return self._lookout.slot_names if self._lookout else []
