"""However it is installed, parkfed is whole, and its only top-level name is `parkfed`."""

import io
import os
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest
from flwr.cli.build import build_fab_from_disk
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
GENERIC_NAMES = ["clients", "commands", "configs", "orchestrator", "simulations", "strategies"]
PROGRAM = """
import parkfed, parkfed.clients, parkfed.commands, parkfed.orchestrator, parkfed.simulations
from parkfed.strategies import Strategy
print(parkfed.load_recipe("demo").data.kind, parkfed.__file__, sys.modules[Strategy.__module__])
"""


def build(builder, project, folder, version="standard"):
    (file,) = builder(str(project)).build(directory=str(folder), versions=[version])
    return file


def source_files():
    """By their installed paths."""
    return {
        Path(folder, name).relative_to(ROOT).as_posix()
        for folder, _, names in os.walk(ROOT / "parkfed", followlinks=True)
        for name in names
        if "__pycache__" not in folder and not name.startswith(".")
    }


def package_files(wheel):
    with ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name}


def use_beside_generic_names(installed, folder):
    """As a researcher does whose own project has all six names."""
    for name in GENERIC_NAMES:
        (folder / name).mkdir(parents=True)
        (folder / name / "__init__.py").write_text("raise SystemExit('Not ours.')")
    program = f"import sys; sys.path.insert(1, {str(installed)!r})\n{PROGRAM}"
    said = subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True)
    assert said.startswith("rendered ")
    assert said.count(str(installed)) == 2


def test_the_wheel_holds_every_file_under_one_name(tmp_path):
    wheel = build(WheelBuilder, ROOT, tmp_path)
    files = package_files(wheel)
    assert files == source_files()
    assert {f"parkfed/{name}/__init__.py" for name in GENERIC_NAMES} < files
    with ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "installed")
    use_beside_generic_names(tmp_path / "installed", tmp_path / "project")


def test_the_sdist_builds_the_same_wheel(tmp_path):
    with tarfile.open(build(SdistBuilder, ROOT, tmp_path)) as archive:
        archive.extractall(tmp_path / "sdist", filter="data")
    (project,) = (tmp_path / "sdist").iterdir()
    assert package_files(build(WheelBuilder, project, tmp_path)) == source_files()


def test_an_editable_install_exposes_one_name(tmp_path):
    wheel = build(WheelBuilder, ROOT, tmp_path, "editable")
    (path_file,) = package_files(wheel)
    with ZipFile(wheel) as archive:
        (exposed,) = map(Path, archive.read(path_file).decode().splitlines())
    assert [(each.name, each.resolve()) for each in exposed.iterdir()] == [
        ("parkfed", (ROOT / "parkfed").resolve())
    ]


def test_flower_s_bundle_is_whole_without_links(tmp_path):
    with ZipFile(io.BytesIO(build_fab_from_disk(ROOT))) as archive:
        archive.extractall(tmp_path / "bundle")
        bundled = {f"parkfed/{name.removeprefix('parkfed/')}" for name in archive.namelist()}
    needed = {name for name in source_files() if name.endswith((".py", ".json", ".yaml"))}
    assert needed - bundled == set()
    use_beside_generic_names(tmp_path / "bundle", tmp_path / "project")


def dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    del extras["tensorrt"]  # it needs a GPU, so no version is tested
    lines = [line for group in [project["dependencies"], *extras.values()] for line in group]
    return [each for each in map(Requirement, lines) if each.name != "parkfed"]


def test_each_dependency_is_pinned_to_a_version_that_it_allows():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pairs = [line.split("==") for line in lines if not line.startswith("#")]
    pins = {canonicalize_name(name): version for name, version in pairs}
    for dependency in dependencies():
        assert pins[canonicalize_name(dependency.name)] in dependency.specifier, dependency


@pytest.mark.parametrize("name", GENERIC_NAMES)
def test_each_top_level_folder_is_real_and_linked(name):
    assert not (ROOT / name).is_symlink()
    assert (ROOT / "parkfed" / name).readlink() == Path("..", name)
