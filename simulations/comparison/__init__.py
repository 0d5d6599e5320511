"""Strategies compared at equal oracle calls and equal training steps."""
