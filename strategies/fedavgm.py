from flwr.serverapp import strategy as flower

from parkfed.config.recipe import Positive, Share
from parkfed.strategies.flower_adapter import FlowerStrategy


class FedAvgM(FlowerStrategy):
    """Averaging, with momentum on the coordinator."""

    momentum: Share = 0.5
    """The share of the last round's step that is carried over."""
    learning_rate: Positive = 1.0
    """The size of the coordinator's step. At 1 without momentum, this is `fedavg`."""

    def build(self) -> flower.Strategy:
        return flower.FedAvgM(
            server_learning_rate=self.learning_rate, server_momentum=self.momentum
        )
