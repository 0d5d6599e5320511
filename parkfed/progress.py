"""Progress on standard error, live or plain, and results on standard output."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TextIO

from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from parkfed.passwords import redact

console = Console(stderr=True, markup=False, emoji=False, highlight=False)

_SECONDS_BETWEEN_LINES = 10
_PIPED_WIDTH = 160

log = logging.getLogger(__name__)


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else None
        console.print(redact(self.format(record)), style=style, soft_wrap=True)


_handler = _ConsoleHandler()
_results: TextIO | None = None


def show_messages() -> None:
    """For programs. As a library, parkfed leaves logging to its caller."""
    logger = logging.getLogger("parkfed")
    logger.addHandler(_handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields a function to call once for each finished item."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    live = console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=not live) as bar:
        task = bar.add_task(description, total=total)
        last_line = time.monotonic()

        def advance() -> None:
            nonlocal last_line
            bar.advance(task)
            if not live and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                log.info("%s: %d of %d", description, bar.tasks[0].completed, total)

        yield advance


def divert_native_output() -> None:
    """From now on only `sys.stdout` leads to standard output.

    Compiled libraries and child processes write to its descriptor, which becomes standard error.
    """
    stream: TextIO = sys.stdout
    if stream and sys.stderr and stream is sys.__stdout__:
        sys.stdout = _duplicate(stream)
        os.dup2(sys.stderr.fileno(), stream.fileno())


def restore_native_output() -> None:
    """Before this process becomes another program, which knows only the descriptor."""
    os.dup2(_result_stream().fileno(), 1)


def _duplicate(stream: TextIO) -> TextIO:
    return os.fdopen(os.dup(stream.fileno()), "w", encoding=stream.encoding, errors=stream.errors)


@contextmanager
def results_alone() -> Iterator[None]:
    """Only `print_line` and `print_result` reach `sys.stdout`, whatever a library prints."""
    global _results
    _results = sys.stdout
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _results = None


def _result_stream() -> TextIO:
    return _results or sys.stdout


def print_line(result: object) -> None:
    """To standard output, as it is and at once. In a command, `print` goes to standard error."""
    print(result, file=_result_stream(), flush=True)


def print_result(*results: RenderableType) -> None:
    """To standard output. Piped, a table is not folded to a terminal's width."""
    file = _result_stream()
    Console(file=file, width=None if file.isatty() else _PIPED_WIDTH).print(*results)
