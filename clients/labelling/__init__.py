"""A camera picks a few frames and has the oracle label them."""
