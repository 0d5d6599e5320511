"""Tells ground that has changed for good, as with new tarmac, from a cover on the lens.

Both hide slots for days. But cars go on parking on the one, and none shows through the other.
"""

from dataclasses import dataclass

from parkfed.analyser import FrameResult

_DAY = 86400
_LONGEST_STEP = 3600  # a clock that leaps has shown nothing


@dataclass
class _Trouble:
    """One slot's. Its times are in seconds of watching."""

    began: float
    balance: float = 0
    """How much longer the slot has been hidden than its ground seen, up to a day."""
    last_car: float | None = None


class LastingChange:
    def __init__(self) -> None:
        self._now = 0.0
        self._troubles: dict[str, _Trouble] = {}
        self._spoiled: frozenset[str] = frozenset()

    def note(self, result: FrameResult, seconds_passed: float) -> None:
        """For each frame that is usable."""
        self._now += (step := min(seconds_passed, _LONGEST_STEP))
        self._spoiled = result.spoiled_slots
        for name in self._spoiled:
            self._troubles.setdefault(name, _Trouble(self._now))
        for name, trouble in list(self._troubles.items()):
            if name in self._spoiled:
                trouble.balance = min(trouble.balance + step, _DAY)
            elif name in result.slots_with_sure_cars:
                trouble.last_car = self._now
            elif result.slots and result.slots.get(name) is False:
                trouble.balance -= step
                if trouble.balance <= 0:
                    del self._troubles[name]

    @property
    def explains_the_trouble(self) -> bool:
        """Whether each slot that the latest frame hid is a day into it, and has shown a car since.

        Half must have shown one in the last day, as a cover may come after the change.
        """
        troubles, yesterday = [self._troubles[name] for name in self._spoiled], self._now - _DAY
        cars = [t.last_car for t in troubles if t.last_car is not None and t.began <= yesterday]
        recent = sum(time > yesterday for time in cars)
        return 0 < len(troubles) == len(cars) <= 2 * recent
