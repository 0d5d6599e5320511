from pathlib import Path

import pytest

from parkfed.clients.labelling.label_repair import repaired
from parkfed.detections import Detections

A, B, PART_OF_A, A_AND_B = [0, 0, 20, 20], [20, 0, 40, 20], [0, 0, 10, 12], [0, 0, 40, 20]
of = Detections.of


@pytest.mark.parametrize(
    ("own", "other", "targets"),
    [
        (of([A, B], [0.9, 0.3]), of(B, 0.9), [A, B]),
        (of([A, B], [0.9, 0.6]), of(), [A]),
        (of(B, 0.3), of(A, 0.9), []),
        (of(B, 0.3), of(B, 0.3), []),
        (of(B, 0.05), of(B, 0.99), []),
        (of(), of(B, 0.99), []),
        (of([A, PART_OF_A], [0.9, 0.5]), of(PART_OF_A, 0.9), [A]),
        (of([A_AND_B, A], [0.4, 0.5]), of([A, A_AND_B], 0.9), [A]),
        (of(B, 0.3), of(B, 0.9, 1), []),
    ],
    ids=[
        "sure elsewhere",
        "seen once",
        "another place",
        "weak everywhere",
        "noise",
        "the car has left",
        "a part",
        "spans two",
        "another class",
    ],
)
def test_a_weak_box_needs_another_frame_to_vouch_for_it(own, other, targets):
    assert repaired({Path("a"): own, Path("b"): other}, 0.7)[Path("a")].xyxy.tolist() == targets


def test_a_frame_does_not_vouch_for_itself():
    assert not len(repaired({Path("a"): of(A, 0.69)}, 0.7)[Path("a")])
