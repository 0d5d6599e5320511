"""What a fleet's student is worth to a camera that joins later."""

from pathlib import Path

from parkfed.config.loading import changed
from parkfed.config.recipe import Recipe
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.comparison.results import Newcomer
from parkfed.simulations.runtime.simulate import score_untrained, simulate
from parkfed.simulations.scoring.summary import Summary, mean_map50

LABEL_COUNTS = (0, 1, 2, 8)

_FINAL_SCORES_ONLY = {
    "scoring": {"oracle": False, "occupancy": False, "every_round": False, "other_cameras": False}
}


def join(
    camera: str, cameras: list[str], recipe: Recipe, local: Summary | None, folder: Path
) -> Newcomer:
    """Train a fleet without `camera`. It then trains by itself, with the steps that each had."""
    hostile = [name for name in recipe.federation.hostile_cameras if name != camera]
    others = {
        "data.cameras": [name for name in cameras if name != camera],
        "federation.hostile_cameras": hostile,
    }
    simulate(changed(recipe, others | _FINAL_SCORES_ONLY), folder / "fleet", resume=True)

    by_itself = {
        "strategy": "local",
        "data.cameras": [camera],
        "federation.privacy": None,
        "federation.hostile_cameras": [],
    }
    alone = changed(recipe, by_itself | _FINAL_SCORES_ONLY)
    fleet_student = RunFolder.open(folder / "fleet").fleet_student_file
    from_fleet = changed(alone, {"student.weights": str(fleet_student)})
    return Newcomer(
        camera=camera,
        seed=recipe.seed,
        from_fleet={n: _map50(from_fleet, n, folder / f"from-fleet-{n}") for n in LABEL_COUNTS},
        alone={n: _map50(alone, n, folder / f"alone-{n}") for n in LABEL_COUNTS},
        from_neighbours=mean_map50(local.cameras[camera].other_students.values() if local else ()),
    )


def _map50(recipe: Recipe, labels: int, out: Path) -> float:
    if labels:
        scores = simulate(changed(recipe, {"labels.frames": labels}), out, resume=True).student
    else:
        scores = score_untrained(recipe)
    return scores.map50 if scores else 0
