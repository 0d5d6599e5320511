from typer import Exit

from parkfed.commands.options import BundlePath


def doctor(bundle: BundlePath) -> None:
    """Check a board: its source, certificates, server, clock, oracle, memory and disk."""
    from parkfed.clients.board.board import Board
    from parkfed.clients.board.doctor import check_board
    from parkfed.passwords import redact
    from parkfed.progress import print_line

    all_well = True
    for finding in check_board(Board(bundle)):
        text = " ".join(redact(finding.text).split())
        print_line(f"{'ok' if finding.is_well else 'FAULT':6}{finding.subject:14}{text}")
        all_well &= finding.is_well
    raise Exit(not all_well)
