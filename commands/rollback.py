from parkfed.commands.options import BundlePath


def rollback(bundle: BundlePath) -> None:
    """On a board, go back to the student before the running one. It takes effect at once."""
    from parkfed.clients.board.board import Board
    from parkfed.progress import console

    console.print(f"Version {Board(bundle).students.roll_back()} is running.")
