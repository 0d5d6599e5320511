"""Runs a simulation, in this process or under `flwr run`."""
