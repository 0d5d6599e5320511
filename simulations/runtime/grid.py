"""A Flower grid whose nodes are threads of this process."""

import copy
import traceback
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import NoReturn

import torch
from flwr.app import Context, Error, Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid

from parkfed.errors import first_line
from parkfed.hardware import allows_threads, choose_device
from parkfed.protocol.flower_internals import Run, allow_messages, give_id
from parkfed.protocol.messages import FAILED

_FIRST_NODE = 2  # 1 is the coordinator


class InProcessGrid(Grid):
    def __init__(self, app: ClientApp, nodes: int, device: str = "auto") -> None:
        allow_messages()
        self._app = app
        self._nodes = nodes
        self._device = device
        self._run = Run.create_empty(1)

    def get_node_ids(self) -> Iterable[int]:
        return range(_FIRST_NODE, _FIRST_NODE + self._nodes)

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> Iterator[Message]:
        """A thread cannot be stopped, so `timeout` does not apply."""
        with camera_threads(self._nodes, self._device) as pool:
            for reply in as_completed([pool.submit(self._deliver, m) for m in messages]):
                yield reply.result()

    def _deliver(self, message: Message) -> Message:
        give_id(message, uuid.uuid4().hex)
        node = message.metadata.dst_node_id
        node_config = {"partition-id": node - _FIRST_NODE, "num-partitions": self._nodes}
        context = Context(self._run.run_id, node, dict(node_config), RecordDict(), {})
        try:
            return self._app(copy.deepcopy(message), context)
        except Exception as error:  # noqa: BLE001  (a real node's crash is a reply too)
            place = traceback.extract_tb(error.__traceback__)[-1]
            reason = (
                f"{type(error).__name__}: {first_line(error)} ({place.filename}:{place.lineno})"
            )
            return Message(Error(FAILED, reason), reply_to=message)

    @property
    def run(self) -> Run:
        return self._run

    def set_run(self, run: Run) -> None:
        self._run = run

    def _unsupported(self, *arguments: object, **options: object) -> NoReturn:
        raise NotImplementedError("The in-process grid offers only send_and_receive.")

    create_message = push_messages = pull_messages = _unsupported


@contextmanager
def camera_threads(cameras: int, device: str = "auto") -> Iterator[ThreadPoolExecutor]:
    """The cores are divided among the cameras, which take turns on a device that needs it."""
    threads = torch.get_num_threads()
    workers = min(threads, cameras) if allows_threads(choose_device(device)) else 1
    pool = ThreadPoolExecutor(
        workers, initializer=torch.set_num_threads, initargs=(threads // workers,)
    )
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # so that Ctrl-C is prompt
        torch.set_num_threads(threads)
