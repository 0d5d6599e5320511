"""Runs a comparison. Every run is a folder of its own, so it resumes wherever it stopped."""

import logging
from collections.abc import Sequence
from pathlib import Path

from parkfed.config.loading import changed
from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.comparison.newcomers import join
from parkfed.simulations.comparison.results import Comparison
from parkfed.simulations.comparison.tables import to_csv
from parkfed.simulations.comparison.variants import folder_name, recipe_for
from parkfed.simulations.report.comparison_report import write_comparison_report
from parkfed.simulations.runtime.setup import Setup
from parkfed.simulations.runtime.simulate import simulate
from parkfed.simulations.scoring.summary import Summary
from parkfed.storage.files import write_atomically

log = logging.getLogger(__name__)


def compare(
    recipe: Recipe, variants: Sequence[str], seeds: int, out: Path, *, newcomer_seeds: int = 1
) -> Comparison:
    """Seeds count up from the recipe's. The frames that are labelled do not depend on the seed."""
    recipe = changed(recipe, {"scoring.every_round": True, "scoring.other_cameras": True})
    recipes = {variant: recipe_for(variant, recipe) for variant in variants}
    for each in recipes.values():
        Setup.load(each)  # a mistake in the last one must not cost the time of all the others

    runs: dict[str, list[Summary]] = {variant: [] for variant in variants}
    for seed in range(recipe.seed, recipe.seed + seeds):
        for variant in variants:
            log.info("Comparing %s, seed %d", variant, seed)
            seeded = changed(recipes[variant], {"seed": seed})
            runs[variant].append(simulate(seeded, _run_path(out, variant, seed), resume=True))
    comparison = Comparison(recipe=recipe, runs=runs)
    best = comparison.ranking()[0]
    if not best.map50:
        raise ParkfedError(
            "No camera has test frames with objects in them, so nothing is compared."
        )
    _add_newcomers(comparison, recipes, min(seeds, newcomer_seeds), out)

    write_atomically(out / "comparison.json", comparison.model_dump_json(indent=1))
    write_atomically(out / "comparison.csv", to_csv(comparison))
    best_run = RunFolder.open(_run_path(out, best.strategy, recipe.seed))
    write_comparison_report(out / "report.html", comparison, best_run)
    return comparison


def _add_newcomers(
    comparison: Comparison, recipes: dict[str, Recipe], seeds: int, out: Path
) -> None:
    """They join a fleet of the recipe's own strategy, or else of the first federated one given."""
    first_runs = {each: RunFolder(_run_path(out, each, comparison.recipe.seed)) for each in recipes}
    federated = [each for each, run in first_runs.items() if run.fleet_student_file.exists()]
    results = next(iter(comparison.runs.values()))[0].cameras
    if not (seeds and federated and len(results) > 1):
        return
    # Not the best in the ranking, which would be a choice made on the test frames.
    own = comparison.recipe.strategy.name
    variant = comparison.fleet_strategy = own if own in federated else federated[0]
    for index in range(seeds):
        recipe = changed(recipes[variant], {"seed": comparison.recipe.seed + index})
        local = comparison.runs["local"][index] if "local" in comparison.runs else None
        for camera in (name for name, result in results.items() if result.student):
            log.info("%s joins a fleet trained without it, seed %d", camera, recipe.seed)
            folder = out / "newcomers" / folder_name(variant) / f"seed-{recipe.seed}" / camera
            comparison.newcomers.append(join(camera, list(results), recipe, local, folder))


def _run_path(out: Path, variant: str, seed: int) -> Path:
    return out / "runs" / folder_name(variant) / f"seed-{seed}"
