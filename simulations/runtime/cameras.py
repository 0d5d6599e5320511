"""Hands the ClientApp its cameras from a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from parkfed.clients.labelling.frame_choice import choose_frames
from parkfed.clients.labelling.label_store import LabelStore
from parkfed.clients.labelling.targets import Targets, make_targets
from parkfed.clients.labelling.training_set import TrainingSet, require_frames
from parkfed.clients.labelling.view_fitting import fit_view
from parkfed.clients.training.finishing import Finished
from parkfed.clients.training.workspace import Plan
from parkfed.config.recipe import Recipe
from parkfed.detections import Detections
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.protocol.messages import Prepared
from parkfed.protocol.oracle.client import connect
from parkfed.simulations.datasets.dataset import Dataset
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.slots.outlines import Slots
from parkfed.storage.cache import keep_while_exists
from parkfed.storage.files import cache_dir
from parkfed.strategies.base import CameraRound, Strategy, Wrapper
from parkfed.strategies.pooled import Pooled
from parkfed.strategies.registry import find_class, strategy_of
from parkfed.view import CameraView
from parkfed.weights import Weights

POOL = "pooled"
_FACTOR = np.float32(-10)


def label_folder() -> Path:
    """Simulated cameras keep their labels together, so that every run shares them."""
    return cache_dir() / "labels"


def is_pooled(recipe: Recipe) -> bool:
    return issubclass(find_class(recipe.strategy.name), Pooled)


@dataclass(frozen=True)
class SimulatedCamera:
    name: str
    frames: Sequence[Path]
    """The frames that it may train on, in order of time."""
    run_folder: Path
    human_labels: Mapping[Path, Detections] = field(default_factory=dict)
    slots: Slots | None = None

    def training_set(self, recipe: Recipe) -> TrainingSet:
        """All of them or none: a run with fewer labels would not repeat."""
        choice = choose_frames(self.frames, recipe.labels.frames)
        frames = require_frames(choice)
        with connect(recipe) as oracle:
            store = LabelStore(label_folder(), oracle)
            view = fit_view(frames, self.slots, store, recipe)
            labels = {frame: store.labels(frame, view) for frame in frames}
            targets = make_targets(labels, view, self.slots, store, recipe)
        report = Prepared(
            labelled_frames=len(labels),
            oracle_calls=oracle.calls,
            oracle_bytes=oracle.bytes_sent,
            skipped_frames=choice.skipped,
            view=view,
        )
        return TrainingSet(targets, report)

    def personal_weights(self, plan: Plan) -> Weights:
        return {}

    def adopt(self, plan: Plan, finished: Finished) -> bool:
        return False


@dataclass(frozen=True)
class Pool(SimulatedCamera):
    """One camera with the very frames that each would have chosen, each in its own view."""

    members: Sequence[SimulatedCamera] = ()

    def training_set(self, recipe: Recipe) -> TrainingSet:
        sets = [member.training_set(recipe) for member in self.members]
        report = Prepared(
            labelled_frames=sum(each.report.labelled_frames for each in sets),
            oracle_calls=sum(each.report.oracle_calls for each in sets),
            oracle_bytes=sum(each.report.oracle_bytes for each in sets),
            skipped_frames=[why for each in sets for why in each.report.skipped_frames],
        )
        views = {
            frame: each.report.view
            for member, each in zip(self.members, sets, strict=True)
            for frame in (*each.targets.boxes, *member.human_labels)
        }
        targets = Targets(
            {frame: boxes for each in sets for frame, boxes in each.targets.boxes.items()},
            {frame: slots for each in sets for frame, slots in each.targets.slots.items()},
        )
        return TrainingSet(targets, report, frame_views=views)


class SimulatedCameras:
    def camera(self, run: str, name: str) -> SimulatedCamera:
        return cameras_of(run)[name]

    def strategy(self, recipe: Recipe, camera: str) -> Strategy:
        strategy = strategy_of(recipe)
        return Hostile(inner=strategy) if camera in recipe.federation.hostile_cameras else strategy


@lru_cache(maxsize=1)
def cameras_of(run: str) -> dict[str, SimulatedCamera]:
    folder = RunFolder.open(Path(run))
    recipe = folder.recipe()
    dataset = load_dataset(recipe.data, recipe.classes)
    keep_while_exists(folder.state)  # a resumed run reads the same cached frames
    cameras = [_camera(name, dataset, recipe, folder) for name in dataset.cameras]
    if is_pooled(recipe):
        cameras = [_pool(cameras)]
    return {camera.name: camera for camera in cameras}


def _camera(name: str, dataset: Dataset, recipe: Recipe, folder: RunFolder) -> SimulatedCamera:
    frames = dataset.cameras[name].train
    # The only way by which a human label can reach training.
    boxes = dataset.truth(name).boxes if recipe.training.alpha > 0 else {}
    human_labels = {frame: boxes[frame] for frame in frames if frame in boxes}
    run_folder = folder.state / "cameras" / name
    return SimulatedCamera(name, frames, run_folder, human_labels, dataset.truth(name).slots)


def _pool(cameras: list[SimulatedCamera]) -> Pool:
    return Pool(
        name=POOL,
        frames=[frame for camera in cameras for frame in camera.frames],
        run_folder=cameras[0].run_folder,
        human_labels={f: boxes for camera in cameras for f, boxes in camera.human_labels.items()},
        members=cameras,
    )


def views_in_pool(run: str, recipe: Recipe) -> dict[str, CameraView]:
    """Those that the pool's cameras were trained in. The oracle is asked nothing again."""
    pool = cameras_of(run)[POOL]
    if not isinstance(pool, Pool) or recipe.training.alpha == 1:
        return {}
    return {member.name: member.training_set(recipe).report.view for member in pool.members}


class Hostile(Wrapper):
    """Sends its update with the sign flipped, at ten times the size."""

    def fit(self, camera: CameraRound) -> Weights:
        trained = self.inner.fit(camera)
        for name, before in camera.received.items():
            reversed_ = before + _FACTOR * (trained[name] - before)
            # A negative variance would get the whole update refused.
            trained[name] = np.abs(reversed_) if name.endswith(".running_var") else reversed_
        return trained
