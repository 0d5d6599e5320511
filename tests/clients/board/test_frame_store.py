import os
import time
from dataclasses import replace

import numpy as np

from parkfed.clients.board import replay_selection
from parkfed.clients.board.frame_store import FrameStore
from parkfed.clients.sources.source import Frame
from parkfed.config.deployment import CameraSettings
from parkfed.config.recipe import Recipe

RECIPE = Recipe.model_validate({"labels": {"frames": 4}})


def store_in(folder, **limits):
    return FrameStore(folder, CameraSettings(source="/x", store=limits))


def frame_at(moment, name=None):
    return Frame(
        np.random.default_rng(moment).integers(0, 255, (48, 64, 3), np.uint8), moment, name
    )


def moments(frames):
    return [int(frame.name.split("-")[-2]) // 1000 for frame in frames]


def test_a_stream_is_stored_at_its_interval_and_a_folder_whole_but_once(tmp_path):
    store = store_in(tmp_path, interval=10)
    for moment in range(25):
        store.offer(frame_at(moment))
    assert moments(store.frames("unlabelled")) == [0, 10, 20]
    for _ in range(2):
        store.offer(frame_at(30, "a.jpg"))
        store.offer(frame_at(30, "b.jpg"))
        store.move(store.frames("unlabelled"), "lessons")
    assert store.count() == 5


def test_the_oldest_unlabelled_frames_go_first(tmp_path):
    store = store_in(tmp_path, interval=0, max_megabytes=0.02)
    store.add(frame_at(0), "lessons")
    for moment in range(1, 30):
        store.offer(frame_at(moment))
        store.sweep()
        assert sum(frame.stat().st_size for frame in tmp_path.glob("*/*.jpg")) <= 20_000
    assert moments(store.frames("lessons")) == [0]
    assert moments(store.frames("unlabelled"))[-2:] == [28, 29]


def test_a_folder_s_file_is_known_again_even_after_it_was_deleted(tmp_path):
    store = store_in(tmp_path, max_days=1)
    old, kept, new = (frame_at(moment, f"{moment}.jpg") for moment in range(3))
    os.utime(store.add(old, "held-out"), (0, 0))
    store.add(kept, "lessons")
    store.sweep()
    assert [store_in(tmp_path).has_had(each) for each in (old, kept, new)] == [True, True, False]
    assert not store.has_had(replace(old, is_new_file=True))


def test_no_frame_outlives_its_days(tmp_path):
    store = store_in(tmp_path, max_days=1)
    old, new = store.add(frame_at(0), "held-out"), store.add(frame_at(1), "unlabelled")
    os.utime(old, (0, time.time() - 86401))
    store.sweep()
    assert (old.exists(), new.exists()) == (False, True)


def test_later_training_frames_are_the_newest_with_older_ones_and_never_a_held_out_frame(tmp_path):
    store = store_in(tmp_path, interval=0)
    for moment in range(8):
        assert not replay_selection.is_ready(store, RECIPE)
        store.offer(frame_at(moment))
    assert replay_selection.is_ready(store, RECIPE)
    first, held_out = (
        moments(replay_selection.choose_training_frames(store, RECIPE)),
        replay_selection.choose_held_out(store),
    )
    assert sorted(first + moments(held_out)) == list(range(8))
    store.add(frame_at(moments(held_out)[0]), "lessons")
    for moment in range(10, 14):
        store.add(frame_at(moment), "lessons")
    *older, a, b, c, d = moments(replay_selection.choose_training_frames(store, RECIPE))
    assert ([a, b, c, d], len(older), set(older) <= set(first)) == ([10, 11, 12, 13], 2, True)
    assert replay_selection.choose_held_out(store) == held_out


def test_the_reference_has_older_frames_beside_the_newest(tmp_path):
    store = store_in(tmp_path)
    for moment in range(20):
        store.add(frame_at(moment), "held-out")
    reference = moments(replay_selection.choose_held_out(store))
    assert (len(set(reference)), reference[4:]) == (12, list(range(12, 20)))
