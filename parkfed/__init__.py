"""Fixed cameras learn to detect vehicles with no human labels."""

from importlib import import_module
from typing import TYPE_CHECKING

from parkfed.library_switches import switch_off_unasked_calls

if TYPE_CHECKING:
    from orchestrator.trained_camera import TrainedCamera
    from parkfed.errors import ParkfedError
    from parkfed.recipes import load_recipe
    from simulations.simulate import simulate

__all__ = ["ParkfedError", "TrainedCamera", "load_recipe", "simulate"]

_HOMES = {
    "ParkfedError": "parkfed.errors",
    "TrainedCamera": "orchestrator.trained_camera",
    "load_recipe": "parkfed.recipes",
    "simulate": "simulations.simulate",
}

switch_off_unasked_calls()


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'parkfed' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
