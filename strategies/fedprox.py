from flwr.serverapp import strategy as flower

from parkfed.config.recipe import Positive
from parkfed.strategies.flower_adapter import FlowerStrategy


class FedProx(FlowerStrategy):
    """Averaging, with a loss term that holds each camera near the average."""

    mu: Positive = 0.01
    """The strength of that term."""

    def build(self) -> flower.Strategy:
        return flower.FedProx(proximal_mu=self.mu)
