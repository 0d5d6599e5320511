"""One student at one camera. It looks again only when there is a reason to."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from clients.watching.change import ChangeDetector
from clients.watching.darkness import dark_slots
from clients.watching.regions import in_shares
from clients.watching.relighting import RelitPlaces, View
from parkfed.detections import Detections
from parkfed.frames import Pixels, size_wh_of
from parkfed.spotter import FrameResult, Spotter
from parkfed.watch_config import WatchConfig


@dataclass(frozen=True)
class Look:
    seen: FrameResult
    count: int
    """With the cars that a change of light hid, as in `taken`."""
    taken: dict[str, bool]
    """Only the slots that can be seen."""
    computed: bool = True


class Lookout:
    def __init__(self, config: WatchConfig, spotter: Spotter) -> None:
        self.spotter = copy(spotter)
        self._refresh = config.refresh
        self._change = ChangeDetector()
        self._relit_cars, self._relit_slots = RelitPlaces(config.settle), RelitPlaces(config.settle)
        self._dark: set[int] = set()
        self._latest: Look | None = None
        self._age = 0.0

    def look(self, pixels: Pixels, cells: Pixels, seconds_passed: float, *, anew: bool) -> Look:
        self._age += seconds_passed
        changed = self._change.has_changed(pixels, cells)
        if self._latest and not (anew or changed or self._age >= self._refresh):
            return replace(self._latest, computed=False)
        self._change.keep(cells)
        self._latest, self._age = self._compute(pixels, cells, seconds_passed), 0
        return self._latest

    def _compute(self, pixels: Pixels, cells: Pixels, seconds_passed: float) -> Look:
        slots, size_wh, view = self.spotter.slots, size_wh_of(pixels), View(pixels)
        if slots and not slots.size_wh:
            # Slots that name no frame size get the first frame's, so that they scale from there.
            slots = self.spotter.slots = replace(slots, size_wh=size_wh)
        seen = self.spotter.look(pixels)
        cars = in_shares(seen.boxes, size_wh)
        count = len(cars) + len(self._relit_cars.kept(cars, view, seconds_passed))
        if not (slots and seen.slots):
            return Look(seen, count, {})
        regions = in_shares(slots.bounds(size_wh), size_wh)
        numbers = np.flatnonzero([seen.slots[name] for name in slots.outlines])
        found = Detections.of(regions.xyxy[numbers], class_ids=numbers)  # each slot its own class
        kept = self._relit_slots.kept(found, view, seconds_passed).class_ids
        self._dark = dark_slots(cells, regions, self._dark)
        visible = (each for each in enumerate(slots.outlines) if each[0] not in self._dark)
        return Look(seen, count, {name: seen.slots[name] or n in kept for n, name in visible})
