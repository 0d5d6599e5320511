"""The cameras on a Flower grid, addressed by name."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from flwr.app import Message, RecordDict
from flwr.serverapp import Grid

from parkfed.errors import ParkfedError
from parkfed.messages import Hello, Introduction, Request, size_in_bytes
from parkfed.progress import progress

_SECONDS_TO_CONNECT = 60


@dataclass
class Replies:
    """Both mappings are in order of camera name, whatever the order of arrival."""

    answers: dict[str, RecordDict] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    bytes_down: int = 0
    bytes_up: int = 0

    def require_all(self, task: str) -> dict[str, RecordDict]:
        if self.failures:
            raise ParkfedError(describe_failures(self.failures, task))
        return self.answers


class Fleet:
    def __init__(self, grid: Grid, run: str, cameras: Collection[str], timeout: float) -> None:
        """Waits for those cameras: Flower starts the ServerApp before it has all its nodes."""
        self._grid = grid
        self._timeout = timeout
        self.cameras = sorted(cameras)
        deadline = time.monotonic() + _SECONDS_TO_CONNECT
        while missing := set(cameras) - set(self._roll_call(run)):
            if time.monotonic() > deadline:
                raise ParkfedError(f"No node has the camera {min(missing)}.")
            time.sleep(1)

    def _roll_call(self, run: str) -> Mapping[str, int]:
        nodes = self._nodes = {f"node {node}": node for node in self._grid.get_node_ids()}
        hellos = {name: Hello(run=run).pack() for name in nodes}
        answers = self.ask(Hello, hellos, "Finding the cameras").require_all("answer")
        self._nodes = {
            camera: nodes[name]
            for name, content in answers.items()
            for camera in Introduction.unpack(content).cameras
        }
        return self._nodes

    def ask(self, kind: type[Request], contents: Mapping[str, RecordDict], label: str) -> Replies:
        message_type = f"{kind.category}.{kind.action}"
        messages = [
            Message(content, self._nodes[camera], message_type, group_id=camera)
            for camera, content in contents.items()
        ]
        replies = Replies(bytes_down=sum(map(size_in_bytes, contents.values())))
        arrived = {}
        with progress(label, len(messages)) as advance:
            for message in self._grid.send_and_receive(messages, timeout=self._timeout):
                arrived[message.metadata.group_id] = message
                advance()
        for camera in sorted(contents):
            if camera not in arrived:
                replies.failures[camera] = f"No reply within {self._timeout:g} s."
            elif arrived[camera].has_error():
                replies.failures[camera] = arrived[camera].error.reason or "No reason was given."
            else:
                replies.answers[camera] = arrived[camera].content
                replies.bytes_up += size_in_bytes(arrived[camera].content)
        return replies


def describe_failures(failures: Mapping[str, str], task: str) -> str:
    camera, reason = next(iter(failures.items()))
    others = f" and {len(failures) - 1} more" if len(failures) > 1 else ""
    return f"{camera}{others} could not {task}: {reason}"
