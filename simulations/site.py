"""Hands the ClientApp its cameras from a dataset."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from flwr.app import Context

from clients.camera import Camera
from clients.frame_choice import choose_frames
from orchestrator.run_folder import RunFolder
from parkfed.config import Recipe
from parkfed.files import cache_dir
from simulations.datasets.dataset import Dataset
from simulations.datasets.loading import load_dataset
from simulations.hostile import Hostile
from strategies.base import Strategy
from strategies.pooled import Pooled
from strategies.registry import find_class, strategy_of

POOL = "pooled"


def label_folder() -> Path:
    """Simulated cameras keep their labels together, so that every run shares them."""
    return cache_dir() / "labels"


def is_pooled(recipe: Recipe) -> bool:
    return issubclass(find_class(recipe.strategy.name), Pooled)


class SimulatedSite:
    def camera_names(self, run: str, context: Context) -> list[str]:
        """One camera a node, or several if Flower was given fewer nodes than there are cameras."""
        node, nodes = (int(context.node_config[key]) for key in ("partition-id", "num-partitions"))
        return list(cameras_of(run))[node::nodes]

    def camera(self, run: str, name: str) -> Camera:
        return cameras_of(run)[name]

    def strategy(self, recipe: Recipe, camera: str) -> Strategy:
        strategy = strategy_of(recipe)
        return Hostile(inner=strategy) if camera in recipe.federation.hostile_cameras else strategy


@lru_cache(maxsize=1)
def cameras_of(run: str) -> dict[str, Camera]:
    folder = RunFolder.open(Path(run))
    recipe = folder.recipe()
    dataset = load_dataset(recipe.data, recipe.classes)
    cameras = [_camera(name, dataset, recipe, folder) for name in dataset.cameras]
    if is_pooled(recipe):
        cameras = [_pool(cameras, recipe)]
    return {camera.name: camera for camera in cameras}


def _camera(name: str, dataset: Dataset, recipe: Recipe, folder: RunFolder) -> Camera:
    frames = dataset.cameras[name].train
    # The only way by which a human label can reach training.
    boxes = dataset.truth(name).boxes if recipe.training.alpha > 0 else {}
    human_labels = {frame: boxes[frame] for frame in frames if frame in boxes}
    return Camera(name, frames, label_folder(), folder.state / "cameras" / name, human_labels)


def _pool(cameras: list[Camera], recipe: Recipe) -> Camera:
    """One camera with the very frames that each would have chosen."""
    choices = [choose_frames(camera.frames, recipe.labels.frames) for camera in cameras]
    return replace(
        cameras[0],
        name=POOL,
        frames=[frame for choice in choices for frame in choice.frames],
        human_labels={f: boxes for camera in cameras for f, boxes in camera.human_labels.items()},
    )
