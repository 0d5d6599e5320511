"""Runs a simulation in this process."""

from pathlib import Path

from flwr.app import Context, RecordDict

from parkfed.config.recipe import Recipe
from parkfed.metrics import Scores, mean_scores
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.runtime.cameras import cameras_of
from parkfed.simulations.runtime.fleet import simulated_client_app
from parkfed.simulations.runtime.grid import InProcessGrid
from parkfed.simulations.runtime.server_app import build_server_app, with_an_oracle
from parkfed.simulations.runtime.setup import Setup
from parkfed.simulations.scoring.evaluator import open_evaluator
from parkfed.simulations.scoring.summary import Summary


def simulate(recipe: Recipe, out: Path | str, *, resume: bool = False) -> Summary:
    """Train and score every camera's student, and write the run to the folder `out`."""
    setup = Setup.load(recipe)
    run = RunFolder.start(Path(out), recipe, resume=resume)
    cameras_of.cache_clear()  # another run may have had this folder
    grid = InProcessGrid(
        simulated_client_app(), len(cameras_of(str(run.path))), recipe.training.device
    )
    build_server_app(lambda _: (run, setup))(
        grid, Context(grid.run.run_id, 1, {}, RecordDict(), {})
    )
    return Summary.read(run)


def score_untrained(recipe: Recipe) -> Scores | None:
    """The mean scores of the recipe's starting student, as it is."""
    setup = Setup.load(recipe)
    with with_an_oracle(recipe) as served, open_evaluator(setup, served, {}) as evaluator:
        return mean_scores(map(evaluator.score_start, setup.dataset.cameras))
