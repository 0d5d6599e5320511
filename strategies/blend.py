from parkfed.config.recipe import Share
from parkfed.strategies.base import CameraRound
from parkfed.strategies.fedavg import FedAvg
from parkfed.weights import Weights, weighted_mean


class Blend(FedAvg):
    """Each round, a camera moves part of the way from its own student to the average."""

    amount: Share = 0.5
    """How far: 0 is exactly `local`, and 1 is exactly `fedavg`."""

    def student(self, camera: CameraRound) -> Weights:
        # Mixed on the camera, so that its own side never passes through the wire's rounding.
        averaged = super().student(camera)
        return weighted_mean([camera.own, averaged], [1 - self.amount, self.amount])
