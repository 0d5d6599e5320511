"""The server of a real fleet: its folder, its keys, and the processes that it runs."""
