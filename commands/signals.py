"""Lets a command that runs until it is told to stop end in good order."""

import signal
from threading import Event


def stop_event() -> Event:
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
