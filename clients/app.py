"""The ClientApp."""

from collections.abc import Callable
from typing import Protocol

from flwr.app import Context, Error, Message, RecordDict
from flwr.clientapp import ClientApp

from clients.camera import Camera
from clients.preparation import prepare
from clients.rounds import hand_over_student, train
from clients.workspace import Workspace
from parkfed.config import Recipe
from parkfed.errors import ParkfedError
from parkfed.messages import CameraRequest, Collect, Hello, Introduction, Prepare
from strategies.base import Strategy

_REFUSED = 2  # Flower's code for an error that the ClientApp raised

Handler = Callable[[Camera, Strategy, RecordDict], RecordDict]


class Site(Protocol):
    """Where a node's cameras come from: a dataset in simulation."""

    def camera_names(self, run: str, context: Context) -> list[str]: ...

    def camera(self, run: str, name: str) -> Camera: ...

    def strategy(self, recipe: Recipe, camera: str) -> Strategy: ...


def build_client_app(site: Site) -> ClientApp:
    app = ClientApp(mods=[_report_mistakes])

    def answer(message: Message, handler: Handler, recipe: Recipe | None = None) -> Message:
        request = CameraRequest.unpack(message.content)
        camera = site.camera(request.run, request.camera)
        strategy = site.strategy(recipe or Workspace(camera.run_folder).plan().recipe, camera.name)
        return Message(handler(camera, strategy, message.content), reply_to=message)

    @app.query(Hello.action)
    def on_hello(message: Message, context: Context) -> Message:
        names = site.camera_names(Hello.unpack(message.content).run, context)
        return Message(Introduction(cameras=names).pack(), reply_to=message)

    @app.train(Prepare.action)
    def on_prepare(message: Message, context: Context) -> Message:
        return answer(message, prepare, Prepare.unpack(message.content).recipe)

    @app.train()
    def on_train(message: Message, context: Context) -> Message:
        return answer(message, train)

    @app.query(Collect.action)
    def on_collect(message: Message, context: Context) -> Message:
        return answer(message, hand_over_student)

    return app


def _report_mistakes(
    message: Message, context: Context, call_next: Callable[[Message, Context], Message]
) -> Message:
    """Flower would wrap the message in a traceback."""
    try:
        return call_next(message, context)
    except ParkfedError as error:
        return Message(Error(_REFUSED, str(error)), reply_to=message)
