"""A camera's count and slots, which change only once their readings have differed for a while."""

from collections.abc import Mapping

from parkfed.protocol.reports import SlotState

# Readings that agree weigh double, so an even flicker never adds up to a change.
_AGREEMENT_WEIGHT = 2
_ROUNDING = 1e-9
_MAX_FRAME_WEIGHT = 0.5  # one frame alone changes nothing
# Between frames further apart, a car has more often parked than one is caught passing.
_SPARSE_SETTLES = 20


class Debouncer:
    """A count, or a slot as 0 or 1. It starts at its first reading."""

    def __init__(self, value: int) -> None:
        self.value = value
        self._rival = value
        self._doubt = 0.0

    @property
    def in_doubt(self) -> bool:
        return self._rival != self.value

    def update(self, reading: int, weight: float) -> None:
        """The value moves once readings on one side of it weigh 1, to the nearest of them."""
        if (reading - self.value) * (self._rival - self.value) > 0:
            self._rival = min(self._rival, reading, key=lambda each: abs(each - self.value))
            self._doubt += weight
        else:
            self._doubt -= _AGREEMENT_WEIGHT * weight
            if self._doubt <= 0:
                self._rival, self._doubt = reading, weight * (reading != self.value)
        if self._doubt >= 1 - _ROUNDING:
            self.value, self._doubt = self._rival, 0
            # A count that is still on the move does not start again from nothing.
            if reading != self.value:
                self._rival, self._doubt = reading, weight


class States:
    def __init__(self, settle: float) -> None:
        self._settle = settle
        self._count: Debouncer | None = None
        self._slots: dict[str, Debouncer] = {}
        self._seconds_to_wait: dict[str, float] = {}

    @property
    def count(self) -> int | None:
        return self._count.value if self._count else None

    @property
    def in_doubt(self) -> bool:
        return any(each and each.in_doubt for each in (self._count, *self._slots.values()))

    def slot(self, name: str) -> SlotState:
        if name not in self._slots or name in self._seconds_to_wait:
            return "unknown"
        return "taken" if self._slots[name].value else "free"

    def update(self, count: int, taken: Mapping[str, bool | None], seconds_passed: float) -> None:
        """A slot that `taken` does not name is forgotten.

        One that is None is unknown at once, and until it has been seen for `settle` seconds, so
        that a slot at the edge of darkness does not flicker.
        """

        def followed(debouncer: Debouncer | None, reading: int) -> Debouncer:
            if debouncer is None or seconds_passed >= _SPARSE_SETTLES * self._settle:
                return Debouncer(reading)
            debouncer.update(reading, min(seconds_passed / self._settle, _MAX_FRAME_WEIGHT))
            return debouncer

        self._count = followed(self._count, count)
        self._slots = {
            name: followed(self._slots.get(name), is_taken)
            for name, is_taken in taken.items()
            if is_taken is not None
        }
        self._seconds_to_wait = {
            name: seconds - seconds_passed
            for name, seconds in self._seconds_to_wait.items()
            if seconds > seconds_passed
        } | {name: self._settle for name, is_taken in taken.items() if is_taken is None}
