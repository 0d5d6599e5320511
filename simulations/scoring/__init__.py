"""Scores students on the test frames."""
