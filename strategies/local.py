from parkfed.strategies.base import Strategy
from parkfed.student.spec import Part


class Local(Strategy):
    """Each camera trains alone and nothing is shared, as in the paper."""

    def shares(self, tensor: str, part: Part) -> bool:
        return False
