"""8-bit convolutions for an OpenVINO model."""

import io
import logging
from collections.abc import Sequence
from contextlib import redirect_stdout

import nncf
import openvino

from parkfed.detections import Floats

# Attention and the layers that output coordinates lose much and gain little in 8 bits.
_KEPT_IN_FLOAT = nncf.IgnoredScope(
    types=["MatMul"], patterns=[r".*(encoder|decoder)\.layers.*", ".*position.*"], validate=False
)


def quantise(model: openvino.Model, inputs: Sequence[Floats]) -> openvino.Model:
    logging.getLogger("nncf").setLevel(logging.ERROR)  # its own call would mute shared handlers
    with redirect_stdout(io.StringIO()):  # NNCF draws its progress bars there
        return nncf.quantize(
            model, nncf.Dataset(inputs), subset_size=len(inputs), ignored_scope=_KEPT_IN_FLOAT
        )
