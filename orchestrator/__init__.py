"""The central node: the coordinator and the oracle."""
