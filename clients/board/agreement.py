"""How well a student's boxes match the oracle's."""

from collections.abc import Sequence

from parkfed.metrics import Case, evaluate


def agreement(cases: Sequence[Case]) -> float:
    """F1 of the boxes as users get them. Where the oracle finds nothing, so must the student."""
    scores = evaluate(cases, min_score=0)
    return scores.f1 if scores else float(not any(len(case.found) for case in cases))
