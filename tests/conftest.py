import os
from pathlib import Path

import pytest
import yaml
from hypothesis import settings

import parkfed  # noqa: F401  (sets the library switches)
from parkfed.config.loading import load_recipe

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

# Downloaded models stay where they are, while parkfed's own cache moves to a temporary folder.
CACHE_HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
os.environ.setdefault("HF_HOME", str(CACHE_HOME / "huggingface"))

TINY = {
    "data": {"kind": "rendered", "rendered": {"cameras": 3, "train_frames": 4, "test_frames": 2}},
    "oracle": {"runtime": "torch", "image_size": 320, "tiles": None},
    "labels": {"frames": 2},
    "student": {"weights": None, "image_size": 128, "head_width": 8},
    "training": {"steps": 2, "batch_size": 2, "crop_size": 64},
    "federation": {"rounds": 2},
    "strategy": "fedavg",
    "scoring": {"oracle": False},
}

# `make test` leaves out what is marked slow: by the test itself, or here by its place or fixture.
SLOW_PLACES = [
    "fleet",
    "clients/sources/test_streams.py",
    "orchestrator/oracle/test_teachers.py",
    "orchestrator/status/test_page_in_chromium.py",
    "test_limits.py",
    "test_loopback.py",
]
SLOW_FIXTURES = {"oracle_address"}  # the real teacher, and so every simulation
WHOLE_RUN = "test_the_guide_s_example"  # stays among the quick tests all the same


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    places = [Path(__file__).parent / place for place in SLOW_PLACES]
    for item in items:
        has_slow_fixture = SLOW_FIXTURES & set(item.fixturenames) and item.name != WHOLE_RUN
        if has_slow_fixture or any(map(item.path.is_relative_to, places)):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def cache_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def logging_stays_with_pytest():
    """For the whole session, since a module's fixture may run a command too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("parkfed.progress.show_messages", lambda: None)
        yield


@pytest.fixture(scope="session")
def oracle_address():
    """The real default teacher behind real gRPC, loaded once for all tests."""
    from parkfed.config.recipe import Recipe
    from parkfed.orchestrator.oracle.server import OracleService, serve

    recipe = Recipe.model_validate(TINY)
    with serve(OracleService(recipe.oracle, recipe.classes)) as address:
        yield address


@pytest.fixture(scope="session")
def tiny_recipe_file(tmp_path_factory, oracle_address):
    """Three rendered cameras that train for about a second."""
    path = tmp_path_factory.mktemp("recipes") / "tiny.yaml"
    path.write_text(yaml.safe_dump(TINY | {"oracle": TINY["oracle"] | {"address": oracle_address}}))
    return path


@pytest.fixture(scope="session")
def tiny(tiny_recipe_file):
    return load_recipe(tiny_recipe_file)


@pytest.fixture
def make_fleet(tmp_path):
    """Runs `init` on a fleet file, given as text or as changes to one of two cameras."""
    from parkfed.orchestrator.deployment.enrolment import init_fleet

    def make(text=None, **changes):
        cameras = {"north": "rtsp://me:hush@127.0.0.1/a", "south": {"source": "/frames"}}
        text = text or yaml.safe_dump({"server": "127.0.0.1", "cameras": cameras} | changes)
        (tmp_path / "cameras.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return init_fleet(tmp_path / "cameras.yaml", tmp_path / "fleet")

    return make
