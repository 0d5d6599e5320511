from commands.options import BundlePath


def rollback(bundle: BundlePath) -> None:
    """On a board, go back to the student before the running one. It takes effect at once."""
    from clients.board.board import Board
    from parkfed.progress import console

    console.print(f"Version {Board(bundle).shelf.roll_back()} is running.")
