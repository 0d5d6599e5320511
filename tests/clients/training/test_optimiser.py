import pytest
import torch

from parkfed.clients.training.distillation import Optimiser
from parkfed.storage.tensor_files import read_tensors, write_tensors


@pytest.mark.parametrize("resumed", [False, True])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_it_takes_the_steps_of_torchs_adamw(tmp_path, layout, resumed):
    start = torch.linspace(-1, 1, 24).reshape(2, 3, 2, 2)
    ours, theirs = start.clone(memory_format=layout).requires_grad_(), start.requires_grad_()
    parameters = {"used": ours, "unused": torch.ones(2, requires_grad=True)}
    optimiser = Optimiser(parameters, 0.1, {})
    reference = torch.optim.AdamW([theirs], 0.05, (0.9, 0.99), weight_decay=0.1)

    for step in range(1, 5):
        if resumed:
            write_tensors(tmp_path / "moments", optimiser.moments())
            optimiser = Optimiser(parameters, 0.1, read_tensors(tmp_path / "moments")[0])
        reference.zero_grad()
        (ours * step).sin().sum().backward()
        (theirs * step).sin().sum().backward()
        optimiser.step(0.05)
        reference.step()
        torch.testing.assert_close(ours, theirs)
    assert parameters["unused"].tolist() == [1, 1]
