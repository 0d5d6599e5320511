"""A camera: it picks frames, has them labelled and distils its student."""

import parkfed  # noqa: F401  (sets the library switches before Flower or Ultralytics loads)
