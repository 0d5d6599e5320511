import threading

import numpy as np
import pytest
import torch

from parkfed import hardware
from parkfed.errors import ParkfedError
from parkfed.hardware import choose_device
from parkfed.simulations.runtime.grid import camera_threads
from parkfed.student.network import to_batch

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture
def machine(monkeypatch):
    """Pretends to have GPUs, each of which works or fails as one that is too old does."""
    ones = torch.ones

    def equip(gpus_work=(), mps=False):
        def ones_on_a_gpu(*shape, device):
            if not gpus_work[device.index or 0]:
                raise torch.AcceleratorError(f"{NO_KERNEL}\nFor debugging consider...")
            return ones(*shape)

        monkeypatch.setattr(torch, "ones", ones_on_a_gpu)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(gpus_work))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    hardware._best_device.cache_clear()
    yield equip
    hardware._best_device.cache_clear()


@pytest.mark.parametrize(
    ("gpus_work", "mps", "chosen"),
    [
        ([True, True], False, "cuda:0"),
        ([False, True], False, "cuda:1"),
        ([False], False, "cpu"),
        ([], True, "cpu"),
        ([], False, "cpu"),
    ],
)
def test_auto_takes_the_first_gpu_that_works_or_else_the_cpu(machine, gpus_work, mps, chosen):
    machine(gpus_work, mps)
    assert choose_device("auto") == torch.device(chosen)


@pytest.mark.parametrize(
    ("name", "message"),
    [("cuda:1", "no device 'cuda:1'"), ("mps", "no device 'mps'"), ("cuda", f"{NO_KERNEL}\nInst")],
)
def test_a_device_that_is_absent_or_unusable_is_refused(machine, name, message):
    machine([False])
    with pytest.raises(ParkfedError, match=message):
        choose_device(name)


def test_cameras_take_turns_on_mps(machine, monkeypatch):
    machine(mps=True)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    all_submitted = threading.Event()
    with camera_threads(4, "mps") as pool:
        jobs = [pool.submit(lambda: all_submitted.wait() and threading.get_ident()) for _ in "abcd"]
        all_submitted.set()
        assert len({job.result() for job in jobs}) == 1


def test_a_batch_is_channels_last_except_on_mps():
    batch = to_batch(np.zeros((2, 4, 6, 3), np.uint8), torch.device("cpu"))
    assert batch.is_contiguous(memory_format=torch.channels_last)
    assert hardware.memory_format(torch.device("mps")) == torch.contiguous_format
