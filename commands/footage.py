"""The frames that a command works on."""

from pathlib import Path

from parkfed.errors import ParkfedError
from parkfed.media.frames import find_frames
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.datasets.loading import load_dataset


def frames_in(folder: Path) -> list[Path]:
    if not (frames := find_frames(folder)):
        raise ParkfedError(f"{folder} has no picture. Point --frames at a folder of them.")
    return frames


def training_frames(run: RunFolder, camera: str) -> list[Path]:
    if run.history():
        raise ParkfedError("A real fleet's frames stay on its boards. Give some with --frames.")
    recipe = run.recipe()
    if camera not in (cameras := load_dataset(recipe.data, recipe.classes).cameras):
        raise ParkfedError(f"The run's data no longer has {camera}. Give frames with --frames.")
    return list(cameras[camera].train)
