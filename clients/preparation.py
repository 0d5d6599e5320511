"""Before round 1: a camera picks its frames and has them labelled."""

from pathlib import Path

from flwr.app import RecordDict

from clients.camera import Camera
from clients.frame_choice import choose_frames
from clients.label_store import LabelStore, StoredLabels
from clients.workspace import Memory, Plan, Workspace, digest_of
from parkfed import wire
from parkfed.config import Recipe
from parkfed.errors import ParkfedError
from parkfed.messages import MODEL, Prepare, Prepared
from parkfed.oracle.client import connect
from parkfed.weights import select
from strategies.base import Strategy, shared_tensors


def prepare(camera: Camera, strategy: Strategy, content: RecordDict) -> RecordDict:
    request = Prepare.unpack(content)
    recipe, blueprint = request.recipe, request.blueprint
    alpha = recipe.training.alpha
    if alpha > 0 and not camera.human_labels:
        raise ParkfedError("No training frame has human labels. Set training.alpha=0, or add some.")
    labels, report = _ask_oracle(camera, recipe) if alpha < 1 else ({}, Prepared())

    start = wire.decode(content.array_records[MODEL])
    plan = Plan(
        recipe=recipe,
        blueprint=blueprint,
        oracle_labels=labels,
        starting_digest=digest_of(blueprint, start),
    )
    memory = Memory(select(start, blueprint.is_trained), shared_tensors(strategy, blueprint, start))
    Workspace(camera.run_folder).begin(plan, start, memory)
    return report.pack()


def _ask_oracle(camera: Camera, recipe: Recipe) -> tuple[dict[Path, StoredLabels], Prepared]:
    choice = choose_frames(camera.frames, recipe.labels.frames)
    if not choice.frames:
        raise ParkfedError(" ".join(["No training frame can be read.", *choice.skipped[:1]]))
    with connect(recipe) as oracle:
        store = LabelStore(camera.label_folder, oracle)
        labels = {
            frame: StoredLabels.of(store.labels(frame).above(recipe.labels.min_score))
            for frame in choice.frames
        }
    return labels, Prepared(
        labelled_frames=len(labels),
        oracle_calls=oracle.calls,
        oracle_bytes=oracle.bytes_sent,
        skipped_frames=choice.skipped,
    )
