from flwr.serverapp import strategy as flower

from parkfed.strategies.flower_adapter import FlowerStrategy


class FedAvg(FlowerStrategy):
    """One student for all: the mean of the cameras', weighted by their labelled frames."""

    def build(self) -> flower.Strategy:
        return flower.FedAvg()
