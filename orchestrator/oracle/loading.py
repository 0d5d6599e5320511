"""Chooses the teacher's adapter and runtime. Each adapter is slow to import, so only one is."""

import hashlib
import logging
from importlib.util import find_spec
from pathlib import Path

from parkfed.config.recipe import OracleConfig
from parkfed.errors import ParkfedError, require_extra
from parkfed.hardware import choose_device
from parkfed.orchestrator.oracle.query_teacher import ModelCard, QueryTeacher
from parkfed.orchestrator.oracle.teacher import Teacher
from parkfed.storage.cache import cached
from parkfed.storage.files import digest

log = logging.getLogger(__name__)


def load_teacher(config: OracleConfig) -> Teacher:
    log.info("Loading the teacher %s", config.teacher)
    device = choose_device(config.device)
    if _is_ultralytics(config):
        from parkfed.orchestrator.oracle.ultralytics_teacher import UltralyticsTeacher

        return UltralyticsTeacher(config.teacher, device)
    teacher = None
    if uses_openvino(config):
        require_extra("openvino", "openvino", "oracle.runtime=openvino")
        teacher = _load_converted(config, teacher_identity(config.teacher))
    if not teacher:
        from parkfed.orchestrator.oracle.transformers_teacher import load_in_torch

        teacher = load_in_torch(config.teacher, device)
    if teacher.fixed_wh and config.image_size not in (OracleConfig().image_size, *teacher.fixed_wh):
        log.warning(
            "%s takes only %dx%d pictures, so oracle.image_size has no effect. Leave it out.",
            *(config.teacher, *teacher.fixed_wh),
        )
    return teacher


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


def _load_converted(config: OracleConfig, identity: str) -> QueryTeacher | None:
    """None when `runtime` is auto and this model does not convert faithfully."""
    import openvino

    from parkfed.orchestrator.oracle.openvino_teacher import CARD_FILE, MODEL_FILE, run_in_openvino

    def convert(draft: Path) -> None:
        from parkfed.orchestrator.oracle.openvino_conversion import convert_teacher

        log.info("Converting the teacher for OpenVINO. This is done once.")
        convert_teacher(config.teacher, draft, int8=config.int8)

    key = hashlib.sha256(f"{identity} {config.int8} {openvino.__version__}".encode()).hexdigest()
    folder = cached("teachers", key[:16], convert)
    if (folder / MODEL_FILE).exists():
        card = ModelCard.model_validate_json((folder / CARD_FILE).read_bytes())
        return run_in_openvino(card, folder / MODEL_FILE)
    if config.runtime == "openvino":
        raise ParkfedError(f"OpenVINO cannot run {config.teacher}. Set oracle.runtime=torch.")
    return None


def _is_ultralytics(config: OracleConfig) -> bool:
    return config.teacher.lower().endswith(".pt")
