"""Frames and ground truth for simulations."""
