"""Makes a fleet, and adds, revokes and renews its members."""

import logging
import secrets
from pathlib import Path

from filelock import FileLock

from parkfed.errors import ParkfedError
from parkfed.orchestrator.deployment import systemd_units
from parkfed.orchestrator.deployment.authority import Authority, is_due
from parkfed.orchestrator.deployment.fleet_file import FleetFile
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder, FleetManifest
from parkfed.orchestrator.deployment.flower_project import write_flower_project
from parkfed.orchestrator.status.pictures import delete_unshared
from parkfed.orchestrator.status.records import Records
from parkfed.protocol.addresses import host_and_port
from parkfed.protocol.bundle import Bundle, Identity
from parkfed.protocol.keys import create_key, to_pem
from parkfed.protocol.roster import Member, Roster
from parkfed.storage.files import write_atomically
from parkfed.storage.user_files import read_json
from parkfed.storage.yaml_files import dump_yaml

log = logging.getLogger(__name__)

_ORACLE = "The oracle"
_LOCK = ".enrolment.lock"


def init_fleet(file: Path, out: Path) -> FleetFolder:
    """Make the fleet, or bring it in line with its file. Keys that are in use are kept."""
    wanted, folder = FleetFile.read(file), FleetFolder(out.resolve())
    if folder.manifest_file.exists():
        FleetFolder.open(out)
    elif out.exists() and not (out / _LOCK).exists() and (out.is_file() or any(out.iterdir())):
        raise ParkfedError(f"{out} exists and is not a fleet. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    out.chmod(0o700)
    with FileLock(out / _LOCK):
        if folder.manifest_file.exists():  # its settings may be those of another release
            before = Roster.model_validate(read_json(folder.manifest_file)["roster"])
        else:
            before = Roster()
            write_atomically(folder.status_password_file, secrets.token_urlsafe(18), private=True)
            create_key(folder.credentials.key_file)
            Authority.create(folder.credentials)
        roster = _with_newcomers(before, wanted, folder)
        _certify(
            folder, FleetManifest(settings=wanted.settings, recipe=wanted.recipe, roster=roster)
        )
        _write_bundles(folder, wanted)
    write_atomically(folder.path / "parkfed-server.service", systemd_units.server_unit(folder.path))
    write_flower_project(folder)
    if folder.records_file.exists():  # the server may not be running
        delete_unshared(folder, Records(folder.records_file))
    for name in sorted(roster.enrolled.keys() - wanted.settings.cameras.keys()):
        log.warning("%s is no longer listed, but stays enrolled until `parkfed revoke`.", name)
    return folder


def revoke(folder: FleetFolder, camera: str) -> None:
    with FileLock(folder.path / _LOCK):
        manifest = folder.manifest()
        if camera not in manifest.roster.enrolled:
            raise ParkfedError(
                f"'{camera}' is not enrolled. These are: {', '.join(folder.cameras())}."
            )
        cameras = [
            _revoked(each) if each.name == camera else each for each in manifest.roster.cameras
        ]
        _save(folder, manifest, Roster(cameras=tuple(cameras), oracle=manifest.roster.oracle))
        folder.bundle(camera).key_file.unlink(missing_ok=True)


def revoke_oracle(folder: FleetFolder) -> None:
    with FileLock(folder.path / _LOCK):
        manifest = folder.manifest()
        roster = manifest.roster
        if not roster.oracle:
            raise ParkfedError("The oracle runs on the server, so it has no bundle to revoke.")
        _save(folder, manifest, Roster(cameras=roster.cameras, oracle=_revoked(roster.oracle)))
        folder.oracle_bundle.key_file.unlink(missing_ok=True)


def renew_if_due(folder: FleetFolder) -> None:
    roster = folder.manifest().roster
    members = [each for each in (*roster.cameras, roster.oracle) if each and not each.revoked]
    if any(map(is_due, [folder.credentials.certificate(), *(m.certificate for m in members)])):
        log.info("Renewing the fleet's certificates")
        renew(folder)


def renew(folder: FleetFolder) -> None:
    """New certificates for the same keys. Each machine fetches its own from the server."""
    with FileLock(folder.path / _LOCK):
        _certify(folder, folder.manifest())


def _revoked(member: Member) -> Member:
    return Member(name=member.name, pem=member.pem, revoked=True)


def _with_newcomers(roster: Roster, wanted: FleetFile, folder: FleetFolder) -> Roster:
    authority = Authority(folder.credentials)

    def enrol(name: str, bundle: Bundle) -> Member:
        return Member(name=name, pem=authority.certify(create_key(bundle.key_file), name))

    new = [enrol(n, folder.bundle(n)) for n in wanted.settings.cameras if n not in roster.enrolled]
    oracle = roster.oracle if wanted.settings.oracle.host else None
    if wanted.settings.oracle.host and (not oracle or oracle.revoked):
        oracle = enrol(_ORACLE, folder.oracle_bundle)
    return Roster(cameras=(*roster.cameras, *new), oracle=oracle)


def _certify(folder: FleetFolder, manifest: FleetManifest) -> None:
    server, settings, roster = folder.credentials, manifest.settings, manifest.roster
    authority = Authority(server)

    def renewed(member: Member, host: str | None = None) -> Member:
        if member.revoked:
            return member
        pem = authority.certify(member.certificate, member.name, host, replaces=member.certificate)
        return Member(name=member.name, pem=pem)

    last = server.certificate() if server.certificate_file.exists() else None
    own = authority.certify(server.key(), "The server", settings.server, replaces=last)
    write_atomically(server.certificate_file, own)
    cameras = tuple(map(renewed, roster.cameras))
    oracle = roster.oracle and renewed(roster.oracle, settings.oracle.host)
    _save(folder, manifest, Roster(cameras=cameras, oracle=oracle))


def _save(folder: FleetFolder, manifest: FleetManifest, roster: Roster) -> None:
    text = manifest.model_copy(update={"roster": roster}).model_dump_json(indent=1)
    write_atomically(folder.manifest_file, text, private=True)


def _write_bundles(folder: FleetFolder, wanted: FleetFile) -> None:
    roster, server = folder.manifest().roster, folder.credentials
    address = host_and_port(wanted.settings.server, wanted.settings.port)

    def write(bundle: Bundle, member: Member) -> None:
        write_atomically(bundle.certificate_file, member.pem)
        write_atomically(bundle.authority_file, server.authority_file.read_bytes())
        write_atomically(bundle.coordinator_file, to_pem(server.certificate()))
        identity = Identity(name=member.name, server=address)
        write_atomically(bundle.identity_file, identity.model_dump_json(indent=1))
        bundle.protect()

    for name, camera in wanted.settings.cameras.items():
        bundle = folder.bundle(name)
        settings = camera.model_dump(mode="json", exclude={"slots"}, exclude_defaults=True)
        write_atomically(bundle.settings_file, dump_yaml(settings), private=True)
        write_atomically(bundle.folder / "parkfed-camera.service", systemd_units.camera_unit(name))
        bundle.write_fleet_slots(wanted.slots.get(name))
        bundle.take_oracle_name(folder.oracle_name())
        write(bundle, roster.enrolled[name])
    if roster.oracle:
        write_atomically(
            folder.oracle_bundle.folder / "parkfed-oracle.service", systemd_units.oracle_unit()
        )
        write(folder.oracle_bundle, roster.oracle)
