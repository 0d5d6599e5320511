"""From a source's frames and gaps to observations."""

import math
from collections import deque
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from parkfed.analyser import FrameAnalyser, FrameResult
from parkfed.clients.sources.source import Frame, Gap
from parkfed.clients.watching.alignment import SlotFollower
from parkfed.clients.watching.change import ChangeDetector, cells_of
from parkfed.clients.watching.darkness import dark_slots
from parkfed.clients.watching.debouncing import States
from parkfed.clients.watching.observation import Observation
from parkfed.clients.watching.picture_check import PictureCheck
from parkfed.clients.watching.regions import in_shares
from parkfed.clients.watching.relighting import RelitPlaces, View
from parkfed.config.watch import WatchConfig
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.media.frames import Pixels, size_wh_of
from parkfed.protocol.reports import PictureState, SlotState
from parkfed.slots.outlines import Slots

_WHOLE_FRAME = Detections.of([0, 0, 1, 1])
_OUTSIDE = "Slots outside the picture: {}. Turn the camera back, or remove them."


@dataclass(frozen=True)
class Look:
    seen: FrameResult
    count: int
    """With the cars that a change of light hid, as in `taken`."""
    taken: dict[str, bool]
    """Only the slots that can be seen."""
    fault: str | None = None
    """Why some or all of the slots cannot."""
    computed: bool = True


class ChangeGatedAnalyser:
    def __init__(
        self, config: WatchConfig, analyser: FrameAnalyser, follower: SlotFollower
    ) -> None:
        self.analyser = copy(analyser)
        self._drawn, self._follower = analyser.slots, follower
        self._refresh = config.refresh
        self._change = ChangeDetector()
        self._relit_cars, self._relit_slots = RelitPlaces(config.settle), RelitPlaces(config.settle)
        self._dark: set[int] = set()
        self._latest: Look | None = None
        self._age = 0.0

    @property
    def slot_names(self) -> list[str]:
        return list(self._drawn.outlines) if self._drawn else []

    def look(self, pixels: Pixels, cells: Pixels, seconds_passed: float, *, anew: bool) -> Look:
        self._age += seconds_passed
        changed = self._change.has_changed(pixels, cells)
        if self._latest and not (anew or changed or self._age >= self._refresh):
            return replace(self._latest, computed=False)
        self._change.keep(cells)
        self._latest, self._age = self._compute(pixels, cells, seconds_passed), 0
        return self._latest

    def _compute(self, pixels: Pixels, cells: Pixels, seconds_passed: float) -> Look:
        size_wh, view = size_wh_of(pixels), View(pixels)
        slots, fault = self._slots_in(pixels, cells)
        self.analyser.slots = slots
        seen = self.analyser.look(pixels)
        cars = in_shares(seen.boxes, size_wh)
        count = len(cars) + len(self._relit_cars.kept(cars, view, seconds_passed, self._age))
        if not (slots and seen.slots):
            return Look(seen, count, {}, fault)
        regions = in_shares(slots.bounds(size_wh), size_wh)
        numbers = np.flatnonzero([seen.slots[name] for name in slots.outlines])
        found = Detections.of(regions.xyxy[numbers], class_ids=numbers)  # each slot its own class
        kept = self._relit_slots.kept(found, view, seconds_passed, self._age).class_ids
        self._dark = dark_slots(cells, regions, self._dark)
        outside = np.flatnonzero(~_WHOLE_FRAME.holds(regions.centres_xy)[0]).tolist()
        taken = {
            name: seen.slots[name] or number in kept
            for number, name in enumerate(slots.outlines)
            if number not in self._dark and number not in outside
        }
        return Look(seen, count, taken, _OUTSIDE.format(len(outside)) if outside else None)

    def _slots_in(self, pixels: Pixels, cells: Pixels) -> tuple[Slots | None, str | None]:
        """Where they lie in this frame, or else why they do not."""
        if not self._drawn:
            return None, None
        try:
            self._drawn = self._drawn.sized_for(size_wh_of(pixels))
            return self._follower.follow(self._drawn, pixels, cells, self._age), None
        except ParkfedError as error:
            return None, str(error)


class Watcher:
    """One thread calls `see`. Any thread may call `use`."""

    def __init__(
        self,
        config: WatchConfig,
        analyser: FrameAnalyser | None,
        alignment_file: Path | None = None,
    ) -> None:
        self._config = config
        self._follower = SlotFollower(alignment_file)
        self._gated_analyser = self._gated_analyser_of(analyser)
        self._successor: deque[ChangeGatedAnalyser | None] = deque(maxlen=1)
        self._check = PictureCheck(config.frozen_after)
        self._states = States(config.settle)
        self._time = math.inf
        self._seconds_blind = 0.0

    @property
    def slots(self) -> Slots | None:
        """Where they lay in the latest observation."""
        return self._gated_analyser.analyser.slots if self._gated_analyser else None

    def use(self, analyser: FrameAnalyser | None) -> None:
        """From the next frame on. Slots of the same name keep their states."""
        self._successor.append(self._gated_analyser_of(analyser))

    def see(self, item: Frame | Gap) -> Observation:
        if self._successor:
            self._gated_analyser = self._successor.pop()
        # A clock may be set back, or stand still.
        passed = item.time - self._time if item.time > self._time else self._config.interval
        self._time = item.time
        if isinstance(item, Gap):
            return replace(self._unknown("missing", passed), fault=item.reason)
        cells = cells_of(item.pixels)
        state = self._check.state_of(item.pixels, cells, passed)
        if state != "ok" or self._gated_analyser is None:
            return replace(self._unknown(state, passed), frame=item.name)

        # In doubt, a reused result would repeat one missed detection until it was believed.
        anew = self._states.in_doubt or self._seconds_blind > 0
        look = self._gated_analyser.look(item.pixels, cells, passed, anew=anew)
        self._states.update(look.count, look.taken, passed)
        self._seconds_blind = 0
        slots = {name: self._states.slot(name) for name in self._slot_names()}
        count, fault = self._states.count, look.fault
        return Observation(
            item.time, state, count, slots, look.seen, look.computed, item.name, fault
        )

    def _gated_analyser_of(self, analyser: FrameAnalyser | None) -> ChangeGatedAnalyser | None:
        return ChangeGatedAnalyser(self._config, analyser, self._follower) if analyser else None

    def _unknown(self, state: PictureState, passed: float) -> Observation:
        """The states outlast a blink, but not a time in which cars may have come and gone."""
        self._seconds_blind += passed
        if self._seconds_blind > self._config.settle:
            self._states = States(self._config.settle)
        slots: dict[str, SlotState] = dict.fromkeys(self._slot_names(), "unknown")
        return Observation(self._time, state, None, slots)

    def _slot_names(self) -> list[str]:
        return self._gated_analyser.slot_names if self._gated_analyser else []
