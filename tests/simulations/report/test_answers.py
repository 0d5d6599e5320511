import pytest

from parkfed.simulations.report.answers import answers
from tests.simulations.report import made_up


@pytest.mark.parametrize(
    ("own_by_seed", "headline", "words"),
    [
        ({"local": [0.6, 0.62], "a": [0.8, 0.82]}, "a", "0.200 ahead of local, which exceeds"),
        ({"local": [0.6, 0.9], "a": [0.8, 0.82]}, "No clear winner", "within the spread"),
        ({"local": [0.6], "a": [0.8]}, "a, on one seed", "cannot tell that from noise"),
        ({"local": [0.9, 0.91], "a": [0.8, 0.82]}, "local", "0.095 ahead of a"),
        ({"local": [0.6, 0.6], "a": [0.8, 0.9], "b": [0.8, 0.88]}, "a, narrowly", "level with b"),
        ({"local": [0.6, 0.6], "a": [0.8, 0.8], "pooled": [0.9, 0.9]}, "a", "ahead of local"),
        ({"pooled": [0.9]}, "pooled", "no rival"),
        ({"local": [None]}, "Not measured", "no scores"),
    ],
)
def test_own_camera(own_by_seed, headline, words):
    answer = answers(made_up.comparison(own_by_seed))[0]
    assert answer.headline == headline
    assert words in answer.detail


def test_other_cameras_have_their_own_winner():
    comparison = made_up.comparison({"local": [0.9, 0.9]})
    comparison.runs["a"] = [made_up.summary(0.8, other) for other in (0.7, 0.72)]
    own, other, _ = answers(comparison)
    assert (own.headline, other.headline) == ("local", "a")
    assert "0.710 mAP50, 0.310 ahead of local" in other.detail


@pytest.mark.parametrize(
    ("from_fleet", "headline", "ahead"),
    [
        ([0.5, 0.7, 0.8, 0.9], "2 instead of 8 labels", 4),
        ([0.5, 0.6, 0.7, 0.9], "On average, yes", 4),
        ([0.5, 0.6, 0.7, 0.7], "Not always", 3),
        ([0.0, 0.1, 0.2, 0.3], "No", 0),
    ],
)
def test_a_new_camera(from_fleet, headline, ahead):
    comparison = made_up.comparison({"fedavg": [0.9]})
    comparison.newcomers = [made_up.newcomer(from_fleet, alone=[0, 0.4, 0.6, 0.8])]
    answer = answers(comparison)[2]
    assert answer.headline == headline
    assert "against 0.000, 0.400, 0.600 and 0.800 alone" in answer.detail
    assert f"ahead in {ahead} of 4" in answer.detail
