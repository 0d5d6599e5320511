"""The fleet's own Flower app, signed, and the settings with which `flwr` finds its SuperLink."""

import shlex
from pathlib import Path

import tomli_w

from parkfed.config.loading import changed
from parkfed.config.recipe import Recipe
from parkfed.library_switches import SWITCHES
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.protocol.flower_internals import pack_app
from parkfed.protocol.signed_apps import SIGNATURE_FILE, signature_of
from parkfed.storage.files import write_atomically

_STRATEGY_MODULE = "fleet_strategy"
_PROJECT = """\
# Written by `parkfed init`. The code is that of the parkfed installed on each machine.
[project]
name = "parkfed-fleet"
version = "1.0.0"
description = "A fleet of parkfed cameras"
license = "AGPL-3.0-only"

[tool.flwr.app]
publisher = "parkfed"

[tool.flwr.app.components]
serverapp = "parkfed.orchestrator.deployment.server_app:server_app"
clientapp = "parkfed.clients.board.client_app:client_app"
"""


def write_flower_project(folder: FleetFolder) -> None:
    write_atomically(folder.app / "pyproject.toml", _PROJECT)
    file, _ = _strategy_file(folder.manifest().recipe)
    if file:
        write_atomically(folder.app / f"{_STRATEGY_MODULE}.py", file.read_bytes())
    signature = signature_of(pack_app(folder.app), folder.credentials.key())
    write_atomically(folder.app / SIGNATURE_FILE, signature)
    variables = {name: value for name, value in SWITCHES.items() if name.startswith("FLWR_")}
    variables["FLWR_HOME"] = str(folder.flower_home)
    exports = [f"export {name}={shlex.quote(value)}\n" for name, value in variables.items()]
    write_atomically(folder.path / "flower.sh", "".join(exports))


def write_connection(folder: FleetFolder, address: str) -> None:
    connection = {"address": address, "root-certificates": str(folder.credentials.authority_file)}
    config = {"superlink": {"default": "fleet", "fleet": connection}}
    write_atomically(folder.flower_home / "config.toml", tomli_w.dumps(config))


def as_shipped(recipe: Recipe) -> Recipe:
    """A strategy in a file of the server's travels to the boards as a module of the app."""
    file, class_name = _strategy_file(recipe)
    if not file:
        return recipe
    strategy = recipe.strategy.model_dump() | {"name": f"{_STRATEGY_MODULE}:{class_name}"}
    return changed(recipe, {"strategy": strategy})


def _strategy_file(recipe: Recipe) -> tuple[Path | None, str]:
    place, _, class_name = recipe.strategy.name.rpartition(":")
    return Path(place) if place.endswith(".py") else None, class_name
