"""Real cameras on a SuperLink: known by their keys, signed both ways, and not always there."""

import logging
import time
from collections.abc import Iterator, Mapping

from flwr.app import Error, Message
from flwr.serverapp import Grid

from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.orchestrator.rounds.fleet import Fleet
from parkfed.protocol.reports import MAX_TEXT
from parkfed.protocol.signed_messages import check_seal, seal
from parkfed.protocol.version import RefusedError

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_POLLS = 0.5  # Flower's own send_and_receive waits for 3


class EnrolledFleet(Fleet):
    how_to_resume = "the next attempt continues from there"

    def __init__(self, grid: Grid, folder: FleetFolder, run: str) -> None:
        self._grid = grid
        self._folder = folder
        self._key = folder.credentials.key()
        self.run = run
        self.timeout = folder.manifest().recipe.federation.round_timeout
        self.quorum = folder.manifest().quorum

    def nodes(self) -> Mapping[str, int]:
        connected = {node.public_key.decode(): node.node_id for node in self._grid.get_nodes()}
        enrolled = self._folder.manifest().roster.enrolled
        return {
            name: connected[each.key] for name, each in enrolled.items() if each.key in connected
        }

    def exchange(self, requests: Mapping[str, Message]) -> Iterator[Message]:
        deadline = time.monotonic() + self.timeout  # the requests age while they are pushed
        for camera, request in requests.items():
            seal(request, self._key, camera)
        self._grid.push_messages(list(requests.values()))
        awaited = {request.metadata.message_id: camera for camera, request in requests.items()}
        while awaited and time.monotonic() < deadline:
            time.sleep(_SECONDS_BETWEEN_POLLS)
            for reply in self._grid.pull_messages(list(awaited)):
                if reply.has_error() and time.monotonic() > deadline:
                    continue  # on a busy server, Flower's notice that the request has expired
                if camera := awaited.pop(reply.metadata.reply_to_message_id, ""):
                    yield self._verified(reply, camera, requests[camera])

    def go_on_without(self, failures: Mapping[str, str], task: str) -> None:
        for camera, reason in failures.items():
            log.warning("%s could not %s: %s", camera, task, reason)

    def _verified(self, reply: Message, camera: str, request: Message) -> Message:
        """An error carries no signature, and can do no more than silence would."""
        sender = self._folder.manifest().roster.enrolled.get(camera)
        try:
            if reply.has_error():
                raise RefusedError(reply.error.reason)
            if not sender:
                raise RefusedError("It was revoked.")
            check_seal(reply, sender.certificate, camera, request)
        except RefusedError as error:
            return Message(Error(0, str(error)[:MAX_TEXT]), reply_to=request)
        return reply
