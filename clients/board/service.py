"""`parkfed camera`: a board's chores, each on a thread of its own, each begun again if it fails."""

import logging
from collections.abc import Callable
from threading import Event, Thread

from clients.board.board import Board
from clients.board.post import Post
from clients.board.reporter import Reporter
from clients.board.spot_checks import SpotChecks
from clients.board.supernode import run_supernode
from parkfed.files import exclusively
from parkfed.fleet.reports import SECONDS_BETWEEN_REPORTS

log = logging.getLogger(__name__)

_SECONDS_TO_END = 10


def run_camera(board: Board, stop: Event) -> None:
    bundle = board.bundle
    bundle.protect()
    with exclusively(bundle.state / ".lock", f"{board.name} is running already."):
        board.store.forget_if_masks_changed()
        post = Post(board)
        checks = SpotChecks(board, post)
        reporter = Reporter(board, post, checks.log)

        def spot_check() -> None:
            if briefing := reporter.briefing:
                checks.check_if_due(briefing.recipe)

        def repeat(chore: Callable[[], None], pause: float) -> None:
            while not stop.is_set():
                with board.faults.survived():
                    chore()
                stop.wait(pause)

        chores = [
            (lambda: post.watch(stop), 5),
            (lambda: run_supernode(bundle, lambda: reporter.briefing, stop), 2),
            (post.take_up_changes, 1),
            (reporter.report, SECONDS_BETWEEN_REPORTS),
            (spot_check, 1),
        ]
        threads = [Thread(target=repeat, args=chore, daemon=True) for chore in chores]
        for thread in threads:
            thread.start()
        log.info("%s is watching, and reports to %s", board.name, bundle.identity().server)
        stop.wait()
        for thread in threads:
            thread.join(_SECONDS_TO_END / len(threads))
