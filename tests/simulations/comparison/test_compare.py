import csv

import pytest

from parkfed.config.loading import changed
from parkfed.errors import ParkfedError
from parkfed.simulations.comparison.compare import compare
from parkfed.simulations.comparison.results import Comparison
from parkfed.simulations.comparison.tables import to_csv
from parkfed.simulations.comparison.variants import folder_name, recipe_for, split_variants

VARIANTS = ["local", "blend[amount=0.25]"]


@pytest.fixture(scope="module")
def compared(tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("comparison")
    recipe = changed(tiny, {"data.rendered.cameras": 2})
    return recipe, out, compare(recipe, VARIANTS, 2, out)


def test_it_answers_the_three_questions(compared):
    _, out, comparison = compared
    assert {each.strategy for each in comparison.ranking()} == set(VARIANTS)
    assert all(each.other_cameras_map50.deviation is not None for each in comparison.ranking())
    assert list(comparison.joining()) == [0, 1, 2, 8]
    assert [newcomer.camera for newcomer in comparison.newcomers] == ["camera1", "camera2"]
    assert Comparison.model_validate_json((out / "comparison.json").read_bytes()) == comparison
    assert "blend[amount=0.25]" in (out / "report.html").read_text()


def test_a_newcomer_is_absent_from_its_fleet(compared):
    (fleet,) = compared[1].glob("newcomers/*/seed-0/camera1/fleet")
    assert [file.stem for file in (fleet / "students").iterdir()] == ["camera2"]


def test_frames_are_labelled_once_and_seeds_differ(compared):
    runs = [run for runs in compared[2].runs.values() for run in runs]
    assert [run.seed for run in runs] == [0, 1, 0, 1]
    assert [run.oracle_calls for run in runs[1:]] == [0, 0, 0]
    assert runs[0].rounds[0].losses != runs[1].rounds[0].losses


def test_it_resumes_without_running_anything_again(compared):
    recipe, out, first = compared
    assert compare(recipe, VARIANTS, 2, out, newcomer_seeds=0).runs == first.runs


def test_the_csv_has_the_whole_matrix_and_no_formula(compared):
    comparison = compared[2].model_copy(update={"runs": {"=1+1": compared[2].runs["local"]}})
    rows = list(csv.DictReader(to_csv(comparison).decode("utf-8-sig").splitlines()))
    assert len(rows) == 2 * 2 * 2
    assert rows[0]["strategy"] == "'=1+1"
    assert float(rows[0]["map50"]) == comparison.runs["=1+1"][0].cameras["camera1"].student.map50


def test_a_typo_stops_it_before_any_run(tiny, tmp_path):
    with pytest.raises(ParkfedError, match="Did you mean fedavg"):
        compare(tiny, ["local", "fedavgg"], 1, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("local, fedavg,local,", ["local", "fedavg"]),
        ("blend[amount=0],fedavg", ["blend[amount=0]", "fedavg"]),
        ("fedper[shared=[neck,head],a.b=1],local", ["fedper[shared=[neck,head],a.b=1]", "local"]),
    ],
)
def test_split_variants(text, expected):
    assert split_variants(text) == expected


def test_a_variant_sets_the_strategy_and_the_recipe(tiny):
    recipe = recipe_for("fedper[shared=[neck,head],federation.participation=0.5]", tiny)
    assert recipe.strategy.model_dump() == {"name": "fedper", "shared": ["neck", "head"]}
    assert recipe.federation.participation == 0.5
    assert folder_name("../a.py:A") != folder_name("../../a.py:A")
    assert "/" not in folder_name("../a.py:A")
