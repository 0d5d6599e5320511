"""Pictures are shown and kept only while their camera's settings opt in."""

import asyncio
import logging
from datetime import datetime

from parkfed.errors import ParkfedError
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.orchestrator.status.records import Records
from parkfed.protocol.reports import SECONDS_BETWEEN_REPORTS

log = logging.getLogger(__name__)


def shared_pictures(fleet: FleetFolder, records: Records) -> dict[str, datetime]:
    """By camera, when its picture came."""
    sharing = _delete_unshared(fleet, records)
    return {camera: time for camera, time in records.picture_times().items() if camera in sharing}


def _delete_unshared(fleet: FleetFolder, records: Records) -> set[str]:
    """Returns the cameras that do share."""
    opted_in = {name for name, camera in fleet.settings().cameras.items() if camera.share_pictures}
    sharing = opted_in.intersection(fleet.cameras())
    records.keep_pictures_only_of(sharing)
    return sharing


async def keep_deleting_unshared(fleet: FleetFolder, records: Records) -> None:
    """So that a picture goes even if nobody looks at the page."""
    last_complaint = None
    while True:
        try:
            await asyncio.to_thread(_delete_unshared, fleet, records)
        except ParkfedError as error:
            if str(error) != last_complaint:
                log.warning("Cannot check whose pictures to keep. %s", error)
            last_complaint = str(error)
        await asyncio.sleep(SECONDS_BETWEEN_REPORTS)
