"""Flower's central differential privacy, around a strategy that averages."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from flwr.serverapp import strategy as flower

from parkfed.config.recipe import PrivacyConfig
from parkfed.errors import ParkfedError, require_extra
from parkfed.protocol.flower_internals import gaussian_epsilon
from parkfed.strategies.base import Round, Strategy, Wrapper
from parkfed.strategies.flower_adapter import FlowerStrategy, apply_rule
from parkfed.student.spec import Part
from parkfed.weights import Weights, flatten, is_statistic


class Private(Wrapper):
    config: PrivacyConfig

    def aggregate(self, round: Round) -> Mapping[str, Weights]:
        rule = flower.DifferentialPrivacyServerSideFixedClipping(
            flower.FedAvg(),
            self.config.noise_multiplier,
            self.config.clipping_norm,
            len(round.updates),
        )
        # The noise is sized for cameras of equal weight.
        equals = [
            replace(update, examples=1, weights=_apart_from(round.common_model, update.weights))
            for update in round.updates
        ]
        return round.to_all(apply_rule(rule, round, equals))

    def shares(self, tensor: str, part: Part) -> bool:
        # Noise would drive variances negative, and without noise they would leak.
        return self.inner.shares(tensor, part) and not is_statistic(tensor)

    def epsilon(self, rounds: int) -> float:
        return gaussian_epsilon(self.config.noise_multiplier, rounds, self.config.delta)


def _apart_from(model: Weights, weights: Weights) -> Weights:
    """Flower's clipping divides by the norm of the change, which must therefore not be zero."""
    if np.array_equal(flatten(model), flatten(weights)):
        return {name: tensor + np.float32(1e-6) for name, tensor in weights.items()}
    return weights


def with_privacy(strategy: Strategy, config: PrivacyConfig) -> Private:
    require_extra("dp_accounting", "privacy", "federation.privacy")
    if not (
        isinstance(strategy, FlowerStrategy)
        and type(strategy).aggregate is FlowerStrategy.aggregate
        and type(strategy.build()).aggregate_train is flower.FedAvg.aggregate_train
    ):
        raise ParkfedError(
            "The privacy guarantee holds only for a plain average. "
            "Use fedavg, fedprox, fedbn, fedper, blend or finetune."
        )
    return Private(inner=strategy, config=config)
