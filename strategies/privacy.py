"""Flower's central differential privacy, around a strategy that averages."""

from collections.abc import Mapping
from dataclasses import replace

from flwr.serverapp import strategy as flower

from parkfed.config import PrivacyConfig
from parkfed.errors import ParkfedError, require_extra
from parkfed.flower_internals import gaussian_epsilon
from parkfed.student.blueprint import Part
from parkfed.weights import Weights, is_statistic
from strategies.base import Round, Strategy, Wrapper
from strategies.flower_adapter import FlowerStrategy, apply_rule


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
        equals = [replace(update, examples=1) for update in round.updates]
        return round.to_all(apply_rule(rule, round, equals))

    def shares(self, tensor: str, part: Part) -> bool:
        # Noise would drive variances negative, and without noise they would leak.
        return self.inner.shares(tensor, part) and not is_statistic(tensor)

    def epsilon(self, rounds: int) -> float:
        return gaussian_epsilon(self.config.noise_multiplier, rounds, self.config.delta)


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
