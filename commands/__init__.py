"""The `parkfed` command line."""
