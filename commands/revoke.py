from typing import Annotated

from typer import Argument

from parkfed.commands.options import FleetPath


def revoke(fleet: FleetPath, camera: Annotated[str, Argument(metavar="CAMERA")]) -> None:
    """Shut a camera's key out of the fleet, at once and for good."""
    from parkfed.orchestrator.deployment import enrolment
    from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
    from parkfed.progress import console

    enrolment.revoke(FleetFolder.open(fleet), camera)
    console.print(f"{camera} is revoked. If it stays in the fleet file, `init` gives it a new key.")
