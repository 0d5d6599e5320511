"""The cameras on a Flower grid, addressed by name."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from flwr.app import Message, RecordDict

from parkfed.progress import progress
from parkfed.protocol.messages import UNPREPARED, Request, size_in_bytes

_GRACE = 5  # seconds; our own deadline comes first, as it has the clearer message


@dataclass
class Replies:
    """Both mappings are in order of camera name, whatever the order of arrival."""

    answers: dict[str, RecordDict] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    unprepared: set[str] = field(default_factory=set)
    """Those of the failures that have lost their state in this run."""
    bytes_down: int = 0
    bytes_up: int = 0


class Fleet(ABC):
    """Simulated and real fleets differ in who is there, and in what a missing camera means."""

    run: str
    """What the cameras know the run by."""
    timeout: float
    quorum: int
    """The fewest updates that make a round."""
    how_to_resume: str

    @abstractmethod
    def nodes(self) -> Mapping[str, int]:
        """Of the cameras that can be reached now."""

    @abstractmethod
    def exchange(self, requests: Mapping[str, Message]) -> Iterable[Message]:
        """The replies that come in time. Each names its request's id."""

    @abstractmethod
    def go_on_without(self, failures: Mapping[str, str], task: str) -> None:
        """Raises if the run cannot do without the cameras that failed at this task."""

    def ask(self, kind: type[Request], contents: Mapping[str, RecordDict], label: str) -> Replies:
        nodes, message_type = self.nodes(), f"{kind.category}.{kind.action}"
        ttl = self.timeout + _GRACE  # so that a camera that fell behind skips what is over
        requests = {
            camera: Message(content, nodes[camera], message_type, ttl=ttl)
            for camera, content in contents.items()
            if camera in nodes
        }
        replies = Replies(bytes_down=sum(size_in_bytes(m.content) for m in requests.values()))
        arrived = {}
        with progress(label, len(requests)) as advance:
            for message in self.exchange(requests):
                arrived[message.metadata.reply_to_message_id] = message
                advance()
        for camera in sorted(contents):
            if camera not in requests:
                replies.failures[camera] = "It is not connected."
            elif (reply := arrived.get(requests[camera].metadata.message_id)) is None:
                replies.failures[camera] = f"No reply within {self.timeout:g} s."
            elif reply.has_error():
                replies.failures[camera] = reply.error.reason or "No reason was given."
                if reply.error.code == UNPREPARED:
                    replies.unprepared.add(camera)
            else:
                replies.answers[camera] = reply.content
                replies.bytes_up += size_in_bytes(reply.content)
        return replies


def describe_failures(failures: Mapping[str, str], task: str) -> str:
    camera, reason = next(iter(failures.items()))
    others = f" and {len(failures) - 1} more" if len(failures) > 1 else ""
    return f"{camera}{others} could not {task}: {reason}"
