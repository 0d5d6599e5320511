from pathlib import Path
from typing import Annotated

from typer import Option

from parkfed.commands.signals import stop_event


def showcase(
    port: Annotated[int, Option(min=1, max=65535, help="The status page's.")] = 8080,
) -> None:
    """Run a real fleet of two rendered cameras on this machine, with its status page."""
    from tempfile import TemporaryDirectory

    from parkfed.simulations.showcase import run_showcase

    with TemporaryDirectory(prefix="parkfed-") as folder:
        run_showcase(Path(folder), port, stop_event())
