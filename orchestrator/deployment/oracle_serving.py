"""A fleet's oracle: beside the server, or on a machine of its own."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from threading import Event

from parkfed.config.loading import with_settings
from parkfed.errors import ParkfedError
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.orchestrator.oracle.auth import OracleAuth
from parkfed.orchestrator.oracle.server import OracleService, serve
from parkfed.protocol.addresses import listening_host
from parkfed.protocol.bundle import Bundle
from parkfed.protocol.reports import (
    ORACLE_SERVER_INFO_PATH,
    SECONDS_BETWEEN_REPORTS,
    OracleServerInfo,
)
from parkfed.protocol.signed_requests import ServerClient

log = logging.getLogger(__name__)


def serve_beside_the_server(folder: FleetFolder) -> AbstractContextManager[str]:
    manifest = folder.manifest()
    recipe, settings = manifest.recipe, manifest.settings
    service = OracleService(recipe.oracle, recipe.classes)
    service.load()
    auth = OracleAuth(
        folder.credentials, lambda: folder.manifest().roster, settings.oracle.frames_an_hour
    )
    return serve(service, listening_host(settings.server), settings.oracle.port, auth)


def serve_from_bundle(bundle: Bundle, changes: Sequence[str], stop: Event) -> None:
    """It takes the recipe and the roster from the server, and keeps the last while that is away."""
    bundle.protect()
    server = ServerClient(bundle)

    def fetch() -> OracleServerInfo:
        server_info = server.ask(ORACLE_SERVER_INFO_PATH, OracleServerInfo)
        bundle.take_certificate(server_info.certificate)
        return server_info

    latest = fetch()
    recipe, settings = with_settings(latest.recipe, changes), latest.settings
    service = OracleService(recipe.oracle, recipe.classes)
    service.load()
    auth = OracleAuth(bundle, lambda: latest.roster, settings.frames_an_hour)
    with serve(service, listening_host(settings.host or ""), settings.port, auth) as address:
        log.info("The oracle is listening on %s", address)
        while not stop.wait(SECONDS_BETWEEN_REPORTS):
            try:
                latest = fetch()
            except ParkfedError as error:
                log.warning("%s", error)
