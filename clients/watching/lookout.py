"""One student at one camera. It looks again only when there is a reason to."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from clients.watching.change import ChangeDetector
from clients.watching.darkness import dark_slots
from clients.watching.following import SlotFollower
from clients.watching.regions import in_shares
from clients.watching.relighting import RelitPlaces, View
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.frames import Pixels, size_wh_of
from parkfed.slots import Slots
from parkfed.spotter import FrameResult, Spotter
from parkfed.watch_config import WatchConfig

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


class Lookout:
    def __init__(self, config: WatchConfig, spotter: Spotter, follower: SlotFollower) -> None:
        self.spotter = copy(spotter)
        self._drawn, self._follower = spotter.slots, follower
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
        self.spotter.slots = slots
        seen = self.spotter.look(pixels)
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
