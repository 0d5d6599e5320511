import time
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parkfed.clients.board.board import Board
from parkfed.clients.board.spot_checks import Check, CheckLog, SpotChecks
from parkfed.clients.sources.source import Frame
from parkfed.config.deployment import CheckSettings
from parkfed.config.loading import changed
from parkfed.orchestrator.oracle.auth import OracleAuth
from tests.clients.labelling.painted_cars import paint, rows_of_cars, served

DAY, DEFAULTS = 86400, CheckSettings()
CARS = rows_of_cars(60, 4, 3)


def times_of_checks(agreement_at, days, settings=DEFAULTS):
    log, times = CheckLog(), []
    for now in range(0, days * DAY, 120):
        if log.is_due(now, settings):
            log.spend(now)
            log.add(Check(time=now, agreement=agreement_at(now), version=1))
            times.append(now)
    return np.array(times)


def test_it_asks_less_while_they_agree_and_more_when_they_do_not():
    times = times_of_checks(lambda now: 0.5 if now > 2 * DAY else 0.95, days=3)
    assert ((times > DAY) & (times <= 2 * DAY)).sum() == 12
    assert np.diff(times[times > 2 * DAY])[:8].tolist() == [120] * 8


def test_a_bad_hour_leaves_checks_for_the_rest_of_the_day():
    assert np.diff(times_of_checks(lambda _: 0, days=2)).max() <= DEFAULTS.max_gap


@given(st.integers(0, 60), st.lists(st.sampled_from([0.2, 1.0]), min_size=1, max_size=9))
def test_no_24_hours_hold_more_than_the_budget(budget, spells):
    settings = CheckSettings(daily_budget=budget)
    times = times_of_checks(lambda now: spells[now // 9000 % len(spells)], 2, settings)
    assert all(((times >= start) & (times < start + DAY)).sum() <= budget for start in times)


@pytest.mark.parametrize(
    ("before_the_last_run", "since", "calls"),
    [
        ([], [0.5] * 6, True),
        ([], [0.5] * 5, False),
        ([0.5] * 3, [0.5] * 3, False),
        ([], [0.1] * 3 + [0.9] * 3, False),
    ],
)
def test_it_calls_for_training_once_there_is_something_to_learn(before_the_last_run, since, calls):
    checks = [
        Check(time=0, agreement=agreement, version=1, newest_version=number)
        for number, agreements in enumerate([before_the_last_run, since], 1)
        for agreement in agreements
    ]
    assert CheckLog(checks=checks).calls_for_training(2, DEFAULTS) == calls


@pytest.mark.parametrize(
    ("parked", "found", "agreements"),
    [(CARS, CARS, [1]), (CARS, CARS[:0], [0]), (CARS[:0], CARS, [0]), (CARS[:0], CARS[:0], [])],
    ids=["all found", "none found", "false boxes", "empty"],
)
def test_an_empty_frame_costs_a_check_and_gives_no_agreement(
    make_fleet, monkeypatch, parked, found, agreements
):
    fleet = make_fleet()
    board = Board(fleet.bundle("north").folder)
    index = SimpleNamespace(versions=[SimpleNamespace(number=1)])
    monkeypatch.setattr(board.students, "index", lambda: index)
    frame = Frame(paint(parked, (400, 300)), time.time())
    observation = SimpleNamespace(result=SimpleNamespace(boxes=found))
    view = SimpleNamespace(frame=frame, observation=observation, version=1)
    checks = SpotChecks(board, SimpleNamespace(view=view))
    auth = OracleAuth(fleet.credentials, lambda: fleet.manifest().roster, 100)
    recipe = changed(
        fleet.manifest().recipe, {"oracle": {"runtime": "torch", "slot_teacher": None}}
    )
    with served(recipe, auth=auth) as with_its_address:
        checks.check_if_due(with_its_address)
    assert (checks.log.made, [check.agreement for check in checks.log.checks]) == (1, agreements)
