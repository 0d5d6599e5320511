"""`make bench`, or `python -m benchmarks --data DIR --weights FILE [NAME]...`."""

import logging
import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks import (
    commands,
    drift,
    fleets,
    following,
    growth,
    inference,
    slots,
    training,
    visibility,
    watching,
    whole_job,
)
from benchmarks.bench import Bench, Row, Side

BENCHMARKS = {
    "few-labels": whole_job.against_as_few_labels,
    "all-labels": whole_job.against_all_labels,
    "training": training.against_yolo_train,
    "federated": training.against_flower_tutorial,
    "bytes": training.bytes_a_round,
    "oracle": inference.oracle,
    "camera": inference.camera,
    "slots": slots.found_slots,
    "following": following.following,
    "unknown": visibility.unknown_slots,
    "spoiled": visibility.spoiled_pictures,
    "memory": growth.camera_memory,
    "cameras": growth.cameras,
    "frames": growth.frames,
    "commands": commands.each_command,
    "fleet": fleets.against_simulation,
    "drift": drift.recovery,
    "watch": watching.watch,
}


def main(
    data: Annotated[Path, typer.Option(exists=True, resolve_path=True, help="CNRPark-EXT.")],
    weights: Annotated[Path, typer.Option(exists=True, resolve_path=True, help="The start.")],
    names: Annotated[list[str] | None, typer.Argument(help=", ".join(BENCHMARKS))] = None,
) -> None:
    """Print a Markdown table, a row as each is measured. Run nothing beside it."""
    if unknown := set(names or ()) - set(BENCHMARKS):
        raise typer.BadParameter(f"{min(unknown)} is not one of: {', '.join(BENCHMARKS)}")
    print("| Work | parkfed | mAP50 | Peer | mAP50 | Ratio |\n|---|---|---|---|---|---|")
    failed = False
    for name in names or BENCHMARKS:
        with TemporaryDirectory() as folder:
            try:
                with redirect_stdout(sys.stderr):  # the peers print their progress
                    for row in BENCHMARKS[name](Bench(data, weights, Path(folder))):
                        print(_markdown(row), file=sys.__stdout__, flush=True)
            except Exception:
                logging.exception("%s failed", name)
                failed = True
    raise typer.Exit(failed)


def _markdown(row: Row) -> str:
    def cells(side: Side | None) -> list[str]:
        amount = f"{side.amount:,.{2 if side.amount < 10 else 1}f} {row.unit}" if side else ""
        return [amount, f"{side.map50:.3f}" if side and side.map50 is not None else ""]

    ratio = f"{row.peer.amount / row.ours.amount:.1f}x" if row.peer else ""
    if row.peer and row.ours.map50 is not None and row.ours.map50 < (row.peer.map50 or 0):
        ratio += ", less accurate"
    return f"| {' | '.join([row.work, *cells(row.ours), *cells(row.peer), ratio])} |"


if __name__ == "__main__":
    typer.run(main)
