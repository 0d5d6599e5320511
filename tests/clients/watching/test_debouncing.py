import pytest

from parkfed.clients.watching.debouncing import Debouncer


@pytest.mark.parametrize(
    ("readings", "weight", "values"),
    [
        ("0100100", 0.5, "0000000"),
        ("0111011", 0.5, "0011111"),
        ("0101010101", 0.25, "0000000000"),
        ("0111011111", 0.25, "0000000111"),  # a miss delays a change, and does not restart it
        ("5646464", 0.5, "5555555"),
        ("59777", 0.5, "55777"),
        ("01234", 0.5, "00123"),
        ("98765", 0.5, "99876"),
        ("0" + "1" * 10, 0.1, "0" * 10 + "1"),
    ],
)
def test_it_follows_only_what_lasts(readings, weight, values):
    debouncer, followed = Debouncer(int(readings[0])), ""
    for reading in readings:
        debouncer.update(int(reading), weight)
        followed += str(debouncer.value)
    assert followed == values
