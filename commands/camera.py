from commands.options import BundlePath
from commands.signals import stop_event


def camera(bundle: BundlePath) -> None:
    """Run a camera on its board: gather frames, watch, and train with the fleet."""
    from clients.board.board import Board
    from clients.board.service import run_camera

    run_camera(Board(bundle), stop_event())
