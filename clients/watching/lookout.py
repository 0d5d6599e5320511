"""One student at one camera. It looks again only when there is a reason to."""

from copy import copy
from dataclasses import dataclass, replace

from clients.watching.change import ChangeDetector
from clients.watching.relighting import Relighting
from parkfed.frames import Pixels, size_wh_of
from parkfed.spotter import FrameResult, Spotter
from parkfed.watch_config import WatchConfig


@dataclass(frozen=True)
class Look:
    seen: FrameResult
    completed: FrameResult
    """With the cars that a change of light hid."""
    computed: bool


class Lookout:
    def __init__(self, config: WatchConfig, spotter: Spotter) -> None:
        self.spotter = copy(spotter)
        self._refresh = config.refresh
        self._change = ChangeDetector()
        self._relighting = Relighting(config.settle) if config.settle else None
        self._latest: Look | None = None
        self._age = 0.0

    def look(self, pixels: Pixels, cells: Pixels, seconds_passed: float, *, anew: bool) -> Look:
        self._age += seconds_passed
        changed = self._change.has_changed(pixels, cells)
        if self._latest and not (anew or changed or self._age >= self._refresh):
            return replace(self._latest, computed=False)
        if self.spotter.slots and not self.spotter.slots.size_wh:
            # Slots that name no frame size get the first frame's, so that they scale from there.
            self.spotter.slots = replace(self.spotter.slots, size_wh=size_wh_of(pixels))
        seen = completed = self.spotter.look(pixels)
        if self._relighting:
            completed = self._relighting.completed(seen, pixels, self.spotter.slots, seconds_passed)
        self._change.keep(cells)
        self._latest, self._age = Look(seen, completed, computed=True), 0
        return self._latest
