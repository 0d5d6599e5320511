"""Loss terms that strategies add on the camera."""

from collections.abc import Mapping

import torch

from parkfed.strategies.base import Penalty
from parkfed.weights import Weights, parameters_of


def proximal(anchor: Weights, mu: float) -> Penalty:
    """mu / 2 times the squared distance of the parameters from `anchor`."""
    targets = {name: torch.tensor(array) for name, array in parameters_of(anchor).items()}

    def penalty(parameters: Mapping[str, torch.Tensor]) -> torch.Tensor:
        squares = [(parameters[n] - t.to(parameters[n])).square().sum() for n, t in targets.items()]
        return mu / 2 * torch.stack(squares).sum()

    return penalty
