"""Datasets, the in-process grid, comparisons and reports."""
