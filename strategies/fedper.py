from parkfed.strategies.fedavg import FedAvg
from parkfed.student.spec import Part


class FedPer(FedAvg):
    """Some parts of the student are averaged, and each camera keeps the others."""

    shared: tuple[Part, ...] = ("backbone", "neck")
    """Any of backbone, neck, head and slots, which is the slot classifier."""

    def shares(self, tensor: str, part: Part) -> bool:
        return part in self.shared
