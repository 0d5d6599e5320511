"""The `parkfed` program."""

import sys
from typing import Any

import typer
from typer.core import TyperCommand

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
from parkfed.progress import divert_native_output, results_alone, show_messages


class _Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        show_messages()
        with results_alone():
            return super().invoke(ctx)

    def get_help(self, ctx: Any) -> str:
        """Typer 0.20 escapes [required] for Rich even when the help is plain."""
        return super().get_help(ctx).replace("\\[", "[")


app = typer.Typer(
    cls=AddressGuard,
    help="Fixed cameras learn to detect vehicles with no human labels.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _function in (
    simulate,
    predict,
    slots,
    watch,
    masks,
    compare,
    paper,
    strategies,
    export,
    oracle,
    init,
    serve,
    camera,
    status,
    doctor,
    rollback,
    revoke,
    renew,
    showcase,
):
    app.command(cls=_Command)(_function)


def main() -> None:
    divert_native_output()
    try:
        app()
    except (ParkfedError, OSError) as error:
        sys.exit(redact(f"Error: {error}"))
