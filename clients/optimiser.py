"""AdamW whose moments can be kept on disk between rounds."""

from collections.abc import Mapping

import torch
from torch.optim.adamw import adamw  # the AdamW class would import torch's compiler, for seconds

from parkfed.weights import Weights


class Optimiser:
    def __init__(
        self, parameters: Mapping[str, torch.Tensor], weight_decay: float, moments: Weights
    ) -> None:
        self._parameters = parameters
        self._weight_decay = weight_decay
        self._state: dict[str, torch.Tensor] = {}
        for name, parameter in parameters.items():
            # The fused step takes a moment to be laid out in memory as its parameter is.
            self._state[f"mean/{name}"] = torch.zeros_like(parameter)
            self._state[f"square/{name}"] = torch.zeros_like(parameter)
            self._state[f"steps/{name}"] = parameter.new_zeros(())
        for key, array in moments.items():
            self._state[key].copy_(torch.tensor(array))

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        gradients = {name: p.grad for name, p in self._parameters.items() if p.grad is not None}
        means, squares, steps = (
            [self._state[f"{kind}/{name}"] for name in gradients]
            for kind in ("mean", "square", "steps")
        )
        adamw(
            params=[self._parameters[name] for name in gradients],
            grads=list(gradients.values()),
            exp_avgs=means,
            exp_avg_sqs=squares,
            max_exp_avg_sqs=[],
            state_steps=steps,
            lr=learning_rate,
            weight_decay=self._weight_decay,
            beta1=0.9,
            beta2=0.99,
            eps=1e-8,
            fused=True,
            amsgrad=False,
            maximize=False,
        )
        for name in gradients:
            self._parameters[name].grad = None

    def moments(self) -> Weights:
        return {key: tensor.cpu().numpy() for key, tensor in self._state.items()}
