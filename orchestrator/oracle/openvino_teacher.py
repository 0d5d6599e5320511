"""Runs a Transformers detector in OpenVINO, from a conversion that is cached."""

import hashlib
import logging
from pathlib import Path

import openvino

from orchestrator.oracle.query_teacher import ModelCard, QueryTeacher
from parkfed.config import OracleConfig
from parkfed.detections import Floats
from parkfed.errors import ParkfedError
from parkfed.files import build_once, cache_dir
from parkfed.library_switches import usable_cores
from parkfed.openvino_threads import compile_for_threads

log = logging.getLogger(__name__)

MODEL_FILE = "model.xml"
CARD_FILE = "card.json"
_MAX_STREAMS = 4  # each holds its own activations


def load_converted(config: OracleConfig, identity: str) -> QueryTeacher | None:
    """None when `runtime` is auto and this model does not convert faithfully."""

    def convert(draft: Path) -> None:
        from orchestrator.oracle.openvino_conversion import convert_teacher

        log.info("Converting the teacher for OpenVINO. This is done once.")
        convert_teacher(config.teacher, draft, int8=config.int8)

    key = hashlib.sha256(f"{identity} {config.int8} {openvino.__version__}".encode()).hexdigest()
    folder = build_once(cache_dir() / "teachers" / key[:16], convert)
    if (folder / MODEL_FILE).exists():
        card = ModelCard.model_validate_json((folder / CARD_FILE).read_bytes())
        return run_in_openvino(card, folder / MODEL_FILE)
    if config.runtime == "openvino":
        raise ParkfedError(f"OpenVINO cannot run {config.teacher}. Set oracle.runtime=torch.")
    return None


def run_in_openvino(card: ModelCard, model: openvino.Model | Path) -> QueryTeacher:
    # Separate looks on separate cores beat one look spread over them.
    streams = min(usable_cores(), _MAX_STREAMS)
    run = compile_for_threads(model, streams)

    def network(batch: Floats) -> tuple[Floats, Floats]:
        logits, boxes = run(batch)
        return logits, boxes

    return QueryTeacher(card, network, streams)
