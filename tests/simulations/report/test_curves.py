import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parkfed.orchestrator.charts.losses import loss_curves
from parkfed.orchestrator.charts.svg import Axis
from parkfed.simulations.report.curves import accuracy_curves
from tests.simulations.report import made_up


@pytest.mark.parametrize(
    ("cost", "spent"),
    [("Rounds", (1, 2)), ("Training seconds", (10, 20)), ("Megabytes sent", (3, 6))],
)
def test_costs_add_up_and_seeds_are_averaged(cost, spent):
    [curve] = accuracy_curves({"fedavg": [made_up.summary(0.5), made_up.summary(1)]}, cost)
    assert curve.points == list(zip(spent, (0.375, 0.75), strict=True))


@pytest.mark.parametrize("loss", [math.nan, 1e308])
def test_a_senseless_loss_is_not_drawn(loss):
    summary = made_up.summary()
    summary.rounds[0].losses["north"] = loss
    points = {curve.name: curve.points for curve in loss_curves(summary.rounds)}
    assert points == {"mean": [(1, 6), (2, 3)], "south": [(1, 6), (2, 3)], "north": [(2, 3)]}


@given(st.lists(st.floats(-1, 1e6)))
def test_an_axis_holds_its_values_under_distinct_labels(values):
    axis = Axis.covering(values, 0, 300)
    assert all(-0.01 <= axis.pixel(value) <= 300.01 for value in values)
    assert 2 <= len(set(axis.labels().values())) == len(axis.ticks) <= 11
