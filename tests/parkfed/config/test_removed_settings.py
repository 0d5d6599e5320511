from pathlib import Path

import pytest

from parkfed.config.loading import changed, load_recipe, to_yaml
from parkfed.errors import ParkfedError

STORED = sorted((Path(__file__).parents[2] / "stored/v1").rglob("recipe.yaml"))


@pytest.mark.parametrize(
    ("key", "old_default", "other"),
    [
        ("labels.repair", False, True),
        ("student.slot_min_score", 0.1, 0.05),
        ("training.augment.foliage", 0, 0.2),
    ],
)
def test_a_removed_setting_is_ignored_and_named_if_it_was_used(caplog, key, old_default, other):
    recipe, name = load_recipe("demo"), key.rpartition(".")[2]
    assert (changed(recipe, {key: old_default}), caplog.text) == (recipe, "")
    assert changed(recipe, {key: other}) == recipe
    assert f"{name} is ignored" in caplog.text


def test_it_is_a_mistake_in_another_section():
    with pytest.raises(ParkfedError, match=r"no setting student\.repair"):
        load_recipe("demo", settings=["student.repair=true"])


@pytest.mark.parametrize("file", STORED, ids=lambda file: file.parent.name)
def test_a_recipe_stored_in_format_1_trains_no_classifier(file, tmp_path):
    recipe = load_recipe(file)
    assert not recipe.student.slot_classifier
    (tmp_path / "again.yaml").write_text(to_yaml(recipe))
    assert load_recipe(tmp_path / "again.yaml") == recipe
    assert changed(recipe, {"student.slot_classifier": True}).student.slot_classifier


def test_a_user_s_recipe_with_a_removed_setting_trains_one(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: demo\nstudent: {slot_min_score: 0.05}")
    assert load_recipe(tmp_path / "mine.yaml").student.slot_classifier
