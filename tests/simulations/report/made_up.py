"""Results that nothing was trained for."""

from parkfed.config.recipe import Recipe
from parkfed.metrics import Scores
from parkfed.orchestrator.rounds.history import Preparation, RoundRecord
from parkfed.simulations.comparison.results import Comparison, Newcomer
from parkfed.simulations.scoring.summary import CameraResult, Summary

CAMERAS = ("north", "south")


def scores(map50):
    if map50 is None:
        return None
    return Scores(precision=0.5, recall=0.5, f1=0.5, map50=map50, map50_95=map50 / 2)


def summary(own=0.8, other=0.4, *, strategy="fedavg", seed=0, cameras=CAMERAS, rounds=2):
    """Each round takes 10 s and 3 MB, and halves the distance to `own`."""
    by_round = [scores(own and own * (1 - 0.5**number)) for number in range(1, rounds)]
    return Summary(
        strategy=strategy,
        seed=seed,
        scored_against="ground truth",
        cameras={
            camera: CameraResult(
                test_frames=4,
                student=scores(own),
                by_round=[*by_round, scores(own)],
                other_students={name: scores(other) for name in cameras if name != camera},
            )
            for camera in cameras
        },
        seconds={"training": 10 * rounds},
        preparation=Preparation(
            seconds=1,
            labelled_frames=dict.fromkeys(cameras, 4),
            oracle_calls=8,
            oracle_bytes=0,
            bytes_down=0,
            skipped_frames=[],
        ),
        rounds=[
            RoundRecord(
                number=number,
                seconds=10,
                steps=5,
                losses=dict.fromkeys(cameras, 6 / number),
                left_out={},
                bytes_down=1_000_000,
                bytes_up=2_000_000,
            )
            for number in range(1, rounds + 1)
        ],
        scoring_oracle_calls=0,
    )


def comparison(own_by_seed, **settings):
    runs = {
        strategy: [
            summary(own, strategy=strategy, seed=n, **settings) for n, own in enumerate(each)
        ]
        for strategy, each in own_by_seed.items()
    }
    return Comparison(recipe=Recipe(), runs=runs, fleet_strategy="fedavg")


def newcomer(from_fleet, alone):
    return Newcomer(
        camera="north",
        seed=0,
        from_fleet=dict(zip((0, 1, 2, 8), from_fleet, strict=True)),
        alone=dict(zip((0, 1, 2, 8), alone, strict=True)),
        from_neighbours=0.55,
    )
