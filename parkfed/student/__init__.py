"""The small detector that a camera trains. Ultralytics stays behind this package."""
