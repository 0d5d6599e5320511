from typing import Annotated

from typer import Argument, Option

from parkfed.commands.options import FleetPath
from parkfed.errors import ParkfedError


def revoke(
    fleet: FleetPath,
    camera: Annotated[str | None, Argument(metavar="CAMERA")] = None,
    oracle: Annotated[bool, Option("--oracle", help="Revoke the oracle-bundle's key.")] = False,
) -> None:
    """Shut a camera's key, or the oracle's, out of the fleet, at once and for good."""
    from parkfed.orchestrator.deployment import enrolment
    from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
    from parkfed.progress import console

    if oracle == bool(camera):
        raise ParkfedError("Say whose key to revoke: give a camera's name or --oracle, not both.")
    if camera:
        enrolment.revoke(FleetFolder.open(fleet), camera)
        message = f"{camera} is revoked. If it stays in the fleet file, `init` gives it a new key."
    else:
        enrolment.revoke_oracle(FleetFolder.open(fleet))
        message = "The oracle is revoked. `init` writes a new oracle-bundle."
    console.print(message)
