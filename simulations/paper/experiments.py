"""Runs the paper's experiments. Each run has its own folder, and resumes where it stopped."""

import logging
from collections.abc import Sequence
from pathlib import Path

from parkfed.errors import ParkfedError
from parkfed.simulations.datasets.ndispark import locate_ndispark
from parkfed.simulations.paper import tables
from parkfed.simulations.paper.caveats import caveats
from parkfed.simulations.paper.report import JSON_FILE, MARKDOWN_FILE, to_markdown
from parkfed.simulations.paper.results import Results
from parkfed.simulations.paper.study import Run, Study
from parkfed.simulations.runtime.simulate import simulate
from parkfed.storage.files import write_atomically

log = logging.getLogger(__name__)

_EXPERIMENTS = {
    "table1": (tables.table1, [Run.SUPERVISED, Run.DISTILLED]),
    "table2": (tables.table2, [Run.SUPERVISED, Run.DISTILLED]),
    "table3": (tables.table3, [Run.LABEL_FREE, Run.LABEL_FREE_POOLED, Run.NDISPARK]),
    "figure3": (tables.figure3, [Run.SUPERVISED_POOLED, Run.DISTILLED_POOLED]),
}
_ROWS_OF = {
    Run.SUPERVISED: "Tables 1 and 2, supervised",
    Run.DISTILLED: "Tables 1 and 2, distilled",
    Run.LABEL_FREE: "Table 3, each camera",
    Run.LABEL_FREE_POOLED: "Table 3, pooled",
    Run.NDISPARK: "Table 3, NDISPark",
    Run.SUPERVISED_POOLED: "Figure 3, supervised",
    Run.DISTILLED_POOLED: "Figure 3, distilled",
}


def run_experiments(study: Study, names: Sequence[str], out: Path) -> Results:
    """A run that fails costs only its own rows. If all fail, earlier results are left alone."""
    if unknown := [name for name in names if name not in _EXPERIMENTS]:
        raise ParkfedError(
            f"There is no experiment '{unknown[0]}'. Choose from: {', '.join(_EXPERIMENTS)}."
        )
    wanted = {run for name in names for run in _EXPERIMENTS[name][1]}
    summaries, not_run, failures = {}, {}, []
    for run, rows in _ROWS_OF.items():
        if run not in wanted:
            not_run[rows] = "Left out of --experiments."
        elif run is Run.NDISPARK and not study.ndispark:
            not_run[rows] = "It needs its own dataset. Give that with --ndispark DIR."
        else:
            log.info("Running %s", rows)
            try:
                if run is Run.NDISPARK:
                    locate_ndispark(str(study.ndispark), option="--ndispark")
                recipe = study.prepare(run, out)
                summaries[run] = simulate(recipe, study.folder_of(run, out), resume=True)
            except (ParkfedError, OSError) as error:
                not_run[rows] = str(error)
                log.warning("Not run. %s", not_run[rows])
                failures.append(error)
    if not summaries:
        raise ParkfedError(f"No experiment could run. {failures[0]}") from failures[0]

    results = Results(
        recipe=study.recipe,
        alpha=study.alpha,
        tables={name: _EXPERIMENTS[name][0](summaries) for name in names},
        not_run=not_run,
        failed=bool(failures),
        caveats=caveats(study, summaries),
    )
    write_atomically(out / JSON_FILE, results.model_dump_json(indent=1))
    write_atomically(out / MARKDOWN_FILE, to_markdown(results))
    return results
