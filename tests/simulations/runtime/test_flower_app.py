import numpy as np
import pytest

from benchmarks.processes import run_on_ray
from parkfed.config.loading import load_recipe
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.runtime.simulate import simulate
from parkfed.simulations.scoring.summary import Summary
from parkfed.student.checkpoints import load_network
from parkfed.student.network import get_weights
from parkfed.weights import flatten

# Flower's run starts an oracle of its own, and the strategy keeps personal weights on each camera.
SETTINGS = ["data.rendered.cameras=9", "oracle.address=null", "labels.frames=1"]
STRATEGY = """
import os
from parkfed.strategies.fedbn import FedBN

assert os.environ.get("CUDA_VISIBLE_DEVICES") != "", "Ray hides the GPUs from this node."
"""


def test_flwr_run_agrees_with_the_in_process_run(tiny_recipe_file, tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    (tmp_path / "mine.py").write_text(STRATEGY)  # which each node loads
    settings = [*SETTINGS, f"strategy={tmp_path / 'mine.py'}:FedBN"]
    options = {"recipe": tiny_recipe_file, "set": " ".join(settings), "out": tmp_path / "ray"}
    run_on_ray(options, nodes=9)
    on_ray = RunFolder.open(tmp_path / "ray")
    expected = simulate(load_recipe(tiny_recipe_file, settings=settings), tmp_path / "threads")
    in_process = RunFolder.open(tmp_path / "threads")

    summary = Summary.read(on_ray)
    assert len(summary.cameras) == 9
    assert on_ray.recipe() == in_process.recipe()
    for found, wanted in zip(summary.rounds, expected.rounds, strict=True):
        assert found.losses == pytest.approx(wanted.losses, rel=1e-3)
    for camera in summary.cameras:
        first, second = (
            flatten(get_weights(load_network(str(run.student_file(camera)), "")))
            for run in (on_ray, in_process)
        )
        # They are equal when a camera has the same number of threads in both.
        assert np.abs(first - second).mean() < 1e-5
