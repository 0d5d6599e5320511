import numpy as np

from parkfed.config.recipe import Share
from parkfed.strategies.base import CameraRound
from parkfed.strategies.fedavg import FedAvg
from parkfed.weights import Weights

_SPECIALISING = "specialising"


class FineTune(FedAvg):
    """Averaging first; then each camera goes on alone from the average."""

    averaged: Share = 0.67
    """The share of the rounds that end in an average."""

    def fit(self, camera: CameraRound) -> Weights:
        trained = super().fit(camera)
        if camera.number > round(self.averaged * camera.rounds):
            camera.state[_SPECIALISING] = np.ones(1, np.float32)
        return trained

    def student(self, camera: CameraRound) -> Weights:
        return camera.own if _SPECIALISING in camera.state else super().student(camera)
