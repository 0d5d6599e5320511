"""The ClientApp of a real camera. It obeys only what the server signed, and signs its replies."""

import os
from functools import cache
from pathlib import Path

from flwr.app import Context, Message

from clients.app import Next, build_client_app
from clients.board.board import BUNDLE_VARIABLE, Board
from clients.board.camera import BoardCamera
from parkfed.config import Recipe
from parkfed.errors import first_line
from parkfed.fleet.keys import read_certificate
from parkfed.fleet.signed_messages import check_seal, seal
from strategies.base import Strategy
from strategies.registry import strategy_of


@cache
def _board() -> Board:
    return Board(Path(os.environ[BUNDLE_VARIABLE]))


class _BoardSite:
    def camera(self, run: str, name: str) -> BoardCamera:
        return BoardCamera(_board(), run)

    def strategy(self, recipe: Recipe, camera: str) -> Strategy:
        return strategy_of(recipe)


def _signed(message: Message, context: Context, call_next: Next) -> Message:
    board = _board()
    try:
        check_seal(message, read_certificate(board.bundle.coordinator_file), board.name)
        reply = call_next(message, context)
    except Exception as error:
        board.faults.note(first_line(error))
        raise
    seal(reply, board.bundle.key(), board.name, request=message)
    return reply


client_app = build_client_app(_BoardSite(), [_signed])
