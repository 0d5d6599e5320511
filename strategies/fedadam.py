from typing import Annotated

from flwr.serverapp import strategy as flower
from pydantic import Field

from parkfed.config.recipe import Positive
from parkfed.strategies.flower_adapter import FlowerStrategy

Decay = Annotated[float, Field(ge=0, lt=1)]


class FedAdam(FlowerStrategy):
    """The coordinator takes an Adam step towards the average."""

    learning_rate: Positive = 0.03
    """The size of that step."""
    beta_1: Decay = 0.5
    """The decay of the first moment. Runs are a few rounds long, so its memory is short."""
    beta_2: Decay = 0.99
    """The decay of the second moment."""
    tau: Positive = 1e-3
    """Added to the root of the second moment."""

    def build(self) -> flower.Strategy:
        return flower.FedAdam(
            eta=self.learning_rate, beta_1=self.beta_1, beta_2=self.beta_2, tau=self.tau
        )
