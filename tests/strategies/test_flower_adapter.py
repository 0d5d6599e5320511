import numpy as np
import pytest
from flwr.serverapp import strategy as flower

from parkfed.config.recipe import StrategyConfig
from parkfed.errors import ParkfedError
from parkfed.strategies.base import Round, Update
from parkfed.strategies.flower_adapter import FlowerStrategy
from parkfed.strategies.registry import load_strategy

FEDAVG = "flwr.serverapp.strategy:FedAvg"


@pytest.mark.parametrize(
    ("setting", "value", "cure"),
    [
        ("fraction_train", 0.5, "federation.participation"),
        ("min_train_nodes", 5, "quorum"),
        ("min_available_nodes", 5, "quorum"),
        ("fraction_evaluate", 0.5, "scoring.every_round"),
        ("weighted_by_key", "frames", "names the records"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused_with_the_cure(setting, value, cure):
    with pytest.raises(ParkfedError, match=f"{setting}={value} .*{cure}"):
        load_strategy(StrategyConfig(name=FEDAVG, **{setting: value}))


def test_a_setting_that_asks_for_what_happens_anyway_is_accepted():
    config = StrategyConfig(name=FEDAVG, fraction_train=1.0, fraction_evaluate=0.0)
    assert load_strategy(config).build().fraction_evaluate == 0


def test_it_is_refused_inside_a_strategy_s_own_code_too():
    class Half(FlowerStrategy):
        def build(self):
            return flower.FedAvg(fraction_train=0.5)

    model = {"w": np.ones(2, np.float32)}
    with pytest.raises(ParkfedError, match=r"federation\.participation"):
        Half().aggregate(Round(1, {"a": model}, [Update("a", 1, model, model)]))
