"""A finished run's results, for those who did not run it themselves."""

from pathlib import Path

from orchestrator.run_folder import RunFolder
from simulations.summary import Summary


def read_summary(run: Path | str) -> Summary:
    """What `simulate` returned when it wrote the folder `run`."""
    return Summary.read(RunFolder.open(Path(run)))
