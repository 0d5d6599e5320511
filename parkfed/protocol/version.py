"""Which releases can work together, and how one machine turns another away."""

from parkfed.errors import ParkfedError

PROTOCOL = 2  # raise it when a board of the last release could misread a message
PROTOCOL_HEADER = "parkfed-protocol"


class RefusedError(ParkfedError):
    """Credentials, a clock or a release that the other side does not accept."""

    status = 401  # over HTTP


def check_protocol(theirs: object, them: str, us: str) -> None:
    if str(theirs) != str(PROTOCOL):
        raise RefusedError(
            f"{them} speaks protocol {str(theirs)[:8]!r}, and {us} speaks '{PROTOCOL}'. "
            "Install the same release of parkfed on both."
        )
