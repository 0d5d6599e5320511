"""Who may import whom. `lint-imports` holds the order of the top-level folders."""

import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
LINKED_FOLDERS = {link.name for link in (ROOT / "parkfed").iterdir() if link.is_symlink()}
UPPER_FOLDERS = LINKED_FOLDERS - {"configs"}
TEACHERS_LIBRARIES = {"transformers", "timm"}
FLOWER_S_EXTRAS = {"ray", "dp_accounting"}


@pytest.fixture(scope="module")
def imports():
    """Of each module, with those in functions and under TYPE_CHECKING."""
    graph = grimp.build_graph("parkfed", include_external_packages=True, cache_dir=None)
    ours = graph.find_descendants("parkfed") | {"parkfed"}
    assert {f"parkfed.{folder}" for folder in UPPER_FOLDERS} < ours
    return {module: graph.find_modules_directly_imported_by(module) for module in ours}


def is_upper(module):
    return module.startswith("parkfed.") and module.split(".")[1] in UPPER_FOLDERS


def test_there_is_no_import_circle(imports):
    TopologicalSorter(imports).prepare()  # its error lists the circle


def test_shared_modules_import_no_upper_folder_and_no_teacher_s_library(imports):
    shared = [module for module in imports if not is_upper(module) and module != "parkfed"]
    assert "parkfed.config.recipe" in shared
    assert not [
        f"{module} imports {imported}"
        for module in shared
        for imported in imports[module]
        if is_upper(imported) or imported in TEACHERS_LIBRARIES | {"parkfed"}
    ]


def test_every_imported_library_is_a_dependency(imports):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [lines for name, lines in project["optional-dependencies"].items() if name != "dev"]
    declared = {
        canonicalize_name(Requirement(line).name)
        for lines in [project["dependencies"], *extras]
        for line in lines
    }
    providers = packages_distributions()
    libraries = {name.partition(".")[0] for names in imports.values() for name in names}
    assert not {
        library
        for library in libraries - sys.stdlib_module_names - FLOWER_S_EXTRAS - {"parkfed"}
        if declared.isdisjoint(map(canonicalize_name, providers.get(library, [library])))
    }
