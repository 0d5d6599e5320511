"""Fixed cameras learn to detect vehicles with no human labels.

`load_recipe` and `simulate` make a run, `read_summary` reads its results, and a `TrainedCamera`
predicts with one of its students. Each name is imported when it is first used.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from parkfed.library_switches import switch_off_unasked_calls

# `parkfed.strategies` and the other top-level folders are links, which Flower's app bundle leaves
# out. There the folders lie beside this one.
if not Path(__file__).with_name("strategies").is_dir():
    __path__.append(str(Path(__file__).parents[1]))

_HOMES = {
    "FrameResult": "parkfed.analyser",
    "ParkfedError": "parkfed.errors",
    "Recipe": "parkfed.config.recipe",
    "Summary": "parkfed.simulations.scoring.summary",
    "TrainedCamera": "parkfed.orchestrator.trained_camera",
    "load_recipe": "parkfed.config.loading",
    "read_summary": "parkfed.simulations.scoring.summary",
    "simulate": "parkfed.simulations.runtime.simulate",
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
    from parkfed.analyser import FrameResult
    from parkfed.config.loading import load_recipe
    from parkfed.config.recipe import Recipe
    from parkfed.errors import ParkfedError
    from parkfed.orchestrator.trained_camera import TrainedCamera
    from parkfed.simulations.runtime.simulate import simulate
    from parkfed.simulations.scoring.summary import Summary, read_summary
else:  # hidden from type checkers, which would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'parkfed' has no attribute '{name}'")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__


switch_off_unasked_calls()
