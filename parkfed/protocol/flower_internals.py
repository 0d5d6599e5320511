"""The only names that parkfed takes from outside Flower's public API.

Those that only one of Flower's programs needs are imported there, since every round loads this.
"""

import logging
import secrets
import time
from collections.abc import Callable, Sequence, Set
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

from flwr.app import Message
from flwr.proto.control_pb2 import ListNodesRequest, RegisterNodeRequest, UnregisterNodeRequest
from flwr.supercore import privacy_accounting as accounting
from flwr.supercore.constant import FLEET_HTTP_PUBLIC_KEY_HEADER as NODE_KEY_HEADER
from flwr.supercore.control import ControlHttpClient
from flwr.supercore.privacy_accounting.rdp_accountant import RdpAccountant
from flwr.supercore.protobuf.client import ProtobufCall, ProtobufRequestContext
from flwr.supercore.run import Run
from flwr.supercore.task_identity import TaskIdentity

if TYPE_CHECKING:
    import httpx
    from flwr.supercore.corestate import CoreState
    from starlette.types import ASGIApp

__all__ = [
    "NODE_KEY_HEADER",
    "NodeRegistry",
    "Run",
    "allow_messages",
    "gaussian_epsilon",
    "give_id",
    "pack_app",
    "run_clientapp",
    "run_serverapp",
    "run_superlink",
    "run_supernode",
    "store_password",
]

log = logging.getLogger(__name__)

AppStarter = Callable[[str, Sequence[str]], None]
"""Starts a task's process, given its token and the options that say where to connect."""

_SECONDS_BETWEEN_POLLS = 0.25


class NodeRegistry:
    """What `flwr supernode` does, without a process for each node."""

    def __init__(self, address: str, authority: bytes, password: str) -> None:
        self._password = password
        self._client = ControlHttpClient.from_server_address(address, False, authority, [self])

    def intercept(
        self, context: ProtobufRequestContext, call_next: ProtobufCall
    ) -> "httpx.Response":
        """The client calls this for each request."""
        context.request.headers["authorization"] = f"Bearer {self._password}"
        return call_next(context)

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


def store_password(flower_home: Path, address: str, password: str) -> None:
    """As `flwr login` would store its tokens, in a file that only its owner can read."""
    from flwr.cli import constant
    from flwr.common.constant import AuthnType
    from flwr.supercore.credential_store.file_credential_store import FileCredentialStore

    (file := flower_home / "credentials.yaml").unlink(missing_ok=True)
    store = FileCredentialStore(file)
    store.set(constant.AUTHN_TYPE_STORE_KEY % address, AuthnType.OIDC.encode())
    store.set(constant.ACCESS_TOKEN_STORE_KEY % address, password.encode())
    store.set(constant.REFRESH_TOKEN_STORE_KEY % address, b"unused")


def pack_app(folder: Path) -> bytes:
    """As `flwr run` does."""
    from flwr.cli.build import build_fab_from_disk

    return build_fab_from_disk(folder)


def run_superlink(guard: Callable[["ASGIApp"], "ASGIApp"], start_app: AppStarter) -> None:
    """`flower-superlink`, with `guard` around all of its APIs."""
    import uvicorn
    from flwr.superlink.cli.flower_superlink import (
        SuperLinkLifespan,
        _parse_superlink_lifespan_config,
    )
    from flwr.superlink.main import create_app

    config = replace(_parse_superlink_lifespan_config(), **_without_superexec())
    app = create_app(config, SuperLinkLifespan)
    options = ["--runtime-api-address", f"{config.host}:{config.port}"]
    options += ["--root-certificates", str(config.ssl_ca_certfile)]
    _hand_out_tasks(app.state.linkstate_factory.state(), start_app, options)
    uvicorn.run(
        guard(app),
        host=config.host,
        port=config.port,
        ssl_certfile=config.ssl_certfile,
        ssl_keyfile=config.ssl_keyfile,
        log_level="warning",
    )


def run_supernode(start_app: AppStarter) -> None:
    """`flower-supernode`."""
    from flwr.supercore.object_store import ObjectStoreFactory
    from flwr.supernode.cli.flower_supernode import (
        _parse_supernode_lifespan_config,
        _start_supernode_http_api,
    )
    from flwr.supernode.nodestate import NodeStateFactory
    from flwr.supernode.start_client_internal import start_client_internal

    config = replace(_parse_supernode_lifespan_config(), **_without_superexec())
    states = NodeStateFactory(objectstore_factory=ObjectStoreFactory())
    options = ["--runtime-api-address", f"{config.host}:{config.port}", "--insecure"]
    _hand_out_tasks(states.state(), start_app, options)
    server, _ = _start_supernode_http_api(config, states)
    try:
        start_client_internal(
            state_factory=states,
            server_address=config.server_address,
            root_certificates=config.root_certificates,
            authentication_keys=config.authentication_keys,
            node_config=config.node_config,
            isolation=config.isolation,
        )
    finally:
        server.should_exit = True


def run_serverapp() -> None:
    """`flwr-serverapp`."""
    from flwr.superlink.cli import flwr_serverapp

    flwr_serverapp()


def run_clientapp(check: Callable[[bytes], None]) -> None:
    """`flwr-clientapp`. `check` sees the packed app before any of it is unpacked, and may raise."""
    from flwr.supernode.cli import flwr_clientapp

    runtime = vars(import_module("flwr.supernode.runtime.run_clientapp"))
    install = runtime["install_from_fab"]

    def install_checked(app: bytes, **options: Any) -> Any:
        check(app)
        return install(app, **options)

    runtime["install_from_fab"] = install_checked
    flwr_clientapp()


def _without_superexec() -> dict[str, Any]:
    """Nobody knows this secret, so nobody can take a task over HTTP."""
    return {"isolation": "process", "superexec_auth_secret": secrets.token_bytes()}


def _hand_out_tasks(state: "CoreState", start_app: AppStarter, options: Sequence[str]) -> None:
    from flwr.proto.runtime_pb2 import AcquireTaskRequest
    from flwr.supercore.constant import TaskType
    from flwr.supercore.servicer.runtime.runtime_handlers import acquire_task

    def keep_starting() -> None:
        request = AcquireTaskRequest(supported_task_types=list(TaskType))
        while True:
            try:
                if token := acquire_task(request, state).token:
                    start_app(token, options)
            except OSError as error:  # the task then expires, and its sender is told
                log.error("Cannot start a process for a task: %s", error)
            time.sleep(_SECONDS_BETWEEN_POLLS)

    Thread(target=keep_starting, daemon=True).start()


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
