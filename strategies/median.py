from flwr.serverapp import strategy as flower

from parkfed.strategies.flower_adapter import FlowerStrategy


class Median(FlowerStrategy):
    """Each weight is the median of the cameras', which withstands a hostile minority."""

    def build(self) -> flower.Strategy:
        return flower.FedMedian()
