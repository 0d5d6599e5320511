from typing import Annotated

from typer import Option

from parkfed.commands.options import BundlePath


def rollback(
    bundle: BundlePath,
    release: Annotated[
        bool, Option("--release", help="End the hold, so that new students are promoted again.")
    ] = False,
) -> None:
    """On a board, go back at once to the student before the running one, and hold it there."""
    from parkfed.clients.board.board import Board
    from parkfed.progress import console

    students = Board(bundle).students
    if release:
        message = f"Version {students.release()} runs until a new student does at least as well."
    else:
        message = (
            f"Version {students.roll_back()} is running, and no run will replace it until: "
            f"parkfed rollback {bundle} --release"
        )
    console.print(message, soft_wrap=True)
