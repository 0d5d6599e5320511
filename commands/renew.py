from parkfed.commands.options import FleetPath


def renew(fleet: FleetPath) -> None:
    """Renew every certificate now. `serve` also does so by itself, a year before they expire."""
    from parkfed.orchestrator.deployment import enrolment
    from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
    from parkfed.progress import console

    enrolment.renew(FleetFolder.open(fleet))
    console.print("The certificates are renewed. Each machine fetches its own from the server.")
