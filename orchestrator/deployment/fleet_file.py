"""Reads a fleet file, and all that it names, before anything is written."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from parkfed.config.deployment import FleetSettings
from parkfed.config.loading import changed, recipe_within
from parkfed.config.recipe import Recipe
from parkfed.config.validation import validate
from parkfed.errors import ParkfedError
from parkfed.protocol.addresses import host_and_port
from parkfed.slots.files import read_slots
from parkfed.slots.outlines import Slots
from parkfed.storage.yaml_files import Values, read_yaml
from parkfed.strategies.pooled import Pooled
from parkfed.strategies.registry import find_class, strategy_of


@dataclass(frozen=True)
class FleetFile:
    settings: FleetSettings
    recipe: Recipe
    slots: dict[str, Slots]

    @classmethod
    def read(cls, path: Path) -> Self:
        values = _with_defaults(read_yaml(path))
        settings = validate(FleetSettings, values, str(path))
        if len({name.casefold() for name in settings.cameras}) < len(values["cameras"]):
            raise ParkfedError(f"{path}: two cameras have nearly the same name. Rename one.")
        if (settings.quorum or 0) > len(settings.cameras):
            raise ParkfedError(f"{path}: quorum is more than the number of cameras. Lower it.")
        recipe = recipe_within(path, settings.recipe)
        _refuse_what_only_simulates(recipe)
        oracle = host_and_port(settings.oracle.host or settings.server, settings.oracle.port)
        slots = {
            name: read_slots(path.parent / Path(camera.slots).expanduser())
            for name, camera in settings.cameras.items()
            if camera.slots
        }
        return cls(settings, changed(recipe, {"oracle.address": oracle}), slots)


def _with_defaults(values: Values) -> Values:
    """`defaults` holds for every camera, and a camera may be given as its source alone."""
    defaults, cameras = values.pop("defaults", None) or {}, values.get("cameras")
    if not isinstance(cameras, dict):
        return values
    sections = {n: {"source": c} if isinstance(c, str) else c for n, c in cameras.items()}
    return values | {"cameras": {n: _camera(defaults, c or {}) for n, c in sections.items()}}


def _overlaid(base: Any, top: Any) -> Any:
    if not isinstance(top, dict) or base is None:
        return top
    if not isinstance(base, dict):
        return base  # for the schema to refuse
    return base | {key: _overlaid(base.get(key), value) for key, value in top.items()}


def _camera(defaults: Any, own: Any) -> Any:
    """A camera's own settings replace the defaults, but its masks add to theirs."""
    camera = _overlaid(defaults, own)
    match defaults, own:
        case {"masks": list(common)}, {"masks": list() | None as added}:
            camera["masks"] = common + (added or [])
        case {"masks": malformed}, {"masks": list()} if malformed is not None:
            camera["masks"] = malformed  # for the schema to refuse
    return camera


def _refuse_what_only_simulates(recipe: Recipe) -> None:
    strategy_of(recipe)
    faults = {
        "The strategy pooled": issubclass(find_class(recipe.strategy.name), Pooled),
        "training.alpha above 0": recipe.training.alpha > 0,
        "labels.frames=all": recipe.labels.frames == "all",
        "federation.hostile_cameras": bool(recipe.federation.hostile_cameras),
    }
    for setting, is_used in faults.items():
        if is_used:
            raise ParkfedError(f"{setting} is for simulations. Change the fleet's recipe.")
