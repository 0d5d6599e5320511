"""The only names that parkfed takes from outside Flower's public API."""

from collections.abc import Set

from flwr.app import Message
from flwr.proto.control_pb2 import ListNodesRequest, RegisterNodeRequest, UnregisterNodeRequest
from flwr.supercore import privacy_accounting as accounting
from flwr.supercore.constant import FLEET_HTTP_PUBLIC_KEY_HEADER as NODE_KEY_HEADER
from flwr.supercore.control import ControlHttpClient
from flwr.supercore.privacy_accounting.rdp_accountant import RdpAccountant
from flwr.supercore.run import Run
from flwr.supercore.task_identity import TaskIdentity

__all__ = [
    "NODE_KEY_HEADER",
    "NodeRegistry",
    "Run",
    "allow_messages",
    "gaussian_epsilon",
    "give_id",
]


class NodeRegistry:
    """What `flwr supernode` does, without a process for each node."""

    def __init__(self, address: str, authority: bytes) -> None:
        self._client = ControlHttpClient.from_server_address(address, False, authority, [])

    def keep_only(self, keys: Set[str]) -> set[str]:
        """Register these public keys, and unregister any other. Returns those that are online."""
        listed = self._client.ListNodes(ListNodesRequest()).nodes_info
        nodes = {node.public_key.decode(): node for node in listed}
        for key in keys - nodes.keys():
            self._client.RegisterNode(RegisterNodeRequest(public_key=key.encode()))
        for key, node in nodes.items():
            if key not in keys and node.status != "unregistered":
                self._client.UnregisterNode(UnregisterNodeRequest(node_id=node.node_id))
        return {key for key, node in nodes.items() if key in keys and node.status == "online"}


def allow_messages() -> None:
    """A Message needs its sender's identity, which only Flower's own runtimes set."""
    for field in ("run_id", "task_id", "node_id"):
        try:
            getattr(TaskIdentity, field)
        except RuntimeError:
            setattr(TaskIdentity, field, 1)


def give_id(message: Message, id: str) -> None:
    """A reply names its request by this, which only Flower's own grids set."""
    message.metadata.__dict__["_message_id"] = id


def gaussian_epsilon(noise_multiplier: float, rounds: int, delta: float) -> float:
    """For adding or removing one camera, with no credit taken for sampling the cameras."""
    config = accounting.PrivacyConfig(
        target_delta=delta,
        population_size=1,
        neighboring_relation=accounting.NeighboringRelation.ADD_OR_REMOVE_ONE,
        sampling_method=accounting.SamplingMethod.NO_AMPLIFICATION,
    )
    accountant = RdpAccountant(config)
    accountant.compose(accounting.GaussianPrivacyEvent(noise_multiplier, 1, 1), rounds)
    return accountant.get_epsilon(delta)
