import os
from unittest.mock import Mock

import pytest

from parkfed.errors import ParkfedError
from parkfed.storage.files import build_once, write_atomically


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    write_atomically(tmp_path / "file", "old")
    monkeypatch.setattr(os, "fsync", Mock(side_effect=OSError(28, "No space left on device")))
    with pytest.raises(ParkfedError, match="No space left"):
        write_atomically(tmp_path / "file", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_file_in_place_of_the_folder_is_reported(tmp_path):
    (tmp_path / "run").touch()
    with pytest.raises(ParkfedError, match="Cannot write"):
        write_atomically(tmp_path / "run" / "file", "")


def test_an_interrupted_build_starts_afresh_and_a_finished_one_is_kept(tmp_path):
    def interrupted(draft):
        (draft / "half").touch()
        raise InterruptedError

    with pytest.raises(InterruptedError):
        build_once(tmp_path / "built", interrupted)
    build_once(tmp_path / "built", lambda draft: (draft / "whole").touch())
    assert [p.name for p in build_once(tmp_path / "built", interrupted).iterdir()] == ["whole"]
