import subprocess
import sys

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from parkfed.commands.main import app

NOISY_COMMAND = """
import ctypes, logging, subprocess, sys
from parkfed.commands.main import app, main
from parkfed.progress import print_line, print_result

def noisy():
    print_line('{"a": [1]}')
    print("noise from Python")
    logging.StreamHandler(sys.stdout).emit(logging.makeLogRecord({"msg": "noise from a log"}))
    ctypes.CDLL(None).puts(b"noise from C")
    subprocess.run(["echo", "noise from a child"], check=True)
    print_result("A table")

app.registered_commands[0].callback = noisy
main()
"""


def test_standard_output_holds_results_alone_whatever_a_library_prints():
    command = [sys.executable, "-c", NOISY_COMMAND, "noisy"]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ended.stdout == '{"a": [1]}\nA table\n'
    assert ended.stderr.count("noise from") == 4


@pytest.mark.parametrize("name", get_command(app).commands)
def test_help_is_on_standard_output_and_has_no_escapes(name):
    text = CliRunner().invoke(app, [name, "--help"]).stdout
    assert text.startswith("Usage:")
    assert "\\[" not in text
