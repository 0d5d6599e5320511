"""Marks for tests that need a program besides Python's. `.ci/run` installs them all."""

import shutil

import pytest

needs_mediamtx = pytest.mark.skipif(
    not shutil.which("mediamtx"), reason="mediamtx is not on PATH; conda-forge has it"
)
