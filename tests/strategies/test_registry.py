import sys

import pytest

from parkfed.config.recipe import Recipe, StrategyConfig
from parkfed.errors import ParkfedError
from parkfed.strategies.fedprox import FedProx
from parkfed.strategies.median import Median
from parkfed.strategies.privacy import Private
from parkfed.strategies.registry import known_strategies, load_strategy, strategy_of


def load(name, **values):
    return load_strategy(StrategyConfig(name=name, **values))


@pytest.mark.parametrize("name", ["fedprox", "parkfed.strategies.fedprox:FedProx"])
def test_by_name_or_import_path(name):
    assert load(name, mu=0.3) == FedProx(mu=0.3)


def test_a_file_is_loaded_without_touching_the_import_path(tmp_path):
    file, before = tmp_path / "json.py", (list(sys.path), sys.modules["json"])
    file.write_text("from parkfed.strategies import Strategy\nclass Mine(Strategy): dial: int = 1")
    assert load(f"{file}:Mine", dial="4").dial == 4
    assert (sys.path, sys.modules["json"]) == before


def test_an_entry_point_adds_a_name_but_cannot_replace_ours(tmp_path, monkeypatch, request):
    package = tmp_path / "plugin-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[parkfed.strategies]\nmine = parkfed.strategies.median:Median\n"
        "fedprox = parkfed.strategies.local:Local\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    known_strategies.cache_clear()
    request.addfinalizer(known_strategies.cache_clear)
    assert (load("mine"), load("fedprox")) == (Median(), FedProx())


def test_a_recipe_with_privacy_wraps_its_strategy():
    strategy = strategy_of(Recipe(strategy="fedprox", federation={"privacy": {}}))
    assert isinstance(strategy, Private)
    assert strategy.inner == FedProx()


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("FedAverage", {}, "Did you mean fedavg"),
        ("zzz", {}, "`parkfed strategies` lists them"),
        ("no_such_module:Mine", {}, "No module named 'no_such_module'"),
        ("missing.py:Mine", {}, "Cannot load the strategy missing.py:Mine"),
        ("mine.py", {}, "as in mine.py:MyStrategy"),
        ("pathlib:Path", {}, "no subclass of Strategy named Path"),
        ("fedprox", {"muu": 1}, "no setting strategy.muu. Did you mean mu"),
        ("fedavg", {"mu": 1}, "The settings there are: none"),
        ("blend", {"amount": 2}, "strategy.amount is 2"),
        ("fedper", {"shared": ["tail"]}, "'backbone', 'neck' or 'head'"),
        ("flwr.serverapp.strategy:FedYogi", {"etta": 1}, "etta"),
        ("flwr.serverapp.strategy:QFedAvg", {}, "client_learning_rate"),
    ],
)
def test_a_mistake_is_named(name, values, message):
    with pytest.raises(ParkfedError, match=message):
        load(name, **values)
