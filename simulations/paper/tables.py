"""Lays our scores beside the published ones, one function for each experiment."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from statistics import fmean

from parkfed.metrics import Scores, mean_scores
from parkfed.simulations.paper import published
from parkfed.simulations.paper.results import Cell, Row, Table
from parkfed.simulations.paper.study import Run
from parkfed.simulations.scoring.summary import Summary

Summaries = Mapping[Run, Summary]
"""Of the runs that finished."""

_Scorer = Callable[[Summary, str], Scores | None]
_Column = tuple[Run, _Scorer, Callable[[published.Camera], published.Pair | None]]


def table1(summaries: Summaries) -> Table:
    rows = _by_camera(
        summaries,
        supervised=(Run.SUPERVISED, _own_student, attrgetter("own_supervised")),
        distilled=(Run.DISTILLED, _own_student, attrgetter("own_distilled")),
    )
    teacher = _mean_of(summaries, Run.DISTILLED, "oracle")
    rows["teacher"] = {"distilled": Cell(ours=teacher, published=published.SITE_TEACHER)}
    return Table(
        title="Table 1: each camera's student on its own camera",
        rows=rows,
        note="The last row is the in-domain teacher itself.",
    )


def table2(summaries: Summaries) -> Table:
    rows = _by_camera(
        summaries,
        supervised=(Run.SUPERVISED, _on_all_cameras, attrgetter("all_supervised")),
        distilled=(Run.DISTILLED, _on_all_cameras, attrgetter("all_distilled")),
    )
    return Table(title="Table 2: each camera's student on all cameras", rows=rows)


def table3(summaries: Summaries) -> Table:
    def overall(run: Run, figures: Mapping[str, published.Pair]) -> Row:
        return {
            model: Cell(ours=_mean_of(summaries, run, model), published=pair)
            for model, pair in figures.items()
        }

    rows = _by_camera(
        summaries,
        oracle=(Run.LABEL_FREE, _oracle, attrgetter("oracle")),
        student=(Run.LABEL_FREE, _own_student, attrgetter("student")),
    )
    rows["pooled"] = overall(Run.LABEL_FREE_POOLED, published.POOLED)
    rows["NDISPark"] = overall(Run.NDISPARK, published.NDISPARK)
    notes = [
        f"Pooled {model}'s precision / recall: {ours.precision:.3f} / {ours.recall:.3f} "
        f"(paper {precision:.2f} / {recall:.2f})."
        for model, (precision, recall) in published.POOLED_PRECISION_RECALL.items()
        if (ours := rows["pooled"][model].ours)
    ]
    title = "Table 3: an oracle that never saw the site, and its students"
    return Table(title=title, rows=rows, note=" ".join(notes))


def figure3(summaries: Summaries) -> Table:
    rows = _by_camera(
        summaries,
        supervised=(Run.SUPERVISED_POOLED, _own_student, lambda _: None),
        distilled=(Run.DISTILLED_POOLED, _own_student, lambda _: None),
    )
    return Table(
        title="Figure 3: one pooled student on each camera",
        rows=rows,
        note="The paper does not print this figure's values.",
    )


def _by_camera(summaries: Summaries, **columns: _Column) -> dict[str, Row]:
    """A row for each camera that was scored, then their mean."""

    def cell(camera: str, column: _Column) -> Cell:
        run, score, pick = column
        has_run = run in summaries and camera in summaries[run].cameras
        return Cell(
            ours=score(summaries[run], camera) if has_run else None,
            published=pick(published.CAMERAS[camera]) if camera in published.CAMERAS else None,
        )

    finished = [summaries[run] for run, _, _ in columns.values() if run in summaries]
    scored = [name for each in finished for name, result in each.cameras.items() if result.student]
    rows = {
        camera: {name: cell(camera, column) for name, column in columns.items()}
        for camera in dict.fromkeys(scored or published.CAMERAS)
    }
    return rows | {"mean": {name: _mean([row[name] for row in rows.values()]) for name in columns}}


def _mean(cells: list[Cell]) -> Cell:
    pairs = [cell.published for cell in cells if cell.published]
    return Cell(
        ours=mean_scores(cell.ours for cell in cells),
        published=(fmean(p[0] for p in pairs), fmean(p[1] for p in pairs)) if pairs else None,
    )


def _mean_of(summaries: Summaries, run: Run, model: str) -> Scores | None:
    if run not in summaries:
        return None
    return summaries[run].oracle if model == "oracle" else summaries[run].student


def _own_student(summary: Summary, camera: str) -> Scores | None:
    return summary.cameras[camera].student


def _oracle(summary: Summary, camera: str) -> Scores | None:
    return summary.cameras[camera].oracle


def _on_all_cameras(summary: Summary, camera: str) -> Scores | None:
    elsewhere = [result.other_students.get(camera) for result in summary.cameras.values()]
    return mean_scores([_own_student(summary, camera), *elsewhere])
