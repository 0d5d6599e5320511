"""The central node: the coordinator and the oracle."""

import parkfed  # noqa: F401  (sets the library switches before Flower or Ultralytics loads)
