"""`parkfed serve`: the SuperLink behind its gate, the oracle, the status page and the runs."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Event

from parkfed.errors import ParkfedError
from parkfed.orchestrator.deployment.authority import is_due
from parkfed.orchestrator.deployment.enrolment import renew
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.orchestrator.deployment.flower_project import write_flower_project
from parkfed.orchestrator.deployment.gateway import build_gate
from parkfed.orchestrator.deployment.schedule import Schedule
from parkfed.orchestrator.deployment.superlink import SuperLink, SuperLinkLostError, open_superlink
from parkfed.orchestrator.deployment.web import serve_web
from parkfed.orchestrator.status.app import build_status_app
from parkfed.orchestrator.status.records import Records
from parkfed.protocol.addresses import host_and_port, is_loopback, listening_host
from parkfed.storage.files import exclusively, is_locked

log = logging.getLogger(__name__)

_TICK = 1


def serve_fleet(fleet: FleetFolder, stop: Event, *, once: bool, manual: bool) -> None:
    """`once` ends after one run. `manual` starts none, and leaves that to `flwr run`."""
    while not stop.is_set():
        try:
            _serve(fleet, stop, once=once, manual=manual)
            return
        except SuperLinkLostError as error:
            log.warning("%s Starting it again.", error)


def _serve(fleet: FleetFolder, stop: Event, *, once: bool, manual: bool) -> None:
    with _services(fleet) as server:
        schedule, said = Schedule(), None
        while not stop.wait(_TICK):
            connected = server.tend()
            if is_locked(fleet.training_lock):
                continue
            last_success = None if once or _has_a_new_recipe(fleet) else _last_success(fleet)
            reports = {c: r for c, r in server.records.online().items() if c in connected}
            obstacle = schedule.obstacle(time.time(), last_success, fleet.manifest(), reports)
            if manual:
                obstacle = f"Waiting for `flwr run`: {len(reports)} cameras are connected"
            if obstacle:
                if obstacle != said:
                    log.info("%s", said := obstacle)
            elif server.train(stop):
                schedule.note_success(reports)
                if once:
                    return
            elif once:
                raise ParkfedError("The run did not finish. Serve again to continue it.")
            else:
                schedule.note_failure(time.time())


class _Server:
    def __init__(
        self,
        fleet: FleetFolder,
        link: SuperLink,
        records: Records,
        reloaders: list[Callable[[], None]],
    ) -> None:
        self.records = records
        self._fleet = fleet
        self._link = link
        self._reloaders = reloaders
        self._certificate = fleet.credentials.certificate()

    def tend(self) -> set[str]:
        """Follow `init`, `revoke` and `renew`. Returns the cameras that are connected."""
        if is_due(self._certificate):
            log.info("Renewing the fleet's certificates")
            renew(self._fleet)
        if (certificate := self._fleet.credentials.certificate()) != self._certificate:
            self._certificate = certificate
            for reload in self._reloaders:
                reload()
        self._link.follow_roster()
        return self._link.connected

    def train(self, stop: Event) -> bool:
        """Whether the run finished. `flwr run` exits 0 either way."""
        before = _last_success(self._fleet)
        with self._link.start_run() as flwr:
            while flwr.poll() is None and not stop.wait(_TICK):
                self.tend()
        return _last_success(self._fleet) not in (None, before)


@contextmanager
def _services(fleet: FleetFolder) -> Iterator[_Server]:
    settings, own = fleet.settings(), fleet.credentials
    with ExitStack() as stack:
        enter = stack.enter_context
        enter(exclusively(fleet.path / ".serving.lock", f"{fleet.path} is being served already."))
        write_flower_project(fleet)
        records, link = Records(fleet.records_file), enter(open_superlink(fleet))
        host, page = listening_host(settings.server), settings.status
        if not settings.oracle.host:
            from parkfed.orchestrator.deployment.oracle_serving import serve_beside_the_server

            enter(serve_beside_the_server(fleet))
        tls = None if is_loopback(page.host) else own
        password = fleet.status_password_file.read_text("utf-8").strip() if tls else None
        reloaders = [
            enter(serve_web(build_gate(fleet, records, link), host, settings.port, own)),
            enter(serve_web(build_status_app(fleet, records, password), page.host, page.port, tls)),
        ]
        log.info("Cameras connect to %s", host_and_port(settings.server, settings.port))
        log.info("Status: %s://%s", "https" if tls else "http", host_and_port(page.host, page.port))
        yield _Server(fleet, link, records, reloaders)


def _last_success(fleet: FleetFolder) -> float | None:
    last = fleet.last_run()
    return last.card_file.stat().st_mtime if last and last.is_finished else None


def _has_a_new_recipe(fleet: FleetFolder) -> bool:
    last = fleet.last_run()
    return bool(last and last.changed_setting(fleet.manifest().recipe))
