import json
import re
from pathlib import Path

import pytest

from parkfed.config import Recipe
from parkfed.recipes import load_recipe, shipped_recipes
from parkfed.validation import section_of
from strategies.registry import BUILT_IN

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def setting_rows(model=Recipe, prefix=""):
    for name, field in model.model_fields.items():
        section = section_of(field.annotation)
        if field.description:
            default = "on" if section and field.default else json.dumps(field.default).strip('"')
            yield f"| `{prefix}{name}` | `{default}` | {field.description} |"
        if section:
            yield from setting_rows(section, f"{prefix}{name}.")


def test_the_settings_table_is_the_schema():
    lines = (ROOT / "docs/configuration.md").read_text().partition("## Settings")[2].splitlines()
    assert [line for line in lines if line.startswith("| `")] == list(setting_rows())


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
