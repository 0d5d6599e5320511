import numpy as np
import pytest
from PIL import Image

from parkfed.clients.labelling.frame_choice import choose_frames


@pytest.fixture
def frames(tmp_path):
    """Three scenes, each at four exposures, and then a broken file."""
    for scene in range(3):
        pixels = np.random.default_rng(scene).integers(0, 60, (48, 64), np.uint8)
        for exposure in range(1, 5):
            Image.fromarray(pixels * exposure).save(tmp_path / f"{scene}-{exposure}.png")
    (tmp_path / "broken.png").touch()
    return sorted(tmp_path.iterdir())


def test_each_scene_is_chosen_whatever_its_exposure(frames):
    assert [frame.name[0] for frame in choose_frames(frames, 3).frames] == ["0", "1", "2"]


@pytest.mark.parametrize(("count", "chosen"), [(1, 1), (11, 11), (12, 12), (500, 12), ("all", 12)])
def test_no_frame_is_chosen_twice_and_a_broken_one_is_named(frames, count, chosen):
    choice = choose_frames(frames, count)
    assert len(set(choice.frames)) == len(choice.frames) == chosen
    assert ["broken.png" in reason for reason in choice.skipped] == [True]


def test_no_frames_give_no_choice():
    assert choose_frames([], 3).frames == []


@pytest.mark.parametrize(("count", "black"), [(4, 0), (12, 0), (13, 1)])
def test_black_frames_are_chosen_only_for_want_of_others(frames, tmp_path, count, black):
    nights = [tmp_path / f"night-{seed}.png" for seed in range(12)]
    for seed, file in enumerate(nights):
        Image.fromarray(np.random.default_rng(seed).integers(0, 4, (48, 64), np.uint8)).save(file)
    chosen = set(choose_frames([*nights, *frames], count).frames)
    assert (len(chosen), len(chosen & set(nights))) == (count, black)
