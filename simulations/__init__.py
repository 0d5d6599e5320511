"""Datasets, the in-process grid, comparisons and reports."""

import parkfed  # noqa: F401  (sets the library switches before Flower or Ultralytics loads)
