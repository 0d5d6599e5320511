"""The folder that `parkfed init` makes for a board, or for the oracle's own machine."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from parkfed.config.deployment import CameraSettings
from parkfed.config.validation import validate
from parkfed.protocol.keys import Credentials
from parkfed.slots.files import write_slots
from parkfed.slots.outlines import Slots
from parkfed.storage.files import check_marker, write_atomically
from parkfed.storage.user_files import blaming
from parkfed.storage.yaml_files import read_yaml

FORMAT_VERSION = 1
_MARKER = "bundle.json"


class Identity(BaseModel):
    format_version: int = FORMAT_VERSION
    name: str
    server: str
    """HOST:PORT."""


@dataclass(frozen=True)
class Bundle(Credentials):
    @classmethod
    def open(cls, path: Path) -> Self:
        refusal = f"{path} is not a bundle. Copy one from the fleet's bundles folder."
        check_marker(path / _MARKER, FORMAT_VERSION, refusal)
        return cls(path.resolve())

    @property
    def identity_file(self) -> Path:
        return self.folder / _MARKER

    def identity(self) -> Identity:
        with blaming(self.identity_file, "Copy the bundle again."):
            return Identity.model_validate_json(self.identity_file.read_bytes())

    @property
    def settings_file(self) -> Path:
        return self.folder / "camera.yaml"

    def settings(self) -> CameraSettings:
        return validate(CameraSettings, read_yaml(self.settings_file), str(self.settings_file))

    @property
    def coordinator_file(self) -> Path:
        """The server's certificate. Only its key matters, which signs what a camera obeys."""
        return self.folder / "server.pem"

    @property
    def slots_file(self) -> Path:
        """The slots in use. Only the board writes it, so copying the bundle again keeps it."""
        return self.folder / "slots.json"

    @property
    def fleet_slots_file(self) -> Path:
        """The fleet file's slots, whose changes the board takes into its own."""
        return self.folder / "fleet-slots.json"

    @property
    def earlier_fleet_slots_file(self) -> Path:
        """What an earlier release shipped as slots.json. It tells a board what was corrected."""
        return self.folder / "fleet-slots-earlier.json"

    def write_fleet_slots(self, slots: Slots | None) -> None:
        """On the server. With None, those that it has stay."""
        if self.slots_file.exists() and not self.state.exists():  # else a camera runs from here
            write_atomically(self.earlier_fleet_slots_file, self.slots_file.read_bytes())
            self.slots_file.replace(self.fleet_slots_file)
        if slots:
            write_slots(self.fleet_slots_file, slots)

    @property
    def state(self) -> Path:
        """All that the board gathers and learns. Copying a new bundle over this one keeps it."""
        return self.folder / "state"

    def take_certificate(self, pem: str) -> None:
        if not self.certificate_file.exists() or self.certificate_file.read_text("utf-8") != pem:
            write_atomically(self.certificate_file, pem)

    def protect(self) -> None:
        """A copy by way of a USB stick or Windows has lost its permissions."""
        self.folder.chmod(0o700)
        for secret in filter(Path.exists, (self.key_file, self.settings_file)):
            secret.chmod(0o600)
