import sys

import pytest

from parkfed.commands.main import main


@pytest.fixture
def parkfed(monkeypatch, capsys):
    """Runs the command line in this process. Gives its exit code or message, and its output."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["parkfed", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, capsys.readouterr().out

    return run
