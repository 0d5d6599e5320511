import shutil

import pytest
from PIL import Image

from parkfed.config.loading import load_recipe
from parkfed.errors import ParkfedError
from parkfed.simulations.datasets import downloads
from parkfed.simulations.datasets.loading import load_dataset

TRAINING = ["2012-09-12_08_00_00", "2012-09-12_09_00_00", "2012-10-11_08_00_00"]
TEST = ["2012-09-13_08_00_00", "2012-12-17_08_00_00"]


def space(name, occupied, left=0, tag="point"):
    corners = [(left, 0), (left + 10, 0), (left + 10, 20), (left, 20)]
    points = "".join(f'<{tag} x="{x}" y="{y}" />' for x, y in corners)
    state = "" if occupied is None else f' occupied="{occupied}"'
    return f'<space id="{name}"{state}><contour>{points}</contour></space>'


def add_frame(folder, weather, stem, spaces):
    path = folder / "PUCPR" / weather / stem[:10] / f"{stem}.jpg"
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (64, 36)).save(path)
    if spaces:
        path.with_suffix(".xml").write_text(f"<parking>{spaces}</parking>")


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "archive/PKLot/PKLot"
    add_frame(folder, "Sunny", TRAINING[0], space(1, 1) + space(2, 0, 10))
    add_frame(folder, "Cloudy", TRAINING[1], space(1, None, tag="Point") + space(2, 1, 10))
    add_frame(folder, "Rainy", TRAINING[2], None)
    add_frame(folder, "Sunny", TEST[0], space(1, 0) + space(2, 0, 10))
    add_frame(folder, "Sunny", TEST[1], space(1, 0, 3) + space(2, 1, 13))
    return folder


def load(folder, *settings):
    recipe = load_recipe("pklot", data=folder, settings=settings)
    return load_dataset(recipe.data, recipe.classes)


@pytest.mark.parametrize(
    ("settings", "train", "test"),
    [
        ([], TRAINING, TEST),
        (["data.unused_days=[2012-09-13, 2012-10-11]"], TRAINING[:2], TEST[1:]),
        (["data.test_days=[2012-10-11]"], TRAINING[:2], TRAINING[2:]),
        (["data.split=frame", "data.held_out=0.6"], TRAINING[:1], TRAINING[1:]),
    ],
)
def test_the_split(folder, settings, train, test):
    split = load(folder, *settings).cameras["PUCPR"]
    assert [frame.stem for frame in split.train] == train
    assert [frame.stem for frame in split.test] == test


def test_a_slot_or_a_frame_with_no_state_is_not_scored(folder):
    states = {frame.stem: each for frame, each in load(folder).truth("PUCPR").occupancy.items()}
    assert states[TRAINING[0]] == {"1": True, "2": False}
    assert states[TRAINING[1]] == {"2": True}
    assert TRAINING[2] not in states


def test_a_frame_whose_view_shifted_has_its_own_outlines(folder):
    dataset = load(folder)
    truth, (usual, shifted) = dataset.truth("PUCPR"), dataset.cameras["PUCPR"].test
    assert truth.slots.size_wh == (64, 36)
    assert truth.slots_in(usual) is truth.slots
    assert (truth.slots_in(shifted).outlines["2"] - truth.slots.outlines["2"] == [3, 0]).all()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("data.train_days.PUCPR=[2020-01-01]", "PUCPR has no training frame.\n.*2012-09-12"),
        ("data.test_days=[2020-01-01]", "has no test frame"),
    ],
)
def test_days_that_are_not_there(folder, setting, message):
    with pytest.raises(ParkfedError, match=message):
        load(folder, setting)


def test_another_folder_is_refused(folder):
    with pytest.raises(ParkfedError, match="holds no <camera>/<weather>"):
        load(folder / "PUCPR")


@pytest.mark.parametrize("spaces", ["<space", '<space id="1" />', space(1, 1).replace("x=", "z=")])
def test_a_broken_file_is_named(folder, spaces):
    add_frame(folder, "Sunny", TEST[0], spaces)
    with pytest.raises(ParkfedError, match=f"{TEST[0]}.xml: "):
        load(folder).truth("PUCPR")


def test_the_download_leaves_out_the_patches(folder, tmp_path, monkeypatch):
    add_frame(folder.parent / "PKLotSegmented", "Sunny", TEST[0], None)
    archive = shutil.make_archive(tmp_path / "whole", "gztar", tmp_path / "archive")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(downloads, "_fetch", lambda url, path: shutil.copy(archive, path))
    assert len(load(None).cameras["PUCPR"].train) == len(TRAINING)
    assert len(list((tmp_path / "cache").rglob("*.jpg"))) == len(TRAINING + TEST)
