"""`watch` starts itself again to take passwords off its command line."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from benchmarks.rtsp_camera import RtspCamera
from parkfed.media.frames import read_frame
from parkfed.simulations.loopback_deployment import PARKFED
from tests.programs import needs_mediamtx

STORED = Path(__file__).parents[1] / "stored/v1"


@pytest.mark.slow
@needs_mediamtx
def test_a_stream_with_a_password_is_answered_on_standard_output(tmp_path):
    run = shutil.copytree(STORED / "run", tmp_path / "run")  # `watch` keeps its views there
    with RtspCamera([read_frame(STORED / "frame.jpg")], rate=2) as camera:
        command = [PARKFED, "watch", run, "--camera", "camera1", camera.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
            try:
                assert any(json.loads(line)["count"] for line in watch.stdout)
            finally:
                watch.terminate()
