import sys
from pathlib import Path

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


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A user's folder on the import path, in place of the checkout with its top-level folders."""
    elsewhere = [folder for folder in sys.path if not Path(folder, "strategies").is_dir()]
    monkeypatch.setattr(sys, "path", [str(tmp_path), *elsewhere])
    forget_the_user_s_modules()
    yield tmp_path
    forget_the_user_s_modules()


def forget_the_user_s_modules():
    for name in list(sys.modules):
        if name.partition(".")[0] in ("strategies", "mine"):
            del sys.modules[name]


@pytest.mark.parametrize("has_own_strategies", [False, True])
@pytest.mark.parametrize("is_file", [False, True])
@pytest.mark.parametrize(
    "old_import",
    [
        "from strategies import Strategy",
        "from strategies.base import Strategy",
        "import strategies; Strategy = strategies.Strategy",
    ],
)
def test_an_import_of_0_1_is_told_what_to_change(project, old_import, is_file, has_own_strategies):
    (project / "mine.py").write_text(f"{old_import}\nclass Mine(Strategy): ...")
    if has_own_strategies:
        (project / "strategies.py").touch()
    with pytest.raises(ParkfedError, match=r"change `from strategies` to `from parkfed\.strat"):
        load(f"{project / 'mine.py' if is_file else 'mine'}:Mine")


def test_a_missing_module_of_the_user_s_gets_no_such_advice(project):
    with pytest.raises(ParkfedError, match=r"No module named 'strategies'$"):
        load("strategies.mine:Mine")


def test_a_built_in_as_0_1_named_it_opens_in_the_checkout():
    assert load("strategies.fedprox:FedProx", mu=0.3) == FedProx(mu=0.3)
    forget_the_user_s_modules()


@pytest.mark.parametrize("own_file", ["mine.py", "strategies.py", "strategies/__init__.py"])
def test_a_built_in_as_0_1_named_it_opens_in_a_user_s_project(project, own_file):
    (project / own_file).parent.mkdir(exist_ok=True)
    (project / own_file).touch()
    assert load("strategies.fedprox:FedProx", mu=0.3) == FedProx(mu=0.3)


def test_a_user_s_module_of_that_name_is_not_passed_over(project):
    (project / "strategies").mkdir()
    text = "from parkfed.strategies import Strategy\nclass FedProx(Strategy): dial: int = 7"
    (project / "strategies/fedprox.py").write_text(text)
    assert load("strategies.fedprox:FedProx").dial == 7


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
        ("fedper", {"shared": ["tail"]}, "'backbone', 'neck', 'head' or 'slots'"),
        ("flwr.serverapp.strategy:FedYogi", {"etta": 1}, "etta"),
        ("flwr.serverapp.strategy:QFedAvg", {}, "client_learning_rate"),
    ],
)
def test_a_mistake_is_named(name, values, message):
    with pytest.raises(ParkfedError, match=message):
        load(name, **values)
