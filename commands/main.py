"""The `parkfed` program."""

import sys

import typer

from commands.compare import compare
from commands.export import export
from commands.oracle import oracle
from commands.paper import paper
from commands.predict import predict
from commands.simulate import simulate
from commands.strategies import strategies
from parkfed.errors import ParkfedError

app = typer.Typer(
    help="Fixed cameras learn to detect vehicles with no human labels.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(simulate)
app.command()(predict)
app.command()(compare)
app.command()(paper)
app.command()(strategies)
app.command()(export)
app.command()(oracle)


@app.callback()
def _before_any_command() -> None:
    from parkfed.progress import show_messages

    show_messages()


def main() -> None:
    try:
        app()
    except (ParkfedError, OSError) as error:
        sys.exit(f"Error: {error}")
