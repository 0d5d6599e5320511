"""How often a camera checks itself against the oracle, and when it asks for training."""

from itertools import takewhile
from statistics import fmean

from pydantic import BaseModel

from parkfed.fleet.settings import CheckSettings

_DAY = 86400
_JUDGED_BY = 3  # checks
_CHECKS_BEFORE_TRAINING = 6  # since the last, so that there is something new to learn from
_KEPT_CHECKS = 32


class Check(BaseModel):
    time: float
    agreement: float
    version: int | None
    """Of the student. With none, the camera counts as finding nothing."""


class CheckLog(BaseModel):
    made: int = 0
    sent: list[float] = []
    """When the last day's frames left the camera, whether they were answered or not."""
    checks: list[Check] = []
    """The latest that were."""

    def spend(self, now: float) -> None:
        self.made += 1
        self.sent = [*self.today(now), now]

    def add(self, check: Check) -> None:
        self.checks = [*self.checks, check][-_KEPT_CHECKS:]

    def today(self, now: float) -> list[float]:
        return [moment for moment in self.sent if abs(now - moment) < _DAY]

    def is_due(self, now: float, settings: CheckSettings) -> bool:
        spent = len(self.today(now))
        if spent >= settings.daily_budget:
            return False
        agreeing = takewhile(lambda c: c.agreement >= settings.min_agreement, self.checks[::-1])
        gap = min(settings.min_gap * 2 ** len(list(agreeing)), settings.max_gap)
        if spent >= settings.daily_budget / 2:  # a bad hour must not use up the whole day's
            gap = max(gap, 2 * _DAY / settings.daily_budget)
        return not self.sent or abs(now - self.sent[-1]) >= gap

    def agreement(self, version: int | None) -> float | None:
        recent = [c.agreement for c in self.checks[-_JUDGED_BY:] if c.version == version]
        return fmean(recent) if recent else None

    def calls_for_training(self, last_trained: float, settings: CheckSettings) -> bool:
        since = [check.agreement for check in self.checks if check.time > last_trained]
        is_enough = len(since) >= _CHECKS_BEFORE_TRAINING
        return is_enough and fmean(since[-_JUDGED_BY:]) < settings.min_agreement
