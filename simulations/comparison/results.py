"""A comparison's `comparison.json`."""

from collections.abc import Iterable
from statistics import fmean, stdev
from typing import Self

from pydantic import BaseModel

from parkfed.config.recipe import Recipe
from parkfed.orchestrator.run_folder import FORMAT_VERSION
from parkfed.simulations.scoring.summary import Summary


class Spread(BaseModel):
    """A figure over the seeds."""

    mean: float
    deviation: float | None
    """The sample standard deviation, which needs two seeds."""

    @classmethod
    def of(cls, values: Iterable[float | None]) -> Self | None:
        known = [value for value in values if value is not None]
        if not known:
            return None
        return cls(mean=fmean(known), deviation=stdev(known) if len(known) > 1 else None)

    def __str__(self) -> str:
        return f"{self.mean:.3f}" + ("" if self.deviation is None else f" ± {self.deviation:.3f}")


class Standing(BaseModel):
    """One strategy's line in the ranking."""

    strategy: str
    map50: Spread | None
    map50_95: Spread | None
    monitored_map50: Spread | None
    other_cameras_map50: Spread | None
    training_seconds: float
    megabytes_sent: float

    @classmethod
    def of(cls, strategy: str, runs: list[Summary]) -> Self:
        scores = [run.student for run in runs if run.student]
        return cls(
            strategy=strategy,
            map50=Spread.of(each.map50 for each in scores),
            map50_95=Spread.of(each.map50_95 for each in scores),
            monitored_map50=Spread.of(each.monitored_map50 for each in scores),
            other_cameras_map50=Spread.of(run.other_cameras_map50 for run in runs),
            training_seconds=fmean(run.seconds["training"] for run in runs),
            megabytes_sent=fmean(run.bytes_sent for run in runs) / 1e6,
        )


class Newcomer(BaseModel):
    """mAP50 on a camera that the fleet was trained without."""

    camera: str
    seed: int
    from_fleet: dict[int, float]
    """Starting from the fleet's student, by the number of its own frames that the oracle labels."""
    alone: dict[int, float]
    """Starting as the fleet did."""
    from_neighbours: float | None
    """The other cameras' `local` students as they are, on average."""


class Comparison(BaseModel):
    format_version: int = FORMAT_VERSION
    recipe: Recipe
    runs: dict[str, list[Summary]]
    """By strategy, one for each seed."""
    fleet_strategy: str | None = None
    """What trained the fleets that the newcomers joined."""
    newcomers: list[Newcomer] = []

    def ranking(self) -> list[Standing]:
        """Best first, by mAP50 on the students' own cameras."""
        standings = [Standing.of(strategy, runs) for strategy, runs in self.runs.items()]
        return sorted(standings, key=lambda each: -each.map50.mean if each.map50 else 0)

    def joining(self) -> dict[int, tuple[float, float]]:
        """By number of labels, the newcomers' mean mAP50 from the fleet's student, and alone."""
        return {
            labels: (
                fmean(newcomer.from_fleet[labels] for newcomer in self.newcomers),
                fmean(newcomer.alone[labels] for newcomer in self.newcomers),
            )
            for labels in (self.newcomers[0].from_fleet if self.newcomers else ())
        }

    def neighbours_map50(self) -> float | None:
        spread = Spread.of(newcomer.from_neighbours for newcomer in self.newcomers)
        return spread.mean if spread else None
