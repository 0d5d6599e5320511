from parkfed.strategies.fedavg import FedAvg
from parkfed.student.spec import Part
from parkfed.weights import is_statistic


class FedBN(FedAvg):
    """Averaging, but each camera keeps its own BatchNorm layers."""

    def shares(self, tensor: str, part: Part) -> bool:
        return ".bn." not in tensor and not is_statistic(tensor)
