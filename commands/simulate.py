from pathlib import Path
from typing import Annotated

from typer import Option

from parkfed.commands.options import Data, RecipeName, Settings, new_folder
from parkfed.errors import ParkfedError


def simulate(
    recipe: RecipeName = None,
    data: Data = None,
    strategy: Annotated[
        str | None, Option(metavar="NAME", help="One of `parkfed strategies`, or file.py:Class.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The same seed, the same result.")] = None,
    out: Annotated[Path | None, Option(metavar="RUN", help="The folder to write.")] = None,
    settings: Settings = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
) -> None:
    """Train and score every camera's student in this process."""
    from parkfed.config.loading import load_recipe
    from parkfed.orchestrator.run_folder import RunFolder
    from parkfed.progress import console, print_result

    if resume and not out:
        raise ParkfedError("--resume needs --out, the folder of the run to continue.")
    out = out or new_folder("run")
    if resume and not (recipe or data):
        recipe = str(RunFolder.open(out).recipe_file)
    loaded = load_recipe(recipe, data=data, strategy=strategy, seed=seed, settings=settings or ())
    console.print(f"Run: {out}", soft_wrap=True)

    from parkfed.simulations.runtime.simulate import simulate
    from parkfed.simulations.scoring.tables import run_table

    summary = simulate(loaded, out, resume=resume)
    print_result(run_table(summary, loaded))
    if len(summary.problems) == len(summary.cameras):
        camera, problem = next(iter(summary.problems.items()))
        raise ParkfedError(f"No camera has learned.\n{camera}: {problem}")
