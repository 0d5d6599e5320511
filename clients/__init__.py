"""A camera: it picks frames, has them labelled and distils its student."""
