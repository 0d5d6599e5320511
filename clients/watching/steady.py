"""A value that follows its readings only once they have differed for long enough."""

# Readings that agree weigh double, so an even flicker never adds up to a change.
_AGREEMENT_WEIGHT = 2
_ROUNDING = 1e-9


class Steady:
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
