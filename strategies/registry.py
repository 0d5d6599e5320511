"""Finds a strategy by name, by entry point, by `module:Class` or by `file.py:Class`."""

import importlib.util
import sys
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from flwr.serverapp import strategy as flower

from parkfed.config.recipe import Recipe, StrategyConfig
from parkfed.config.validation import validate
from parkfed.errors import ParkfedError, first_line
from parkfed.strategies.base import Strategy
from parkfed.strategies.flower_adapter import StockStrategy
from parkfed.strategies.privacy import with_privacy

ENTRY_POINT_GROUP = "parkfed.strategies"
BUILT_IN = {
    "local": "parkfed.strategies.local:Local",
    "fedavg": "parkfed.strategies.fedavg:FedAvg",
    "blend": "parkfed.strategies.blend:Blend",
    "fedprox": "parkfed.strategies.fedprox:FedProx",
    "fedavgm": "parkfed.strategies.fedavgm:FedAvgM",
    "fedadam": "parkfed.strategies.fedadam:FedAdam",
    "fedbn": "parkfed.strategies.fedbn:FedBN",
    "fedper": "parkfed.strategies.fedper:FedPer",
    "finetune": "parkfed.strategies.finetune:FineTune",
    "clustered": "parkfed.strategies.clustered:Clustered",
    "median": "parkfed.strategies.median:Median",
    "trimmed-mean": "parkfed.strategies.trimmed_mean:TrimmedMean",
    "pooled": "parkfed.strategies.pooled:Pooled",
}

_TOP_LEVEL_IN_0_1 = {"clients", "commands", "configs", "orchestrator", "simulations", "strategies"}


@cache
def known_strategies() -> dict[str, str]:
    """Each short name, with the `module:Class` that it stands for."""
    plugins = entry_points(group=ENTRY_POINT_GROUP)
    return BUILT_IN | {point.name: point.value for point in plugins if point.name not in BUILT_IN}


def strategy_of(recipe: Recipe) -> Strategy:
    strategy = load_strategy(recipe.strategy)
    privacy = recipe.federation.privacy
    return with_privacy(strategy, privacy) if privacy else strategy


def load_strategy(config: StrategyConfig) -> Strategy:
    found, settings = find_class(config.name), config.model_extra or {}
    if issubclass(found, Strategy):
        return validate(found, settings, f"Strategy {config.name}", within="strategy")
    stock = StockStrategy(rule=found, arguments=settings)
    try:
        stock.build()
    except (TypeError, ValueError) as error:
        raise ParkfedError(f"Strategy {config.name}: {first_line(error)}") from error
    return stock


def find_class(name: str) -> type[Any]:
    target = f"parkfed.{name}" if _is_built_in_of_0_1(name) else known_strategies().get(name, name)
    source, _, class_name = target.rpartition(":")
    if class_name.endswith(".py"):
        raise ParkfedError(f"Name the strategy's class too, as in {name}:MyStrategy.")
    if not source:
        guesses = get_close_matches(name.lower(), known_strategies(), n=1)
        hint = f"Did you mean {guesses[0]}?" if guesses else "`parkfed strategies` lists them."
        raise ParkfedError(f"There is no strategy '{name}'. {hint}")
    try:
        module = (
            _load_file(Path(source).resolve()) if source.endswith(".py") else import_module(source)
        )
    except (AttributeError, ImportError, OSError, SyntaxError) as error:
        reason = f"{first_line(error)}{_import_advice(error, source)}"
        raise ParkfedError(f"Cannot load the strategy {name}: {reason}") from error
    found = getattr(module, class_name, None)
    if not (isinstance(found, type) and issubclass(found, Strategy | flower.Strategy)):
        raise ParkfedError(
            f"{source} has no subclass of Strategy named {class_name}. "
            "Derive it from parkfed.strategies.Strategy."
        )
    return found


def _is_built_in_of_0_1(name: str) -> bool:
    """A recipe stored by 0.1 may say `strategies.fedprox:FedProx`. A user's own module wins."""
    if f"parkfed.{name}" not in BUILT_IN.values():
        return False
    try:
        spec = importlib.util.find_spec(name.partition(":")[0])
    except ImportError:
        return True
    # In a checkout and in Flower's bundle, that name leads to our own file.
    return not (spec and spec.origin) or Path(spec.origin).parent.samefile(Path(__file__).parent)


def _import_advice(error: Exception, source: str) -> str:
    """What to change in a strategy that imports parkfed's folders as 0.1 named them."""
    if isinstance(error, AttributeError):
        module = error.obj.__name__ if isinstance(error.obj, ModuleType) else ""
    else:
        module = (error.name or "") if isinstance(error, ImportError) else ""
    folder = module.partition(".")[0]
    is_itself_missing = isinstance(error, ModuleNotFoundError) and f"{source}.".startswith(
        f"{module}."
    )
    if folder not in _TOP_LEVEL_IN_0_1 or is_itself_missing:
        return ""
    return (
        f"\nparkfed's `{folder}` is now `parkfed.{folder}`: "
        f"change `from {folder}` to `from parkfed.{folder}` in {source}."
    )


@cache  # once a process, so that an edit cannot change a run half way
def _load_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"parkfed_user_strategy_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python file")
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module  # pydantic looks a class's module up by name
    spec.loader.exec_module(module)
    return module
