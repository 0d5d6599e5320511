from typing import Annotated

from flwr.serverapp import strategy as flower
from pydantic import Field

from parkfed.strategies.flower_adapter import FlowerStrategy


class TrimmedMean(FlowerStrategy):
    """Each weight is the mean of the cameras', without the highest and the lowest."""

    trim: Annotated[float, Field(ge=0, lt=0.5)] = 0.2
    """The share of the cameras dropped at each end, rounded down."""

    def build(self) -> flower.Strategy:
        return flower.FedTrimmedAvg(beta=self.trim)
