"""Fixed cameras learn to detect vehicles with no human labels.

`load_recipe` and `simulate` make a run, `read_summary` reads its results, and a `TrainedCamera`
predicts with one of its students. Each name is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from parkfed.library_switches import switch_off_unasked_calls

_HOMES = {
    "FrameResult": "parkfed.spotter",
    "ParkfedError": "parkfed.errors",
    "Recipe": "parkfed.config",
    "Summary": "simulations.summary",
    "TrainedCamera": "orchestrator.trained_camera",
    "load_recipe": "parkfed.recipes",
    "read_summary": "simulations.results",
    "simulate": "simulations.simulate",
}

__all__ = [
    "FrameResult",
    "ParkfedError",
    "Recipe",
    "Summary",
    "TrainedCamera",
    "load_recipe",
    "read_summary",
    "simulate",
]

if TYPE_CHECKING:
    from orchestrator.trained_camera import TrainedCamera
    from parkfed.config import Recipe
    from parkfed.errors import ParkfedError
    from parkfed.recipes import load_recipe
    from parkfed.spotter import FrameResult
    from simulations.results import read_summary
    from simulations.simulate import simulate
    from simulations.summary import Summary
else:  # hidden from type checkers, which would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'parkfed' has no attribute '{name}'")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__


switch_off_unasked_calls()
