"""A camera's count and slots, steady over time."""

from clients.watching.steady import Steady
from parkfed.fleet.reports import SlotState

_MAX_FRAME_WEIGHT = 0.5  # one frame alone changes nothing
# Between frames further apart, a car has more often parked than one is caught passing.
_SPARSE_SETTLES = 20


class States:
    def __init__(self, settle: float) -> None:
        self._settle = settle
        self._count: Steady | None = None
        self._slots: dict[str, Steady] = {}

    @property
    def count(self) -> int | None:
        return self._count.value if self._count else None

    @property
    def in_doubt(self) -> bool:
        return any(each and each.in_doubt for each in (self._count, *self._slots.values()))

    def slot(self, name: str) -> SlotState:
        if name not in self._slots:
            return "unknown"
        return "taken" if self._slots[name].value else "free"

    def update(self, count: int, taken: dict[str, bool], seconds_passed: float) -> None:
        """A slot that `taken` does not name is forgotten."""

        def followed(steady: Steady | None, reading: int) -> Steady:
            if steady is None or seconds_passed >= _SPARSE_SETTLES * self._settle:
                return Steady(reading)
            steady.update(reading, min(seconds_passed / self._settle, _MAX_FRAME_WEIGHT))
            return steady

        self._count = followed(self._count, count)
        self._slots = {
            name: followed(self._slots.get(name), is_taken) for name, is_taken in taken.items()
        }
