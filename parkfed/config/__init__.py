"""The schemas of recipes and settings, and how they are read and checked."""
