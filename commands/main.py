"""The `parkfed` program."""

import sys

import typer

from parkfed.commands.address_guard import AddressGuard
from parkfed.commands.camera import camera
from parkfed.commands.compare import compare
from parkfed.commands.doctor import doctor
from parkfed.commands.export import export
from parkfed.commands.init import init
from parkfed.commands.masks import masks
from parkfed.commands.oracle import oracle
from parkfed.commands.paper import paper
from parkfed.commands.predict import predict
from parkfed.commands.renew import renew
from parkfed.commands.revoke import revoke
from parkfed.commands.rollback import rollback
from parkfed.commands.serve import serve
from parkfed.commands.showcase import showcase
from parkfed.commands.simulate import simulate
from parkfed.commands.slots import slots
from parkfed.commands.status import status
from parkfed.commands.strategies import strategies
from parkfed.commands.watch import watch
from parkfed.errors import ParkfedError
from parkfed.passwords import redact

app = typer.Typer(
    cls=AddressGuard,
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
app.command()(masks)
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
