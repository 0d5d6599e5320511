"""The schema of a fleet file."""

import unicodedata
from ipaddress import ip_address
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PositiveInt

from parkfed.config.masks import Mask
from parkfed.config.recipe import NonNegative, Positive, Section, Share
from parkfed.config.watch import WatchConfig

MAX_CAMERAS = 1000
_MAX_NAME_BYTES = 64  # of a certificate's common name


def _check_name(name: str) -> str:
    """It becomes a folder's name, and a certificate's."""
    odd = any(letter in "/\\" or not letter.isprintable() for letter in name)
    if odd or name != name.strip(". ") or not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
        raise ValueError(
            f"A camera's name has 1 to {_MAX_NAME_BYTES} bytes, no slash, and no dot or space at "
            "either end"
        )
    return unicodedata.normalize("NFC", name)


def _check_host(host: str) -> str:
    try:
        return str(ip_address(host))
    except ValueError:
        if not host.replace(".", "").replace("-", "").isalnum():
            raise ValueError("Give a host name or an IP address, with no port") from None
        return host.encode("idna").decode().lower()


CameraName = Annotated[str, AfterValidator(_check_name)]
Host = Annotated[str, AfterValidator(_check_host)]
Port = Annotated[int, Field(ge=1, le=65535)]


class StoreSettings(Section):
    interval: NonNegative = 120
    """Seconds between the frames that are stored. Of a folder or a video, all are."""
    max_megabytes: Positive = 1000
    """Past this the oldest frames go, and the labelled ones last."""
    max_days: Positive = 30
    """No frame is kept for longer."""


class CheckSettings(Section):
    daily_budget: Annotated[int, Field(ge=0)] = 48
    """The most spot checks in any 24 hours. 0 switches them off."""
    min_agreement: Share = 0.85
    """Under this F1 against the oracle, the camera checks more often and asks for training."""
    min_gap: NonNegative = 120
    """Seconds between checks while the student disagrees."""
    max_gap: NonNegative = 7200
    """The gap doubles, up to this, while the student agrees."""


class CameraSettings(Section):
    source: Annotated[str, Field(min_length=1)]
    """An RTSP or HTTP URL, or a device, a video or a folder on the board."""
    masks: tuple[Mask, ...] = ()
    """Polygons to black out, with corners as [x, y] shares of the frame. They add to `defaults`."""
    slots: str | None = None
    """A slot file, which is copied into the bundle."""
    mqtt: str | None = None
    """The URL of a broker to publish to."""
    share_pictures: bool = False
    """Send the status page a small picture every minute."""
    store: StoreSettings = StoreSettings()
    checks: CheckSettings = CheckSettings()
    watch: WatchConfig = WatchConfig()


class OracleSettings(Section):
    host: Host | None = None
    """Another machine that runs the oracle. By default the server does."""
    port: Port = 50051
    """Open it to the cameras."""
    frames_an_hour: PositiveInt = 600
    """The most that it labels for one camera."""


class StatusSettings(Section):
    host: Host = "127.0.0.1"
    """The address that the status page listens on. Any but loopback brings TLS and a login."""
    port: Port = 8080
    """The status page's port."""


class FleetSettings(Section):
    server: Host
    """The name or address at which the cameras reach the server."""
    port: Port = 8443
    """Open it to the cameras."""
    recipe: str | dict[str, Any] = "folders"
    """A recipe's name or file, or its settings in place. Its `data` and `scoring` are unused."""
    quorum: PositiveInt | None = None
    """The fewest cameras that make a round. By default half of those enrolled."""
    hours_between_runs: Positive = 24
    """Training starts this long after the last run ended."""
    min_minutes_between_runs: NonNegative = 30
    """A camera that is new, or disagrees with the oracle, brings that forward to this."""
    oracle: OracleSettings = OracleSettings()
    status: StatusSettings = StatusSettings()
    cameras: Annotated[
        dict[CameraName, CameraSettings], Field(min_length=1, max_length=MAX_CAMERAS)
    ]
