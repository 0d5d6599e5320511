"""A real fleet's folder, with reports that no camera sent and runs that nothing trained for."""

import io
from datetime import UTC, datetime

import yaml
from PIL import Image

from parkfed.config.recipe import Recipe
from parkfed.orchestrator.deployment.enrolment import init_fleet
from parkfed.orchestrator.rounds.history import History
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.orchestrator.status.records import Records
from parkfed.protocol.reports import CameraReport, Fault, StudentVersion
from parkfed.storage.files import write_atomically
from tests.simulations.report.made_up import summary

NOON = datetime(2030, 5, 1, 12, tzinfo=UTC)
HTML = "\"'><img src=x onerror=alert(1)><b>&{{7*7}}#?"


class Clock:
    now = NOON.timestamp()

    def __call__(self):
        return self.now


def report(slots="", **values):
    """A letter for each slot: Free, Taken or ?."""
    states = {"F": "free", "T": "taken", "?": "unknown"}
    usual = {
        "release": "0.1.0",
        "picture_state": "ok",
        "count": slots.count("T"),
        "slots": {str(number): states[letter] for number, letter in enumerate(slots, 1)},
    }
    return CameraReport(**usual | values)


def fault(text, time=NOON):
    return Fault(time=time, text=text)


def student(number, **values):
    usual = {"created": NOON, "run": "00001", "promoted": True, "agreement": 0.9, "verdict": "Good"}
    return StudentVersion(number=number, **usual | values)


def jpeg():
    file = io.BytesIO()
    Image.new("RGB", (64, 48), "grey").save(file, "JPEG")
    return file.getvalue()


class Fleet:
    def __init__(self, path, cameras=("north", "south"), sharing=()):
        self.path, self.cameras, self.clock = path / "fleet", cameras, Clock()
        self.share_pictures(sharing)
        self.records = Records(self.folder.records_file, self.clock)

    def share_pictures(self, sharing):
        cameras = {n: {"source": "0", "share_pictures": n in sharing} for n in self.cameras}
        file = self.path.with_suffix(".yaml")
        file.write_text(yaml.safe_dump({"server": "localhost", "cameras": cameras}))
        self.folder = init_fleet(file, self.path)

    def run(self, rounds, *, left_out=None, failure=None, finished=False):
        """Of four rounds. Those `left_out` miss the last that was done."""
        recipe = Recipe.model_validate({"strategy": "fedavg", "federation": {"rounds": 4}})
        run = RunFolder.start(self.folder.run_path(len(self.folder.runs()) + 1), recipe)
        done = summary(cameras=self.cameras, rounds=rounds)
        for camera, reason in (left_out or {}).items():
            del done.rounds[-1].losses[camera]
            done.rounds[-1].left_out[camera] = reason
        if rounds:
            history = History(preparation=done.preparation, rounds=done.rounds)
            write_atomically(run.history_file, history.model_dump_json())
        if failure:
            write_atomically(run.failure_file, failure)
        if finished:
            write_atomically(run.card_file, "{}")
