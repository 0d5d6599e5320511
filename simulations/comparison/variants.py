"""What is compared: a strategy's name, perhaps with settings, as in `blend[amount=0.2]`."""

import hashlib
import re

from parkfed.config.loading import changed, with_settings
from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.strategies.registry import known_strategies

_OUTSIDE_BRACKETS = re.compile(r",(?![^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*\])")


def split_variants(text: str) -> list[str]:
    if text == "all":
        return list(known_strategies())
    names = [name.strip() for name in _OUTSIDE_BRACKETS.split(text) if name.strip()]
    if not names:
        raise ParkfedError("--strategies needs names, as in local,fedavg.")
    return list(dict.fromkeys(names))


def recipe_for(variant: str, recipe: Recipe) -> Recipe:
    """A key without a dot is the strategy's own, and any other is the recipe's."""
    name, _, inside = variant.removesuffix("]").partition("[")
    settings = [each.strip() for each in _OUTSIDE_BRACKETS.split(inside) if each.strip()]
    in_full = [each if "." in each.partition("=")[0] else f"strategy.{each}" for each in settings]
    return with_settings(changed(recipe, {"strategy": name}), in_full)


def folder_name(variant: str) -> str:
    if re.fullmatch(r"[\w-]+", variant):
        return variant
    readable = re.sub(r"\W+", "-", variant).strip("-")[-40:]
    return f"{readable}-{hashlib.sha256(variant.encode()).hexdigest()[:6]}"
