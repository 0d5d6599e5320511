"""A camera's training rounds."""
