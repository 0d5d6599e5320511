"""The coordinator and its rounds."""
