import pytest

from parkfed.storage.user_files import read_text
from parkfed.storage.yaml_files import read_yaml

WORDS = ["é", "Süd", "Nº1", "Plaça", "à côté", "Größe", "€5", "Æble", "São João", "Müller\u2019s"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_few_accents_come_out_right(tmp_path, encoding):
    file = tmp_path / "a.yaml"
    for word in WORDS:
        for text in (word, f"car\n{word}\n", f"SlotId,X\n{word},1\n" * 300, f"name: {word}\n"):
            file.write_text(text, encoding, newline="\r\n")
            assert read_text(file) == text
        assert read_yaml(file) == {"name": word}


@pytest.mark.parametrize("text", ["北1", "Стоянка", "🚗", "# coding: latin-1\né"])
def test_valid_utf_8_is_never_taken_for_anything_else(tmp_path, text):
    (tmp_path / "a.txt").write_text(text, "utf-8")
    assert read_text(tmp_path / "a.txt") == text


def test_no_break_spaces_lay_out_yaml_as_spaces_do(tmp_path):
    (tmp_path / "a.yaml").write_text("a:\n\xa0\xa0b:\xa01\n", "utf-8")
    assert read_yaml(tmp_path / "a.yaml") == {"a": {"b": 1}}
