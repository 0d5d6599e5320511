"""A fleet's oracle: beside the server, or on a machine of its own."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from threading import Event

from orchestrator.deployment.fleet_folder import FleetFolder
from orchestrator.oracle.door import Door
from orchestrator.oracle.server import OracleService, serve
from parkfed.errors import ParkfedError
from parkfed.fleet.addresses import listening_host
from parkfed.fleet.bundle import Bundle
from parkfed.fleet.reports import ORACLE_BRIEFING_PATH, SECONDS_BETWEEN_REPORTS, OracleBriefing
from parkfed.fleet.signed_requests import ServerLink
from parkfed.recipes import with_settings

log = logging.getLogger(__name__)


def serve_beside_the_server(fleet: FleetFolder) -> AbstractContextManager[str]:
    charter = fleet.charter()
    recipe, settings = charter.recipe, charter.settings
    service = OracleService(recipe.oracle, recipe.classes)
    service.load()
    door = Door(fleet.credentials, lambda: fleet.charter().roster, settings.oracle.frames_an_hour)
    return serve(service, listening_host(settings.server), settings.oracle.port, door)


def serve_from_bundle(bundle: Bundle, changes: Sequence[str], stop: Event) -> None:
    """It takes the recipe and the roster from the server, and keeps the last while that is away."""
    bundle.protect()
    link = ServerLink(bundle)

    def fetch() -> OracleBriefing:
        briefing = link.ask(ORACLE_BRIEFING_PATH, OracleBriefing)
        bundle.take_certificate(briefing.certificate)
        return briefing

    latest = fetch()
    recipe, settings = with_settings(latest.recipe, changes), latest.settings
    service = OracleService(recipe.oracle, recipe.classes)
    service.load()
    door = Door(bundle, lambda: latest.roster, settings.frames_an_hour)
    with serve(service, listening_host(settings.host or ""), settings.port, door) as address:
        log.info("The oracle is listening on %s", address)
        while not stop.wait(SECONDS_BETWEEN_REPORTS):
            try:
                latest = fetch()
            except ParkfedError as error:
                log.warning("%s", error)
