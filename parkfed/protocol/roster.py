"""Who belongs to a fleet."""

from functools import cached_property

from cryptography import x509
from pydantic import BaseModel

from parkfed.protocol.keys import public_pem
from parkfed.protocol.version import RefusedError


class Member(BaseModel, frozen=True):
    name: str
    pem: str
    """Its latest certificate."""
    revoked: bool = False

    @cached_property
    def certificate(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.pem.encode())

    @cached_property
    def key(self) -> str:
        return public_pem(self.certificate)


class Roster(BaseModel, frozen=True):
    cameras: tuple[Member, ...] = ()
    """Revoked keys stay listed, so that their owners can be told why they are refused."""
    oracle: Member | None = None
    """If it is on another machine."""

    @cached_property
    def enrolled(self) -> dict[str, Member]:
        return {camera.name: camera for camera in self.cameras if not camera.revoked}

    def owner_of(self, key: str) -> Member:
        if key not in self._by_key:
            raise RefusedError("This key is not enrolled. Use a bundle from this fleet.")
        return self._by_key[key]

    def admit(self, key: str) -> Member:
        camera = self.owner_of(key)
        if camera.revoked:
            raise RefusedError(
                f"This key of {camera.name} was revoked. `parkfed init` makes it a new bundle."
            )
        return camera

    @cached_property
    def _by_key(self) -> dict[str, Member]:
        return {camera.key: camera for camera in self.cameras}
