from operator import attrgetter

import pytest

from parkfed.config.loading import load_recipe, shipped_recipes, to_yaml
from parkfed.errors import ParkfedError


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


@pytest.mark.parametrize("name", shipped_recipes())
def test_a_shipped_recipe_survives_being_written_out(tmp_path, name):
    recipe = load_recipe(name)
    assert load_recipe(write(tmp_path / "copy.yaml", to_yaml(recipe))) == recipe


@pytest.mark.parametrize(("data", "kind"), [(None, "rendered"), ("frames", "folders")])
def test_the_default_recipe_follows_the_data(data, kind):
    assert load_recipe(data=data).data.kind == kind


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("federation.rounds=3", 3),
        ("training.learning_rate=1e-3", 0.001),
        ("training.bfloat16=false", False),
        ("student.weights=none", None),
        ("student.weights=a=b #1.pt", "a=b #1.pt"),
        ("oracle.tiles=null", None),
        ("oracle.tiles.grid=3", 3),
        ("data.cameras=[1, north]", ("1", "north")),
        ("data.cameras=[01, 010, 12:30]", ("01", "010", "12:30")),
        ("classes={walker: [person]}", {"walker": ("person",)}),
        ("strategy.eta=1e-2", 0.01),
    ],
)
def test_set(setting, value):
    assert attrgetter(setting.partition("=")[0])(load_recipe(settings=[setting])) == value


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("federation.round=3", "no setting federation.round. Did you mean rounds"),
        ("oracle.tiles.gird=3", "no setting oracle.tiles.gird. Did you mean grid"),
        ("zzz=1", "The settings there are: seed, "),
        ("federation.rounds=0", "federation.rounds is '0'. .* greater than 0"),
        ("labels.frames=some", "integer.*, or .*'all'"),
        ("training.learning_rate=nan", "training.learning_rate is 'nan'"),
        ("classes={a: [car], b: [Car]}", "lists 'car' twice"),
        ("data.cameras=[1,", "--set data.cameras, line 1"),
        ("seed", "--set takes KEY=VALUE"),
    ],
)
def test_a_faulty_setting_is_named(setting, message):
    with pytest.raises(ParkfedError, match=message):
        load_recipe(settings=[setting])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2", "line 2: 'seed' appears twice"),
        ("labels:\n  frames: 1\n  frames: 2", "line 3: 'frames' appears twice"),
        ("labels:\n\tframes: 1", "line 2"),
        ("- seed", "must hold settings"),
        (b"# \x81\nseed: 1", "Save it as UTF-8"),
        ("extends: mine.yaml", "extends itself"),
        ("extends: dmeo", "no recipe 'dmeo'.* demo"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, text, message):
    with pytest.raises(ParkfedError, match=message):
        load_recipe(write(tmp_path / "mine.yaml", text))


def test_a_leading_zero_does_not_make_a_number_octal(tmp_path):
    assert load_recipe(write(tmp_path / "mine.yaml", "seed: 010")).seed == 10


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows(tmp_path, encoding):
    text = "seed: 4\r\nlabels:\r\n  frames: 2\r\n".encode(encoding)
    recipe = load_recipe(write(tmp_path / "mine.yaml", text))
    assert (recipe.seed, recipe.labels.frames) == (4, 2)


def test_extends_merges_sections_but_not_one_strategy_into_another(tmp_path):
    write(tmp_path / "in/base.yaml", "extends: demo\nstrategy: {name: fedprox, mu: 2}")
    file = write(tmp_path / "in/mine.yaml", "extends: base.yaml\nstudent: {head_width: 5}")
    recipe = load_recipe(file, strategy="fedprox")
    assert (recipe.student.head_width, recipe.student.weights, recipe.strategy.mu) == (5, None, 2)
    assert load_recipe(file, strategy="local").strategy.model_dump() == {"name": "local"}


def test_paths_are_relative_to_where_they_were_written(tmp_path):
    for name in ("in/start.pt", "in/idea.py", "typed.pt"):
        write(tmp_path / name, "")
    text = "data: {path: frames}\nstudent: {weights: start.pt}\nstrategy: idea.py:Idea"
    recipe = load_recipe(
        write(tmp_path / "in/mine.yaml", text), settings=["oracle.teacher=typed.pt"]
    )
    found = [recipe.data.path, recipe.student.weights, recipe.strategy.name, recipe.oracle.teacher]
    expected = ["in/frames", "in/start.pt", "in/idea.py:Idea", "typed.pt"]
    assert found == [str(tmp_path / name) for name in expected]


def test_a_package_in_the_working_folder_stays_an_import_path(tmp_path):
    (tmp_path / "ideas").mkdir()
    assert load_recipe(strategy="ideas:Idea").strategy.name == "ideas:Idea"
