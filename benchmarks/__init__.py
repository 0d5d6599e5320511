"""parkfed against its peers, side by side on the same frames, oracle and cores."""

import parkfed  # noqa: F401  (sets the library switches before Flower or Ultralytics loads)
