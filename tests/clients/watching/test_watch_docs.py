from pathlib import Path

from parkfed.config.watch import WatchConfig


def test_the_settings_table_is_the_schema():
    page = (Path(__file__).parents[3] / "docs/watching.md").read_text()
    for name, field in WatchConfig.model_fields.items():
        assert f"| `{name}` | `{field.default}` | {field.description} |" in page
