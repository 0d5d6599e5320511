from typing import Annotated

from typer import Option

from parkfed.commands.options import FleetPath


def status(
    fleet: FleetPath,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of the table.")] = False,
) -> None:
    """Show a fleet's cameras and its latest run. The server need not be running."""
    import json
    import time

    from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
    from parkfed.orchestrator.status.overview import read_overview
    from parkfed.orchestrator.status.records import Records
    from parkfed.orchestrator.status.table import overview_table
    from parkfed.progress import print_line, print_result

    folder = FleetFolder.open(fleet)
    records = Records(folder.records_file, time.time) if folder.records_file.exists() else None
    overview = read_overview(folder, records)
    if as_json:
        # Unlike pydantic, `json` escapes every control code.
        print_line(json.dumps(overview.model_dump(mode="json"), indent=2))
    else:
        print_result(overview_table(overview, time.time()))
