"""Keeps a camera's password off the screen when its address is typed in the wrong place."""

from typing import Any

import click
from typer.core import TyperGroup

from parkfed.errors import ParkfedError
from parkfed.passwords import is_address, redact


class AddressGuard(TyperGroup):
    """For every command: a path cannot be an address, and no usage error quotes a password."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        for parameter in command.params if command else ():
            if isinstance(parameter.type, click.Path):
                parameter.type = _LocalPath()
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(redact(error.format_message()), error.ctx) from None


class _LocalPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if is_address(str(value)):
            name = param.get_error_hint(ctx) if param and ctx else "This"
            raise ParkfedError(
                f"{name} takes a file or a folder on this machine, not an address.\n"
                "Record some of the camera's footage, or download the file, and give that."
            )
        return super().convert(value, param, ctx)
