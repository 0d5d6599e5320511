"""A camera that attacks the fleet, for testing the robust strategies."""

import numpy as np

from parkfed.weights import Weights
from strategies.base import CameraRound, Wrapper

_FACTOR = np.float32(-10)


class Hostile(Wrapper):
    """Sends its update with the sign flipped, at ten times the size."""

    def fit(self, camera: CameraRound) -> Weights:
        trained = self.inner.fit(camera)
        for name, before in camera.received.items():
            reversed_ = before + _FACTOR * (trained[name] - before)
            # A negative variance would get the whole update refused.
            trained[name] = np.abs(reversed_) if name.endswith(".running_var") else reversed_
        return trained
