"""Work on several cameras at once, each on its own cores: a small model cannot keep many busy."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch


@contextmanager
def camera_threads(cameras: int) -> Iterator[ThreadPoolExecutor]:
    threads = torch.get_num_threads()
    workers = min(threads, cameras)
    pool = ThreadPoolExecutor(
        workers, initializer=torch.set_num_threads, initargs=(threads // workers,)
    )
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # so that Ctrl-C is prompt
        torch.set_num_threads(threads)
