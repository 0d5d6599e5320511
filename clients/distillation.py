"""The training loop: L = alpha * L(human labels) + (1 - alpha) * L(oracle's labels)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from clients.batches import Batch
from clients.optimiser import Optimiser
from parkfed.config import TrainingConfig
from parkfed.hardware import has_bfloat16
from parkfed.student.split import SplitStudent
from strategies.base import Penalty

_WARM_UP = 0.05  # the share of a run in which the learning rate rises
_FINAL_RATE = 0.02
_MAX_GRADIENT_NORM = 10


@dataclass(frozen=True)
class Term:
    """One source of labels in the loss."""

    weight: float
    batches: Iterator[Batch]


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
            loss = torch.stack([t.weight * student.loss(*next(t.batches)) for t in terms]).sum()
        (loss + penalty(parameters) if penalty else loss).backward()
        torch.nn.utils.clip_grad_norm_(parameters.values(), _MAX_GRADIENT_NORM, foreach=True)
        optimiser.step(rate)
        losses.append(loss.detach())
    return float(torch.stack(losses).mean())


def learning_rates(config: TrainingConfig, examples: int, round: int, rounds: int) -> list[float]:
    """One for each step of a round: its stretch of a warm-up and a cosine that span the run."""
    steps = (
        math.ceil(config.epochs * examples / config.batch_size) if config.epochs else config.steps
    )
    elapsed = (round - 1 + (np.arange(steps) + 0.5) / steps) / rounds
    cosine = _FINAL_RATE + (1 - _FINAL_RATE) * (1 + np.cos(np.pi * elapsed)) / 2
    return list((config.learning_rate * np.minimum(1, elapsed / _WARM_UP) * cosine).tolist())
