import pytest
import torch

from parkfed.errors import ParkfedError
from parkfed.hardware import choose_device


@pytest.mark.parametrize(("gpus", "mps", "chosen"), [(2, 1, "cuda"), (0, 1, "mps"), (0, 0, "cpu")])
def test_auto_takes_the_best_device_and_an_absent_one_is_refused(monkeypatch, gpus, mps, chosen):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device("auto").type == chosen
    with pytest.raises(ParkfedError, match="no device 'cuda:2'"):
        choose_device("cuda:2")
