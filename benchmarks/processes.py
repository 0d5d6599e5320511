"""Runs parkfed as users do, in processes of their own, and measures them from outside."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from huggingface_hub.constants import HF_HOME

from parkfed.protocol.addresses import free_port
from parkfed.storage.files import cache_dir

PROJECT = Path(__file__).parent.parent
PROGRAMS = Path(sys.executable).parent
_MARK = "PARKFED_MEASURED"


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_megabytes: float


def run_parkfed(arguments: Sequence[object], cache_home: Path | None = None) -> Cost:
    environment = _environment() | ({"XDG_CACHE_HOME": str(cache_home)} if cache_home else {})
    began = time.perf_counter()
    command = [str(PROGRAMS / "parkfed"), *map(str, arguments)]
    peak = 0
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        # The kernel's own peak for a child starts from its parent's, so it is sampled.
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                peak = max(peak, watched.memory_info().rss)
                process.wait(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - began, peak / 2**20)


def empty_label_store(cache_home: Path) -> Path:
    """A cache with no labels. It keeps the converted teacher, as the peer keeps its download."""
    (cache_dir() / "teachers").mkdir(parents=True, exist_ok=True)
    (cache_home / "parkfed").mkdir(parents=True)
    (cache_home / "parkfed" / "teachers").symlink_to(cache_dir() / "teachers")
    return cache_home


def run_on_ray(run_config: Mapping[str, object], nodes: int) -> Cost:
    """`flwr run .` with a SuperLink of its own, which is stopped afterwards."""
    with TemporaryDirectory() as home:
        # Without this file in its home, Ray asks the cloud providers' metadata addresses.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}", encoding="utf-8")
        environment = _environment() | {
            _MARK: home,
            "HOME": home,
            "FLWR_HOME": home,
            "FLWR_LOCAL_SUPERLINK_HTTP_API_PORT": str(free_port()),
            "XDG_CACHE_HOME": str(cache_dir().parent),
        }
        settings = " ".join(f"{key}={json.dumps(str(value))}" for key, value in run_config.items())
        federation = f"num-supernodes={nodes} client-resources-num-cpus=1"
        command = [
            "flwr",
            "run",
            ".",
            "--stream",
            "-c",
            settings,
            "--federation-config",
            federation,
        ]
        began, peak = time.perf_counter(), 0
        try:
            with subprocess.Popen(
                command, cwd=PROJECT, env=environment, stdout=sys.__stderr__
            ) as flwr:
                while flwr.poll() is None:
                    peak = max(peak, sum(map(_proportional_bytes, _marked(home))))
                    with suppress(subprocess.TimeoutExpired):
                        flwr.wait(2)
            return Cost(time.perf_counter() - began, peak / 2**20)
        finally:
            for process in _marked(home):
                with suppress(psutil.Error):
                    process.kill()


def _environment() -> dict[str, str]:
    return os.environ | {"HF_HOME": HF_HOME, "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}


def _marked(home: str) -> list[psutil.Process]:
    """The SuperLink detaches itself, so its processes are known by their environment."""
    everything = psutil.process_iter(["environ"])
    return [process for process in everything if (process.info["environ"] or {}).get(_MARK) == home]


def _proportional_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return int(process.memory_full_info().pss)
    return 0
