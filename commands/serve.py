from typing import Annotated

from typer import Option

from parkfed.commands.options import FleetPath
from parkfed.commands.signals import stop_event
from parkfed.errors import ParkfedError


def serve(
    fleet: FleetPath,
    once: Annotated[bool, Option("--once", help="End after one run.")] = False,
    manual: Annotated[bool, Option("--manual", help="Leave the runs to `flwr run`.")] = False,
) -> None:
    """Run a fleet's server: its SuperLink, its oracle, its status page and its training runs."""
    from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
    from parkfed.orchestrator.deployment.serving import serve_fleet

    if once and manual:
        raise ParkfedError("--once starts a run, and --manual starts none. Give one of them.")
    serve_fleet(FleetFolder.open(fleet), stop_event(), once=once, manual=manual)
