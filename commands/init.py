from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def init(
    file: Annotated[Path, Argument(metavar="FILE", help="A YAML file of cameras.")],
    out: Annotated[Path, Option(metavar="FLEET", help="The fleet's folder.")] = Path("fleet"),
) -> None:
    """Make a fleet, with a bundle for each camera. Run it again to add or change cameras."""
    from parkfed.orchestrator.deployment.enrolment import init_fleet
    from parkfed.progress import console

    folder = init_fleet(file, out)
    console.print(
        f"{len(folder.cameras())} cameras are enrolled. Copy each folder of {out / 'bundles'} "
        f"to its board, and run: parkfed serve {out}",
        soft_wrap=True,
    )
