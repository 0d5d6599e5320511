"""A picture is shown and kept only while its camera opts in, and if it has every mask."""

import asyncio
import logging
from datetime import datetime

from parkfed.config.deployment import CameraSettings
from parkfed.errors import ParkfedError
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.orchestrator.status.records import Records
from parkfed.protocol.reports import SECONDS_BETWEEN_REPORTS, CameraReport

log = logging.getLogger(__name__)


def may_keep_picture(settings: CameraSettings | None, report: CameraReport) -> bool:
    """Not from a board that has yet to be given a mask that the fleet file has."""
    return bool(settings and settings.share_pictures and set(settings.masks) <= set(report.masks))


def shared_pictures(fleet: FleetFolder, records: Records) -> dict[str, datetime]:
    """By camera, when its picture came."""
    sharing = delete_unshared(fleet, records)
    return {camera: time for camera, time in records.picture_times().items() if camera in sharing}


def delete_unshared(fleet: FleetFolder, records: Records) -> set[str]:
    """Returns the cameras that do share."""
    settings = fleet.settings()
    sharing = {
        name
        for name, heard in records.latest().items()
        if may_keep_picture(settings.cameras.get(name), heard.report)
    }.intersection(fleet.cameras())
    records.keep_pictures_only_of(sharing)
    return sharing


async def keep_deleting_unshared(fleet: FleetFolder, records: Records) -> None:
    """So that a picture goes even if nobody looks at the page."""
    last_complaint = None
    while True:
        try:
            await asyncio.to_thread(delete_unshared, fleet, records)
        except ParkfedError as error:
            if str(error) != last_complaint:
                log.warning("Cannot check whose pictures to keep. %s", error)
            last_complaint = str(error)
        await asyncio.sleep(SECONDS_BETWEEN_REPORTS)
