"""The error that users see without a traceback."""

from importlib.util import find_spec

from parkfed.passwords import redact


class ParkfedError(Exception):
    """A fault that the user can mend. Its message names the cause and the cure."""

    def __str__(self) -> str:
        return redact(super().__str__())  # it may quote whatever the user typed


def require_extra(module: str, extra: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise ParkfedError(
            f"{purpose} needs the '{extra}' extra. "
            f"In parkfed's folder, run: pip install '.[{extra}]'"
        )


def first_line(error: BaseException) -> str:
    """A library's error, cut down to what fits in one of our messages."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
