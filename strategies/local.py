from parkfed.student.blueprint import Part
from strategies.base import Strategy


class Local(Strategy):
    """Each camera trains alone and nothing is shared, as in the paper."""

    def shares(self, tensor: str, part: Part) -> bool:
        return False
