"""Before its first round: a camera picks its frames and has them labelled."""

from flwr.app import RecordDict

from clients.camera import Camera
from clients.lessons import Lessons
from clients.workspace import Memory, Plan, Workspace, digest_of
from parkfed import wire
from parkfed.errors import ParkfedError
from parkfed.messages import MODEL, Prepare, Prepared
from parkfed.weights import select
from strategies.base import Strategy, shared_tensors


def prepare(camera: Camera, strategy: Strategy, content: RecordDict) -> RecordDict:
    request = Prepare.unpack(content)
    recipe, blueprint = request.recipe, request.blueprint
    alpha = recipe.training.alpha
    if alpha > 0 and not camera.human_labels:
        raise ParkfedError("No training frame has human labels. Set training.alpha=0, or add some.")
    lessons = camera.lessons(recipe) if alpha < 1 else Lessons({}, Prepared())

    start = wire.decode(content.array_records[MODEL])
    plan = Plan(
        recipe=recipe,
        blueprint=blueprint,
        oracle_labels=lessons.targets,
        unlabelled=lessons.unlabelled,
        base_digest=digest_of(blueprint, select(start, lambda n: not blueprint.is_trained(n))),
    )
    shared = shared_tensors(strategy, blueprint, start)
    own = select(start, blueprint.is_trained) | camera.personal_weights(plan) | shared
    Workspace(camera.run_folder).begin(plan, start, Memory(own, shared))
    return lessons.report.pack()


def catch_up(camera: Camera, plan: Plan) -> Plan:
    """Ask again for the labels that the oracle was away for, and replace deleted frames."""
    if not plan.unlabelled and all(frame.exists() for frame in plan.oracle_labels):
        return plan
    lessons = camera.lessons(plan.recipe)
    plan = plan.model_copy(
        update={"oracle_labels": lessons.targets, "unlabelled": lessons.unlabelled}
    )
    Workspace(camera.run_folder).revise(plan)
    return plan
