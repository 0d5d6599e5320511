"""`parkfed serve`: the SuperLink behind its gateway, the oracle, the status page and the runs."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Event

from parkfed.errors import ParkfedError
from parkfed.orchestrator.deployment.enrolment import renew_if_due
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.orchestrator.deployment.flower_project import write_flower_project
from parkfed.orchestrator.deployment.gateway import build_gateway
from parkfed.orchestrator.deployment.schedule import LastSuccess, Schedule
from parkfed.orchestrator.deployment.superlink import SuperLink, SuperLinkLostError, open_superlink
from parkfed.orchestrator.deployment.web import serve_web
from parkfed.orchestrator.status.app import build_status_app
from parkfed.orchestrator.status.records import Records
from parkfed.protocol.addresses import host_and_port, is_loopback, listening_host
from parkfed.storage.files import exclusively, is_locked

log = logging.getLogger(__name__)

_TICK = 1
_MAX_CLOCK_STEP = 60  # seconds


class _ClockSetError(ParkfedError):
    """Flower times heartbeats by the clock: one from the future would lock its camera out."""


def serve_fleet(fleet: FleetFolder, stop: Event, *, once: bool, manual: bool) -> None:
    """`once` ends after one run. `manual` starts none, and leaves that to `flwr run`."""
    schedule, last_success = Schedule(), LastSuccess(fleet)
    while not stop.is_set():
        try:
            with _services(fleet) as server:
                _start_runs(server, schedule, last_success, stop, once=once, manual=manual)
            return
        except (SuperLinkLostError, _ClockSetError) as error:
            log.warning("%s Starting Flower again.", error)


def _start_runs(
    server: "_Server",
    schedule: Schedule,
    last_success: LastSuccess,
    stop: Event,
    *,
    once: bool,
    manual: bool,
) -> None:
    fleet, logged = server.fleet, None
    while not stop.wait(_TICK):
        connected = server.refresh()
        if is_locked(fleet.training_lock):
            continue
        finished = None if once or _has_a_new_recipe(fleet) else last_success.time()
        reports = {c: r for c, r in server.records.online().items() if c in connected}
        obstacle = schedule.obstacle(time.monotonic(), finished, fleet.manifest(), reports)
        if manual:
            obstacle = f"Waiting for `flwr run`: {len(reports)} cameras are connected"
        if obstacle:
            if obstacle != logged:
                log.info("%s", logged := obstacle)
        elif server.train(stop):
            schedule.note_success(reports)
            if once:
                return
        elif once:
            raise ParkfedError("The run did not finish. Serve again to continue it.")
        else:
            schedule.note_failure(time.monotonic())


class _Server:
    def __init__(
        self,
        fleet: FleetFolder,
        link: SuperLink,
        records: Records,
        reloaders: list[Callable[[], None]],
    ) -> None:
        self.fleet = fleet
        self.records = records
        self._link = link
        self._reloaders = reloaders
        self._certificate = fleet.credentials.certificate()
        self._clock_offset = _clock_offset()

    def refresh(self) -> set[str]:
        """Follow `init`, `revoke` and `renew`. Returns the cameras that are connected."""
        if abs(_clock_offset() - self._clock_offset) > _MAX_CLOCK_STEP:
            raise _ClockSetError("The clock was set.")
        self._clock_offset = _clock_offset()
        renew_if_due(self.fleet)
        if (certificate := self.fleet.credentials.certificate()) != self._certificate:
            self._certificate = certificate
            for reload in self._reloaders:
                reload()
        self._link.follow_roster()
        return self._link.connected

    def train(self, stop: Event) -> bool:
        """Whether the run finished. `flwr run` exits 0 either way."""
        before = self.fleet.finished_run()
        with self._link.start_run() as flwr:
            while flwr.poll() is None and not stop.wait(_TICK):
                self.refresh()
        return self.fleet.finished_run() not in (None, before)


@contextmanager
def _services(fleet: FleetFolder) -> Iterator[_Server]:
    settings, own = fleet.settings(), fleet.credentials
    with ExitStack() as stack:
        enter = stack.enter_context
        enter(exclusively(fleet.path / ".serving.lock", f"{fleet.path} is being served already."))
        renew_if_due(fleet)
        write_flower_project(fleet)
        records, link = Records(fleet.records_file), enter(open_superlink(fleet))
        host, page = listening_host(settings.server), settings.status
        if not settings.oracle.host:
            from parkfed.orchestrator.deployment.oracle_serving import serve_beside_the_server

            enter(serve_beside_the_server(fleet))
        tls = None if is_loopback(page.host) else own
        password = fleet.status_password_file.read_text("utf-8").strip() if tls else None
        reloaders = [
            enter(serve_web(build_gateway(fleet, records, link), host, settings.port, own)),
            enter(serve_web(build_status_app(fleet, records, password), page.host, page.port, tls)),
        ]
        log.info("Cameras connect to %s", host_and_port(settings.server, settings.port))
        log.info("Status: %s://%s", "https" if tls else "http", host_and_port(page.host, page.port))
        yield _Server(fleet, link, records, reloaders)


def _clock_offset() -> float:
    return time.time() - time.monotonic()


def _has_a_new_recipe(fleet: FleetFolder) -> bool:
    last = fleet.last_run()
    return bool(last and last.changed_setting(fleet.manifest().recipe))
