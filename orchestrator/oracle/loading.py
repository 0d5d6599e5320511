"""Chooses the teacher's adapter and runtime. Each adapter is slow to import, so only one is."""

import logging
from importlib.util import find_spec
from pathlib import Path

from orchestrator.oracle.teacher import Teacher
from parkfed.config import OracleConfig
from parkfed.errors import require_extra
from parkfed.files import digest
from parkfed.hardware import choose_device

log = logging.getLogger(__name__)


def load_teacher(config: OracleConfig) -> Teacher:
    log.info("Loading the teacher %s", config.teacher)
    device = choose_device(config.device)
    if _is_ultralytics(config):
        from orchestrator.oracle.ultralytics_teacher import UltralyticsTeacher

        return UltralyticsTeacher(config.teacher, device)
    if uses_openvino(config):
        require_extra("openvino", "openvino", "oracle.runtime=openvino")
        from orchestrator.oracle.openvino_teacher import load_converted

        if teacher := load_converted(config, teacher_identity(config.teacher)):
            return teacher
    from orchestrator.oracle.transformers_teacher import load_in_torch

    return load_in_torch(config.teacher, device)


def uses_openvino(config: OracleConfig) -> bool:
    if _is_ultralytics(config):
        return False
    if config.runtime == "auto":
        installed = find_spec("openvino") and find_spec("nncf")
        return bool(installed) and choose_device(config.device).type == "cpu"
    return config.runtime == "openvino"


def teacher_identity(teacher: str) -> str:
    """A published model is known by its name, and a local one by its content."""
    path = Path(teacher)
    if path.is_dir():
        return ",".join(digest(file) for file in sorted(path.iterdir()) if file.is_file())
    return digest(path) if path.is_file() else teacher


def _is_ultralytics(config: OracleConfig) -> bool:
    return config.teacher.lower().endswith(".pt")
