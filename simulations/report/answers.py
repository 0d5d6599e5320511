"""A comparison's three questions, each answered in a sentence."""

from collections.abc import Iterable, Mapping

from parkfed.simulations.comparison.results import Comparison, Spread
from parkfed.simulations.report.page import Card
from parkfed.tables import figure

_BASELINE = "local"
_REFERENCE = "pooled"  # it trains on all frames in one place, so no fleet can choose it


def answers(comparison: Comparison) -> list[Card]:
    ranking = comparison.ranking()
    own = {each.strategy: each.map50 for each in ranking if each.map50}
    other = {each.strategy: spread for each in ranking if (spread := each.other_cameras_map50)}
    return [
        Card("Which is best on its own camera?", *_winner(own)),
        Card("Which generalises best to other cameras?", *_winner(other)),
        Card("Does the fleet help a new camera?", *_joining(comparison)),
    ]


def _winner(scores: Mapping[str, Spread]) -> tuple[str, str]:
    """The best is measured against the baseline, or else against the runner-up."""
    if not scores:
        return "Not measured", "There are no scores on such cameras."
    names = sorted(scores, key=lambda name: -scores[name].mean)
    best, *rest = [name for name in names if name != _REFERENCE] or names
    opening = f"{best} reaches {figure(scores[best].mean)} mAP50"
    if not rest:
        return best, f"{opening}, and has no rival here."
    rival = _BASELINE if _BASELINE in rest else rest[0]
    lead, noise = _gap(scores[best], scores[rival])
    sentence = f"{opening}, {figure(lead)} ahead of {rival}"
    if noise is None:
        return f"{best}, on one seed", f"{sentence}; one seed cannot tell that from noise."
    spread = f"the spread over seeds ({figure(noise)})"
    if lead <= noise:
        return "No clear winner", f"{sentence}, which is within {spread}."
    close = [name for name in rest if _too_close(scores[best], scores[name])]
    if not close:
        return best, f"{sentence}, which exceeds {spread}."
    others = _listed(close) if len(close) <= 3 else f"{len(close)} others"
    return f"{best}, narrowly", f"{sentence}, which exceeds {spread}, but is level with {others}."


def _gap(best: Spread, other: Spread) -> tuple[float, float | None]:
    """The lead, and the larger of the two deviations."""
    if best.deviation is None or other.deviation is None:
        return best.mean - other.mean, None
    return best.mean - other.mean, max(best.deviation, other.deviation)


def _too_close(best: Spread, other: Spread) -> bool:
    lead, noise = _gap(best, other)
    return noise is None or lead <= noise


def _joining(comparison: Comparison) -> tuple[str, str]:
    joining = comparison.joining()
    if not joining:
        return "Not measured", "It takes a federated strategy, two cameras and a newcomer seed."
    from_fleet, alone = zip(*joining.values(), strict=True)
    trials = [each.from_fleet[n] > each.alone[n] for each in comparison.newcomers for n in joining]
    sentence = (
        f"With {_listed(map(str, joining))} labels it reaches {_listed(map(figure, from_fleet))} "
        f"mAP50 from the fleet, against {_listed(map(figure, alone))} alone; "
        f"the fleet is ahead in {sum(trials)} of {len(trials)} trials."
    )
    most = max(joining)
    enough = min((n for n in joining if joining[n][0] >= joining[most][1]), default=most)
    if enough < most:
        return f"{enough} instead of {most} labels", sentence
    gains = [fleet > by_itself for fleet, by_itself in joining.values()]
    return "On average, yes" if all(gains) else "Not always" if any(gains) else "No", sentence


def _listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
