"""The training loop: L = alpha * L(human labels) + (1 - alpha) * L(oracle's labels)."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch.optim.adamw import adamw  # the AdamW class would import torch's compiler, for seconds

from parkfed.config.recipe import TrainingConfig
from parkfed.hardware import has_bfloat16
from parkfed.strategies.base import Penalty
from parkfed.student.split import SplitStudent
from parkfed.weights import Weights

_WARM_UP = 0.05  # the share of a run in which the learning rate rises
_FINAL_RATE = 0.02
_MAX_GRADIENT_NORM = 10


@dataclass(frozen=True)
class Term:
    """One source of labels in the loss."""

    weight: float
    loss: Callable[[], torch.Tensor]
    """On a new batch at each call."""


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


def distil(
    student: SplitStudent,
    terms: Sequence[Term],
    rates: Sequence[float],
    optimiser: Optimiser,
    config: TrainingConfig,
    penalty: Penalty | None = None,
) -> float:
    """Take one step at each learning rate, and return the mean loss."""
    parameters = student.parameters()
    in_bfloat16 = config.bfloat16 and has_bfloat16(student.device)
    losses = []
    for rate in rates:
        with torch.autocast(student.device.type, torch.bfloat16, enabled=in_bfloat16):
            loss = torch.stack([t.weight * t.loss() for t in terms]).sum()
        (loss + penalty(parameters) if penalty else loss).backward()
        torch.nn.utils.clip_grad_norm_(parameters.values(), _MAX_GRADIENT_NORM)
        optimiser.step(rate)
        losses.append(loss.detach())
    return float(torch.stack(losses).mean())


def learning_rates(config: TrainingConfig, examples: int, round: int, rounds: int) -> list[float]:
    """One for each step of a round: its stretch of a warm-up and a cosine that span the run."""
    steps = (
        math.ceil(config.epochs * examples / config.batch_size) if config.epochs else config.steps
    )
    return cosine_rates(
        config.learning_rate, (round - 1 + (np.arange(steps) + 0.5) / steps) / rounds
    )


def cosine_rates(peak: float, elapsed: NDArray[np.float64]) -> list[float]:
    """`elapsed` is the share of the training that is over at each step."""
    cosine = _FINAL_RATE + (1 - _FINAL_RATE) * (1 + np.cos(np.pi * elapsed)) / 2
    return list((peak * np.minimum(1, elapsed / _WARM_UP) * cosine).tolist())
