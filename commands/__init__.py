"""The `parkfed` command line."""

import parkfed  # noqa: F401  (sets the library switches before Flower or Ultralytics loads)
