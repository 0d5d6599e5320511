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


def serve_fleet(folder: FleetFolder, stop: Event, *, once: bool, manual: bool) -> None:
    """`once` ends after one run. `manual` starts none, and leaves that to `flwr run`."""
    schedule, last_success = Schedule(), LastSuccess(folder)
    while not stop.is_set():
        try:
            with _services(folder) as server:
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
    folder, logged = server.folder, None
    while not stop.wait(_TICK):
        connected = server.refresh()
        if is_locked(folder.training_lock):
            continue
        finished = None if once or _has_a_new_recipe(folder) else last_success.time()
        reports = {c: r for c, r in server.records.online().items() if c in connected}
        obstacle = schedule.obstacle(time.monotonic(), finished, folder.manifest(), reports)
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
        folder: FleetFolder,
        link: SuperLink,
        records: Records,
        reloaders: list[Callable[[], None]],
    ) -> None:
        self.folder = folder
        self.records = records
        self._link = link
        self._reloaders = reloaders
        self._certificate = folder.credentials.certificate()
        self._clock_offset = _clock_offset()

    def refresh(self) -> set[str]:
        """Follow `init`, `revoke` and `renew`. Returns the cameras that are connected."""
        if abs(_clock_offset() - self._clock_offset) > _MAX_CLOCK_STEP:
            raise _ClockSetError("The clock was set.")
        self._clock_offset = _clock_offset()
        renew_if_due(self.folder)
        if (certificate := self.folder.credentials.certificate()) != self._certificate:
            self._certificate = certificate
            for reload in self._reloaders:
                reload()
        self._link.follow_roster()
        return self._link.connected

    def train(self, stop: Event) -> bool:
        """Whether the run finished. `flwr run` exits 0 either way."""
        before = self.folder.finished_run()
        with self._link.start_run() as flwr:
            while flwr.poll() is None and not stop.wait(_TICK):
                self.refresh()
        return self.folder.finished_run() not in (None, before)


@contextmanager
def _services(folder: FleetFolder) -> Iterator[_Server]:
    settings, own = folder.settings(), folder.credentials
    with ExitStack() as stack:
        enter = stack.enter_context
        enter(exclusively(folder.path / ".serving.lock", f"{folder.path} is being served already."))
        renew_if_due(folder)
        write_flower_project(folder)
        records, link = Records(folder.records_file), enter(open_superlink(folder))
        host, page = listening_host(settings.server), settings.status
        if not settings.oracle.host:
            from parkfed.orchestrator.deployment.oracle_serving import serve_beside_the_server

            enter(serve_beside_the_server(folder))
        tls = None if is_loopback(page.host) else own
        password = folder.status_password_file.read_text("utf-8").strip() if tls else None
        reloaders = [
            enter(serve_web(build_gateway(folder, records, link), host, settings.port, own)),
            enter(
                serve_web(build_status_app(folder, records, password), page.host, page.port, tls)
            ),
        ]
        log.info("Cameras connect to %s", host_and_port(settings.server, settings.port))
        log.info("Status: %s://%s", "https" if tls else "http", host_and_port(page.host, page.port))
        yield _Server(folder, link, records, reloaders)


def _clock_offset() -> float:
    return time.time() - time.monotonic()


def _has_a_new_recipe(folder: FleetFolder) -> bool:
    last = folder.last_run()
    return bool(last and last.changed_setting(folder.manifest().recipe))
