"""Admits a fleet's cameras to the oracle by their certificates, and shares its time among them."""

import logging
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, cast

import grpc
from cryptography import x509

from parkfed.protocol.keys import Credentials, public_pem
from parkfed.protocol.roster import Roster
from parkfed.protocol.version import PROTOCOL_HEADER, RefusedError, check_protocol

log = logging.getLogger(__name__)

_MAX_CALLS_AT_ONCE = 4  # of one camera
_HOUR = 3600


@dataclass
class _Account:
    calls: threading.Semaphore = field(
        default_factory=lambda: threading.Semaphore(_MAX_CALLS_AT_ONCE)
    )
    turn: threading.Lock = field(default_factory=threading.Lock)
    times: dict[str, deque[float]] = field(default_factory=lambda: defaultdict(deque))
    """By method, the last hour's calls. A frame's slots cost it none of its boxes' allowance."""


class OracleAuth(grpc.ServerInterceptor):
    """The roster and the certificate are read anew for each call and each connection."""

    def __init__(
        self, credentials: Credentials, roster: Callable[[], Roster], frames_an_hour: int
    ) -> None:
        def certificates() -> grpc.ServerCertificateConfiguration:
            authority, key, certificate = credentials.as_pem()
            return grpc.ssl_server_certificate_configuration([(key, certificate)], authority)

        self.tls = grpc.dynamic_ssl_server_credentials(
            certificates(), certificates, require_client_authentication=True
        )
        self._roster = roster
        self._frames_an_hour = frames_an_hour
        self._accounts: dict[str, _Account] = defaultdict(_Account)
        self._opening = threading.Lock()

    def intercept_service(
        self, continuation: Callable[[Any], Any], details: grpc.HandlerCallDetails
    ) -> Any:
        handler = continuation(details)
        if handler is None or handler.unary_unary is None:
            return None  # a stream would hold a thread for as long as its caller liked
        is_ours = details.method.startswith("/parkfed.")
        is_work = is_ours and not details.method.endswith("/Describe")

        def guarded(request: Any, context: grpc.ServicerContext) -> Any:
            camera = self._admit(context, is_ours=is_ours)
            with self._turn(camera, details.method, context) if is_work else nullcontext():
                return handler.unary_unary(request, context)

        return grpc.unary_unary_rpc_method_handler(
            guarded, handler.request_deserializer, handler.response_serializer
        )

    def _admit(self, context: grpc.ServicerContext, *, is_ours: bool) -> str:
        pem = cast(list[bytes], context.auth_context()["x509_pem_cert"])[0]
        try:
            camera = self._roster().admit(public_pem(x509.load_pem_x509_certificate(pem))).name
            if is_ours:  # a health probe knows no protocol
                spoken = dict(context.invocation_metadata()).get(PROTOCOL_HEADER)
                check_protocol(spoken, camera, "the oracle")
        except RefusedError as error:
            log.warning("The oracle refused %s. %s", context.peer(), error)
            context.abort(grpc.StatusCode.PERMISSION_DENIED, str(error))
        return camera

    @contextmanager
    def _turn(self, camera: str, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        """A camera has one place in the oracle's queue, so none waits behind another's backlog."""
        with self._opening:
            account = self._accounts[camera]
        if not account.calls.acquire(blocking=False):
            reason = f"A camera may have {_MAX_CALLS_AT_ONCE} calls under way."
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, reason)
        try:
            with account.turn:
                times = account.times[method]
                while times and times[0] < time.monotonic() - _HOUR:
                    times.popleft()
                if len(times) >= self._frames_an_hour:
                    reason = f"{camera} has had its {self._frames_an_hour} frames for this hour."
                    context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, reason)
                times.append(time.monotonic())
                yield
        finally:
            account.calls.release()
