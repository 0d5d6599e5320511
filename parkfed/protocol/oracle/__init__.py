"""The protocol between a camera and the oracle."""
