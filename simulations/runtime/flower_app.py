"""What `flwr run` loads: the two apps, with the recipe taken from the run config."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

import ray
import torch
from flwr.app import Context

from parkfed.config.loading import load_recipe
from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.progress import show_messages
from parkfed.simulations.runtime.fleet import simulated_client_app
from parkfed.simulations.runtime.server_app import build_server_app
from parkfed.simulations.runtime.setup import Setup

# Flower's nodes ask Ray for no GPU by default, and Ray would then hide every GPU from them. This
# way they share one, as cameras do in one process. Flower loads the app before it starts Ray.
os.environ.setdefault("RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO", "0")


def _open_run(context: Context) -> tuple[RunFolder, Setup]:
    show_messages()
    setup = Setup.load(_recipe(context))
    out = _absolute(context, "out") or Path("runs", f"flwr-{context.run_id}")
    return RunFolder.start(out, setup.recipe, resume=bool(context.run_config["resume"])), setup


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


client_app = simulated_client_app()
server_app = build_server_app(_open_run)


@client_app.lifespan()
def _keep_to_the_cores_that_ray_gave(context: Context) -> Iterator[None]:
    cores = ray.get_runtime_context().get_assigned_resources()["CPU"]
    torch.set_num_threads(max(1, int(cores)))
    yield
