"""A run's training loss, round by round."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from parkfed.orchestrator.charts.curves import Curve, Pen
from parkfed.orchestrator.rounds.history import RoundRecord

_ABSURD = 1e6  # cameras report their own losses, and an axis cannot span just any


def loss_curves(rounds: Iterable[RoundRecord]) -> list[Curve]:
    """The mean, and behind it each camera."""
    mean, by_camera = [], defaultdict(list)
    for record in rounds:
        losses = {camera: loss for camera, loss in record.losses.items() if abs(loss) < _ABSURD}
        if losses:
            mean.append((record.number, fmean(losses.values())))
        for camera, loss in losses.items():
            by_camera[camera].append((record.number, loss))
    return [Curve("mean", mean, Pen(0)), *(Curve(*each) for each in by_camera.items())]
