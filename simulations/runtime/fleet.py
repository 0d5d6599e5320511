"""A simulation's nodes, which say which cameras they have, since Flower's ids are random."""

import time
from collections.abc import Collection, Iterable, Mapping

from flwr.app import Context, Message
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid

from parkfed.clients.app import build_client_app
from parkfed.errors import ParkfedError
from parkfed.orchestrator.rounds.fleet import Fleet, describe_failures
from parkfed.protocol.messages import Header, Request
from parkfed.simulations.runtime.cameras import SimulatedCameras, cameras_of

_SECONDS_TO_CONNECT = 60


class Hello(Request):
    category, action = "query", "hello"


class Introduction(Header):
    cameras: list[str]


def simulated_client_app() -> ClientApp:
    app = build_client_app(SimulatedCameras())

    @app.query(Hello.action)
    def on_hello(message: Message, context: Context) -> Message:
        """One camera a node, or several if Flower was given fewer nodes than there are cameras."""
        node, nodes = (int(context.node_config[key]) for key in ("partition-id", "num-partitions"))
        names = list(cameras_of(Hello.unpack(message.content).run))[node::nodes]
        return Message(Introduction(cameras=names).pack(), reply_to=message)

    return app


class SimulatedFleet(Fleet):
    quorum = 1
    how_to_resume = "--resume continues from there"

    def __init__(self, grid: Grid, run: str, cameras: Collection[str], timeout: float) -> None:
        """Waits for those cameras: Flower starts the ServerApp before it has all its nodes."""
        self._grid = grid
        self.run = run
        self.timeout = timeout
        deadline = time.monotonic() + _SECONDS_TO_CONNECT
        while missing := set(cameras) - set(self._roll_call()):
            if time.monotonic() > deadline:
                raise ParkfedError(f"No node has the camera {min(missing)}.")
            time.sleep(1)

    def nodes(self) -> Mapping[str, int]:
        return self._nodes

    def exchange(self, requests: Mapping[str, Message]) -> Iterable[Message]:
        return self._grid.send_and_receive(list(requests.values()), timeout=self.timeout)

    def go_on_without(self, failures: Mapping[str, str], task: str) -> None:
        if failures:
            raise ParkfedError(describe_failures(failures, task))

    def _roll_call(self) -> Mapping[str, int]:
        nodes = self._nodes = {f"node {node}": node for node in self._grid.get_node_ids()}
        hellos = {name: Hello(run=self.run).pack() for name in nodes}
        replies = self.ask(Hello, hellos, "Finding the cameras")
        self.go_on_without(replies.failures, "answer")
        self._nodes = {
            camera: nodes[name]
            for name, content in replies.answers.items()
            for camera in Introduction.unpack(content).cameras
        }
        return self._nodes
