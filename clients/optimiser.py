"""AdamW whose moments can be kept on disk between rounds."""

from collections.abc import Mapping

import torch

from parkfed.weights import Weights, prefixed, under

_BETAS = (0.9, 0.99)


class Optimiser:
    def __init__(
        self, parameters: Mapping[str, torch.Tensor], weight_decay: float, moments: Weights
    ) -> None:
        self._names = list(parameters)
        self._adamw = torch.optim.AdamW(
            parameters.values(), betas=_BETAS, weight_decay=weight_decay, fused=True
        )
        for name, parameter in parameters.items():
            for key, array in under(name, moments).items():
                # The fused step takes a moment to be laid out in memory as its parameter is.
                like = parameter.new_empty(()) if key == "step" else torch.empty_like(parameter)
                self._adamw.state[parameter][key] = like.copy_(torch.tensor(array))

    def step(self, learning_rate: float) -> None:
        self._adamw.param_groups[0]["lr"] = learning_rate
        self._adamw.step()
        self._adamw.zero_grad()

    def moments(self) -> Weights:
        moments: Weights = {}
        for name, parameter in zip(self._names, self._adamw.param_groups[0]["params"], strict=True):
            state = self._adamw.state[parameter]
            moments |= prefixed(name, {key: value.cpu().numpy() for key, value in state.items()})
        return moments
