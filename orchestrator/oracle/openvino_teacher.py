"""Runs a Transformers detector in OpenVINO."""

from pathlib import Path

import openvino

from parkfed.detections import Floats
from parkfed.library_switches import usable_cores
from parkfed.orchestrator.oracle.query_teacher import ModelCard, QueryTeacher
from parkfed.student.openvino_threads import compile_for_threads

MODEL_FILE = "model.xml"
CARD_FILE = "card.json"
_MAX_STREAMS = 4  # each holds its own activations


def run_in_openvino(card: ModelCard, model: openvino.Model | Path) -> QueryTeacher:
    # Separate looks on separate cores beat one look spread over them.
    streams = min(usable_cores(), _MAX_STREAMS)
    run = compile_for_threads(model, streams)

    def network(batch: Floats) -> tuple[Floats, Floats]:
        logits, boxes = run(batch)
        return logits, boxes

    return QueryTeacher(card, network, streams)
