"""Batches of random, augmented crops of slots, for the slot classifier."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor
from torch.nn import functional

from parkfed.clients.labelling.targets import SlotTargets
from parkfed.clients.training.crops import ViewOf
from parkfed.media.frames import read_frame
from parkfed.slots.classifier import CROP_SIDE, Crops, cut_slots
from parkfed.student.split import SplitStudent

_MAX_CROPS = 8000
_SHARPNESS = 1.5  # labels of middling log-odds are nearly always right
_STORED_SIDE = 44  # with room to shift and zoom
_SHIFT = 0.1  # of half the crop, either way
_ZOOM = 0.2  # as a natural logarithm, either way
_DEGREES = 10
_SHADED, _DIMMED, _COVERED = 0.3, 0.3, 0.12  # shares of the crops
_PATTERNS = 256


def slot_loss(
    student: SplitStudent,
    labels: Mapping[Path, SlotTargets],
    view_of: ViewOf,
    rng: Generator,
    batch_size: int,
) -> Callable[[], Tensor] | None:
    """Each call gives the classifier's loss on a new batch. None if there is nothing to train."""
    frames = [frame for frame, targets in labels.items() if targets.outlines]
    if not (student.has_classifier and frames):
        return None
    parts, odds = [], []
    for frame in frames:
        targets, most = labels[frame], -(-_MAX_CROPS // len(frames))
        chosen = np.sort(rng.permutation(len(targets.outlines))[:most])
        outlines = [np.array(targets.outlines[index], np.float32) for index in chosen]
        parts.append(cut_slots(read_frame(frame), outlines, view_of(frame), _STORED_SIDE))
        odds.append(np.array(targets.log_odds)[chosen])
    batches = slot_batches(
        np.concatenate(parts), expit(_SHARPNESS * np.concatenate(odds)), rng, batch_size
    )
    return lambda: student.slot_loss(*next(batches))


def slot_batches(
    crops: Crops, taken: NDArray[np.float64], rng: Generator, batch_size: int
) -> Iterator[tuple[Tensor, Tensor]]:
    """Endless (N, 3, side, side) levels, and the chance for each that it is taken.

    Free and taken are drawn equally often, and sure labels more often than doubtful ones.
    """
    states, sureness = (taken > 0.5).astype(int), np.abs(2 * taken - 1) + 1e-3
    chances = sureness / np.bincount(states, sureness)[states]
    shadows = _smooth_noise(rng)
    while True:
        drawn = rng.choice(len(chances), batch_size, p=chances / chances.sum())
        batch = _moved(torch.from_numpy(crops[drawn]).permute(0, 3, 1, 2).float(), rng)
        yield (
            _relit(_with_covered_edges(batch, rng), shadows, rng),
            torch.from_numpy(taken[drawn]).float(),
        )


def _moved(crops: Tensor, rng: Generator) -> Tensor:
    """Never turned over: in a slanted view, a car reaches up into the slot behind its own."""
    count = len(crops)
    angles = np.radians(rng.uniform(-1, 1, count) * _DEGREES)
    cos, sin = np.cos(angles), np.sin(angles)
    zooms = np.exp(_ZOOM * (rng.uniform(-1, 1, (count, 1)) + rng.uniform(-0.5, 0.5, (count, 2))))
    zooms[:, 0] *= rng.choice([-1, 1], count)
    linear = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1) * zooms[:, None]
    maps = np.concatenate([linear, rng.uniform(-_SHIFT, _SHIFT, (count, 2, 1))], axis=2)
    maps_in_stored = torch.from_numpy(maps * CROP_SIDE / _STORED_SIDE).float()
    grid = functional.affine_grid(maps_in_stored, [count, 3, CROP_SIDE, CROP_SIDE], False)
    return functional.grid_sample(crops, grid, padding_mode="border", align_corners=False)


def _with_covered_edges(crops: Tensor, rng: Generator) -> Tensor:
    """A slot in clear view may lie beside a mask, a cover or the lost part of a frame."""
    for crop in crops[: round(_COVERED * len(crops))].numpy():
        edge = np.rot90(crop, rng.integers(4).item(), axes=(1, 2))[:, : rng.integers(2, 11)]
        edge[:] = rng.uniform(-80, 255, (3, 1, 1)).clip(0)
    return crops


def _relit(crops: Tensor, shadows: Tensor, rng: Generator) -> Tensor:
    count = len(crops)
    shade = (shadows[rng.integers(len(shadows), size=count)] * _uniform(1, 8, count, rng)).clamp(
        0, 1
    )
    crops = crops * (1 - shade * _uniform(0.2, 0.7, count, rng) * _chosen(_SHADED, count, rng))
    crops = 255 * (crops / 255) ** _uniform(-0.4, 0.4, count, rng).exp()
    dimming = (_uniform(-2.2, 0, count, rng) * _chosen(_DIMMED, count, rng)).exp()
    noise = torch.from_numpy(rng.standard_normal((count, 1, CROP_SIDE, CROP_SIDE), np.float32))
    return (crops * dimming + noise * _uniform(0, 1.5, count, rng)).clamp(0, 255)


def _smooth_noise(rng: Generator) -> Tensor:
    """(patterns, 1, side, side) around 0."""
    coarse = torch.from_numpy(rng.standard_normal((_PATTERNS, 1, 4, 4), np.float32))
    return functional.interpolate(coarse, CROP_SIDE, mode="bilinear")


def _uniform(low: float, high: float, count: int, rng: Generator) -> Tensor:
    return torch.from_numpy(rng.uniform(low, high, (count, 1, 1, 1))).float()


def _chosen(share: float, count: int, rng: Generator) -> Tensor:
    return _uniform(0, 1, count, rng) < share
