import json
import re
from pathlib import Path
from typing import get_origin

import pytest
from pydantic import BaseModel

from parkfed.config.deployment import FleetSettings
from parkfed.config.loading import load_recipe, shipped_recipes
from parkfed.config.recipe import Recipe
from parkfed.config.validation import section_of
from parkfed.strategies.registry import BUILT_IN

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def setting_rows(model=Recipe, prefix=""):
    for name, field in model.model_fields.items():
        section = section_of(field.annotation)
        if field.description:
            default = "required" if field.is_required() else field.default
            default = "on" if isinstance(default, BaseModel) else json.dumps(default).strip('"')
            yield f"| `{prefix}{name}` | `{default}` | {field.description} |"
        if section:
            each = "NAME." if get_origin(field.annotation) is dict else ""
            yield from setting_rows(section, f"{prefix}{name}.{each}")


@pytest.mark.parametrize(
    ("title", "model"), [("Settings", Recipe), ("Fleet settings", FleetSettings)]
)
def test_each_settings_table_is_its_schema(title, model):
    section = (ROOT / "docs/configuration.md").read_text().partition(f"## {title}\n")[2]
    lines = section.partition("\n## ")[0].splitlines()
    assert [line for line in lines if line.startswith("| `")] == list(setting_rows(model))


@pytest.mark.parametrize("name", shipped_recipes())
def test_each_recipe_loads_and_is_listed(name):
    assert load_recipe(name).classes
    assert f"| `{name}` |" in (ROOT / "docs/configuration.md").read_text()


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_strategy_is_listed(name):
    assert f"| `{name}` |" in (ROOT / "docs/strategies.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
