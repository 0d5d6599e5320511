from parkfed.commands.options import BundlePath
from parkfed.commands.signals import stop_event


def camera(bundle: BundlePath) -> None:
    """Run a camera on its board: gather frames, watch, and train with the fleet."""
    from parkfed.clients.board.board import Board
    from parkfed.clients.board.service import run_camera

    run_camera(Board(bundle), stop_event())
