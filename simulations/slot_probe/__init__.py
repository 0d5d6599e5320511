"""Fits the slot teacher's probe on car parks that are rendered at random."""
