"""All that the network can reach of the server: what a SuperNode needs, and cameras' reports."""

import logging
import ssl
from collections.abc import Awaitable, Callable
from functools import lru_cache

import httpx
from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from parkfed.errors import ParkfedError
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.orchestrator.deployment.superlink import SuperLink
from parkfed.orchestrator.status.pictures import may_keep_picture
from parkfed.orchestrator.status.records import Records
from parkfed.protocol import reports
from parkfed.protocol.flower_internals import NODE_KEY_HEADER
from parkfed.protocol.reports import CameraReport, OracleServerInfo, ServerInfo
from parkfed.protocol.roster import Member
from parkfed.protocol.signed_requests import check_protocol_and_clock, claimed_key, verify_signature
from parkfed.protocol.version import RefusedError

log = logging.getLogger(__name__)

NODE_CALLS = (
    *("activate-node", "deactivate-node", "send-node-heartbeat", "get-run", "get-fab"),
    *("pull-messages", "push-messages", "pull-object", "push-object", "confirm-message-received"),
)
MAX_CALL_BYTES = 16 * 2**20  # Flower cuts arrays into pieces of 5 MB
_PASSED_HEADERS = ("flwr-", "content-type", "accept")


def build_gateway(folder: FleetFolder, records: Records, superlink: SuperLink) -> Starlette:
    trust = ssl.create_default_context(cafile=folder.credentials.authority_file)
    upstream = httpx.AsyncClient(
        base_url=f"https://{superlink.address}",
        headers={"authorization": f"Bearer {superlink.password}"},
        verify=trust,
        trust_env=False,
        timeout=60,
    )

    def forwarder(path: str) -> Callable[[Request], Awaitable[Response]]:
        async def forward(request: Request) -> Response:
            """The SuperLink checks that the caller holds the key that it names."""
            folder.manifest().roster.admit(claimed_key(request.headers, NODE_KEY_HEADER))
            headers = {k: v for k, v in request.headers.items() if k.startswith(_PASSED_HEADERS)}
            body = await _body(request, MAX_CALL_BYTES)
            reply = await upstream.post(path, content=body, headers=headers)
            return Response(
                reply.content, reply.status_code, None, reply.headers.get("content-type")
            )

        return forward

    async def from_camera(request: Request) -> tuple[Member, bytes]:
        roster, key = folder.manifest().roster, claimed_key(request.headers)
        camera = roster.owner_of(key)
        body = await _body(request, reports.MAX_REPORT_BYTES)
        verify_signature(camera, request.url.path, request.headers, body)
        try:
            roster.admit(key)
            check_protocol_and_clock(camera, request.headers)
        except RefusedError as error:
            await run_in_threadpool(records.refuse, camera.name, str(error))
            raise
        return camera, body

    def info_for(camera: Member) -> Response:
        return _json(
            ServerInfo(
                recipe=folder.manifest().recipe,
                certificate=camera.pem,
                node_online=camera.name in superlink.connected,
                oracle_name=folder.oracle_name(),
            )
        )

    async def report(request: Request) -> Response:
        camera, body = await from_camera(request)
        try:
            received = CameraReport.model_validate_json(body)
        except ValidationError as error:
            raise RefusedError(f"The report of {camera.name} is malformed.") from error
        if not may_keep_picture(folder.settings().cameras.get(camera.name), received):
            received = received.model_copy(update={"picture": None})
        await run_in_threadpool(records.add, camera.name, received)
        return info_for(camera)

    async def server_info(request: Request) -> Response:
        camera, _ = await from_camera(request)
        return info_for(camera)

    async def oracle_server_info(request: Request) -> Response:
        manifest = folder.manifest()
        oracle = manifest.roster.oracle
        if not oracle or oracle.key != claimed_key(request.headers):
            raise RefusedError("This key is not the oracle's. Use this fleet's oracle-bundle.")
        if oracle.revoked:
            raise RefusedError("The oracle's key was revoked. `parkfed init` makes a new bundle.")
        verify_signature(oracle, request.url.path, request.headers, b"")
        check_protocol_and_clock(oracle, request.headers)
        return _json(
            OracleServerInfo(
                recipe=manifest.recipe,
                certificate=oracle.pem,
                roster=manifest.roster,
                settings=manifest.settings.oracle,
            )
        )

    handlers = {
        reports.REPORT_PATH: report,
        reports.SERVER_INFO_PATH: server_info,
        reports.ORACLE_SERVER_INFO_PATH: oracle_server_info,
        **{f"/v1/fleet/{call}": forwarder(f"/v1/fleet/{call}") for call in NODE_CALLS},
    }
    return Starlette(
        routes=[Route(path, handler, methods=["POST"]) for path, handler in handlers.items()],
        exception_handlers={
            RefusedError: _refuse,
            ParkfedError: _be_unavailable,
            httpx.TransportError: _be_unavailable,
        },
    )


async def _body(request: Request, max_bytes: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            raise RefusedError(f"The request is over {max_bytes >> 20} MB.")
    return bytes(body)


def _json(answer: BaseModel) -> Response:
    return Response(answer.model_dump_json(), media_type="application/json")


def _refuse(request: Request, error: Exception) -> Response:
    assert isinstance(error, RefusedError)
    _log_once(f"Refused {request.client.host if request.client else 'a caller'}. {error}")
    return PlainTextResponse(str(error), error.status)


def _be_unavailable(request: Request, error: Exception) -> Response:
    """A SuperNode tries again after this status."""
    _log_once(f"Cannot answer a camera. {error}")
    return PlainTextResponse(str(error), 503)


@lru_cache(maxsize=1024)
def _log_once(text: str) -> None:
    """A camera that is refused tries again every few seconds."""
    log.warning("%s", text)
