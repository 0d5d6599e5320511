"""How the fleet's latest runs went."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.orchestrator.rounds.history import RoundRecord
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.tables import counted

_RUNS_READ = 5  # the page reads them at every refresh, and a fleet may have thousands


class LastRound(BaseModel):
    run: str
    number: int


class RunStatus(BaseModel):
    name: str
    strategy: str
    state: Literal["finished", "failed", "unfinished"]
    failure: str | None
    rounds_planned: int
    rounds: list[RoundRecord] = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rounds_done(self) -> int:
        return len(self.rounds)

    @property
    def progress(self) -> str:
        return f"{self.rounds_done} of {counted(self.rounds_planned, 'round')}"

    @property
    def left_out(self) -> dict[str, str]:
        """Of the latest round: by camera, the reason."""
        return self.rounds[-1].left_out if self.rounds else {}


def recent_runs(fleet_folder: FleetFolder) -> list[RunStatus]:
    """Newest first."""
    return [_status(run) for run in reversed(fleet_folder.runs()[-_RUNS_READ:])]


def last_round(camera: str, runs: Iterable[RunStatus]) -> LastRound | None:
    for run in runs:
        if numbers := [record.number for record in run.rounds if camera in record.losses]:
            return LastRound(run=run.name, number=max(numbers))
    return None


def _status(run: RunFolder) -> RunStatus:
    recipe, history = run.recipe(), run.history()
    failure = None if run.is_finished else run.failure()
    return RunStatus(
        name=run.path.name,
        strategy=recipe.strategy.name,
        state="finished" if run.is_finished else "failed" if failure else "unfinished",
        failure=failure,
        rounds_planned=recipe.federation.rounds,
        rounds=history.rounds if history else [],
    )
