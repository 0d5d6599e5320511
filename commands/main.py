"""The `parkfed` program."""

import sys

import typer

from commands.camera import camera
from commands.compare import compare
from commands.doctor import doctor
from commands.export import export
from commands.init import init
from commands.oracle import oracle
from commands.paper import paper
from commands.predict import predict
from commands.renew import renew
from commands.revoke import revoke
from commands.rollback import rollback
from commands.serve import serve
from commands.showcase import showcase
from commands.simulate import simulate
from commands.slots import slots
from commands.status import status
from commands.strategies import strategies
from commands.watch import watch
from parkfed.errors import ParkfedError
from parkfed.passwords import redact

app = typer.Typer(
    help="Fixed cameras learn to detect vehicles with no human labels.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(simulate)
app.command()(predict)
app.command()(slots)
app.command()(watch)
app.command()(compare)
app.command()(paper)
app.command()(strategies)
app.command()(export)
app.command()(oracle)
app.command()(init)
app.command()(serve)
app.command()(camera)
app.command()(status)
app.command()(doctor)
app.command()(rollback)
app.command()(revoke)
app.command()(renew)
app.command()(showcase)


@app.callback()
def _before_any_command() -> None:
    from parkfed.progress import show_messages

    show_messages()


def main() -> None:
    try:
        app()
    except (ParkfedError, OSError) as error:
        sys.exit(redact(f"Error: {error}"))
