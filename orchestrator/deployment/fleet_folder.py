"""The folder that holds a real fleet on its server."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from parkfed.config.deployment import FleetSettings
from parkfed.config.recipe import Recipe
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.protocol.bundle import Bundle
from parkfed.protocol.keys import Credentials, name_of_key
from parkfed.protocol.roster import Roster
from parkfed.storage.files import check_marker
from parkfed.storage.user_files import blaming

FORMAT_VERSION = 1
FLEET_VARIABLE = "PARKFED_FLEET"  # tells the ServerApp which fleet it is for
_MARKER = "fleet.json"


class FleetManifest(BaseModel, frozen=True):
    """The fleet file as `parkfed init` last read it, and who is enrolled."""

    format_version: int = FORMAT_VERSION
    settings: FleetSettings
    recipe: Recipe
    """With the oracle's address."""
    roster: Roster

    @property
    def quorum(self) -> int:
        return self.settings.quorum or max(1, -(-len(self.roster.enrolled) // 2))


@dataclass(frozen=True)
class FleetFolder:
    path: Path

    @classmethod
    def open(cls, path: Path) -> Self:
        refusal = f"{path} is not a fleet. Make one with `parkfed init`."
        check_marker(path / _MARKER, FORMAT_VERSION, refusal)
        return cls(path.resolve())

    @property
    def manifest_file(self) -> Path:
        return self.path / _MARKER

    def manifest(self) -> FleetManifest:
        """As it is now, so that a running server follows `init` and `revoke` at once."""
        with blaming(self.manifest_file, "Run `parkfed init` again."):
            return _parse_manifest(self.manifest_file.read_bytes())

    def settings(self) -> FleetSettings:
        return self.manifest().settings

    def cameras(self) -> list[str]:
        return sorted(self.manifest().roster.enrolled)

    def oracle_name(self) -> str:
        """What cameras require of the oracle's certificate. Empty while its key is revoked."""
        if oracle := self.manifest().roster.oracle:
            return "" if oracle.revoked else name_of_key(oracle.certificate)
        return name_of_key(self.credentials.certificate())

    @property
    def credentials(self) -> Credentials:
        return Credentials(self.path / "keys")

    @property
    def status_password_file(self) -> Path:
        return self.path / "keys" / "status-password"

    def bundle(self, camera: str) -> Bundle:
        return Bundle(self.path / "bundles" / camera)

    @property
    def oracle_bundle(self) -> Bundle:
        return Bundle(self.path / "oracle-bundle")

    @property
    def records_file(self) -> Path:
        return self.path / "records.db"

    @property
    def start_file(self) -> Path:
        """The fleet's student, from which the next run starts."""
        return self.path / "student.safetensors"

    @property
    def app(self) -> Path:
        return self.path / "app"

    @property
    def flower_home(self) -> Path:
        return self.path / "flower"

    @property
    def training_lock(self) -> Path:
        return self.path / ".training.lock"

    def run_path(self, number: int) -> Path:
        return self.path / "runs" / f"{number:05d}"

    def runs(self) -> list[RunFolder]:
        """Oldest first."""
        recipes = sorted((self.path / "runs").glob("[0-9][0-9][0-9][0-9][0-9]/recipe.yaml"))
        return [RunFolder.open(recipe.parent) for recipe in recipes]

    def last_run(self) -> RunFolder | None:
        return next(reversed(self.runs()), None)

    def finished_run(self) -> RunFolder | None:
        """The last run, unless it has yet to finish."""
        last = self.last_run()
        return last if last and last.is_finished else None


@lru_cache(maxsize=1)
def _parse_manifest(text: bytes) -> FleetManifest:
    return FleetManifest.model_validate_json(text)
