"""Runs an OpenVINO model from several threads at once."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import openvino
from numpy.typing import NDArray

from parkfed.detections import Floats

# The first array that OpenVINO takes makes it give up Python's lock while it holds one of its own,
# and a second thread then deadlocks with it. So the first is taken here, where imports take turns.
openvino.Tensor(np.zeros(1, np.float32))


def compile_for_threads(
    model: openvino.Model | Path, streams: int, **settings: object
) -> Callable[[NDArray[Any]], tuple[Floats, ...]]:
    """From a batch to the model's outputs. The cores are divided among `streams` calls."""
    settings |= {"NUM_STREAMS": streams, "ENABLE_CPU_PINNING": False}
    compiled = openvino.Core().compile_model(model, "CPU", settings)
    each_thread = threading.local()

    def run(batch: NDArray[Any]) -> tuple[Floats, ...]:
        if not hasattr(each_thread, "request"):
            each_thread.request = compiled.create_infer_request()
        outputs: tuple[Floats, ...] = each_thread.request.infer(batch, share_inputs=True).to_tuple()
        return outputs

    return run
