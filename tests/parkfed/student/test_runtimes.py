from pathlib import Path

import numpy as np
import torch

from parkfed.student.runtimes import ultralytics_runner


class OneBufferBackend(torch.nn.Module):
    """Answers as Ultralytics' TensorRT backend does, in the same tensor each time."""

    def __init__(self, *_, **__):
        super().__init__()
        self.answer = torch.zeros(1, 5, 1)

    def forward(self, batch):
        return self.answer.fill_(batch.max())


def test_an_answer_outlasts_the_next_frame(monkeypatch):
    monkeypatch.setattr("ultralytics.nn.autobackend.AutoBackend", OneBufferBackend)
    run = ultralytics_runner(Path("student.engine"))
    white, black = (run(np.full((8, 8, 3), level, np.uint8)) for level in (255, 0))
    assert (white.min(), black.max()) == (1, 0)
