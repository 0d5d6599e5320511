"""The ClientApp."""

from collections.abc import Callable, Sequence
from typing import Protocol

from flwr.app import Context, Error, Message, RecordDict
from flwr.clientapp import ClientApp

from parkfed.clients.camera import Camera
from parkfed.clients.training.rounds import hand_over_student, prepare, train
from parkfed.clients.training.workspace import Plan, UnpreparedError, Workspace
from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.protocol.messages import FAILED, UNPREPARED, CameraRequest, Collect, Prepare
from parkfed.strategies.base import Strategy

Handler = Callable[[Camera, Plan, Strategy, RecordDict], RecordDict]
Next = Callable[[Message, Context], Message]
Mod = Callable[[Message, Context, Next], Message]


class CameraProvider(Protocol):
    """Where a node's cameras come from: a dataset, or a board."""

    def camera(self, run: str, name: str) -> Camera: ...

    def strategy(self, recipe: Recipe, camera: str) -> Strategy: ...


def build_client_app(site: CameraProvider, mods: Sequence[Mod] = ()) -> ClientApp:
    app = ClientApp(mods=[_report_mistakes, *mods])

    @app.train(Prepare.action)
    def on_prepare(message: Message, context: Context) -> Message:
        request = Prepare.unpack(message.content)
        camera = site.camera(request.run, request.camera)
        strategy = site.strategy(request.recipe, camera.name)
        return Message(prepare(camera, strategy, message.content), reply_to=message)

    def answer(message: Message, handler: Handler) -> Message:
        request = CameraRequest.unpack(message.content)
        camera = site.camera(request.run, request.camera)
        plan = Workspace(camera.run_folder).plan()
        strategy = site.strategy(plan.recipe, camera.name)
        return Message(handler(camera, plan, strategy, message.content), reply_to=message)

    @app.train()
    def on_train(message: Message, context: Context) -> Message:
        return answer(message, train)

    @app.query(Collect.action)
    def on_collect(message: Message, context: Context) -> Message:
        return answer(message, hand_over_student)

    return app


def _report_mistakes(message: Message, context: Context, call_next: Next) -> Message:
    """Flower would wrap the message in a traceback."""
    try:
        return call_next(message, context)
    except ParkfedError as error:
        code = UNPREPARED if isinstance(error, UnpreparedError) else FAILED
        return Message(Error(code, str(error)), reply_to=message)
