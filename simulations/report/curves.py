"""A run's progress, round by round, as curves."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from statistics import fmean

from parkfed.orchestrator.charts.curves import Curve, Pen
from parkfed.orchestrator.rounds.history import RoundRecord
from parkfed.simulations.comparison.results import Comparison
from parkfed.simulations.scoring.summary import Summary, mean_map50

Runs = Mapping[str, Sequence[Summary]]
"""By strategy, best first, a run for each seed."""

COSTS: dict[str, Callable[[RoundRecord], float]] = {
    "Rounds": lambda _: 1,
    "Training seconds": lambda record: record.seconds,
    "Megabytes sent": lambda record: (record.bytes_down + record.bytes_up) / 1e6,
}


def ranked_runs(comparison: Comparison) -> Runs:
    """A strategy's place here chooses its pen in every chart."""
    return {each.strategy: comparison.runs[each.strategy] for each in comparison.ranking()}


def accuracy_curves(runs: Runs, cost: str) -> list[Curve]:
    """mAP50 against the cost so far, both as means over the seeds."""
    curves = []
    for number, (strategy, seeds) in enumerate(runs.items()):
        by_round = defaultdict(list)
        for summary in seeds:
            for index, spent in enumerate(accumulate(map(COSTS[cost], summary.rounds))):
                if (map50 := _map50_after(index, summary)) is not None:
                    by_round[index].append((spent, map50))
        points = [
            (fmean(spent for spent, _ in pairs), fmean(map50 for _, map50 in pairs))
            for _, pairs in sorted(by_round.items())
        ]
        curves.append(Curve(strategy, points, Pen(number)))
    return curves


def _map50_after(index: int, summary: Summary) -> float | None:
    results = summary.cameras.values()
    return mean_map50(each.by_round[index] for each in results if index < len(each.by_round))
