"""The two Flower apps of a simulation. `flwr run` and `parkfed simulate` both run these."""

import logging
import shlex
from pathlib import Path

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from clients.app import build_client_app
from orchestrator.run_folder import RunFolder
from parkfed.config import Recipe
from parkfed.errors import ParkfedError
from parkfed.progress import console, show_messages
from parkfed.recipes import load_recipe
from simulations.server_main import run_simulation
from simulations.setup import Setup
from simulations.site import SimulatedSite
from simulations.summary import Summary
from simulations.tables import run_table

log = logging.getLogger(__name__)

client_app = build_client_app(SimulatedSite())
server_app = ServerApp()


@server_app.main()
def main(grid: Grid, context: Context) -> None:
    show_messages()
    options = context.run_config
    setup = Setup.load(_recipe(context))
    out = _absolute(context, "out") or Path("runs", f"flwr-{context.run_id}")
    run = RunFolder.start(out, setup.recipe, resume=bool(options["resume"]))
    run_simulation(grid, run, setup)
    console.print(run_table(Summary.read(run), setup.recipe))
    log.info("The run is in %s", run.path)


def _recipe(context: Context) -> Recipe:
    options = {key: str(value) for key, value in context.run_config.items() if value != ""}
    seed = [f"seed={options['seed']}"] if "seed" in options else []
    return load_recipe(
        options.get("recipe"),
        data=_absolute(context, "data"),
        strategy=options.get("strategy"),
        settings=[*seed, *shlex.split(options.get("set", ""))],
    )


def _absolute(context: Context, option: str) -> Path | None:
    text = str(context.run_config[option])
    if text and not Path(text).is_absolute():
        raise ParkfedError(f"Flower runs the app from another folder. Give '{option}' in full.")
    return Path(text) if text else None
