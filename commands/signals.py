"""Lets a command that runs until it is told to stop end in good order."""

import signal
from threading import Event, Thread


def stop_event() -> Event:
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # On another thread, since the signal may come while this one holds the event's lock.
        signal.signal(number, lambda *_: Thread(target=stop.set).start())
    return stop
