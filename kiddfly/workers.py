"""Share one call's work among threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise

from kiddfly.errors import whole_number

MAX_THREADS = 1024


class Workers:
    """Ordinary threads running kernels that let go of the GIL. Numba's own do not survive fork."""

    def __init__(self, threads: int) -> None:
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def run(self, task: Callable[[int, int], None], count: int) -> None:
        """Call `task(start, stop)` on ranges that cover range(count), and wait for all."""
        shares = min(self.threads, count)
        if shares == 1:
            task(0, count)
            return
        if self._pool is None or self._process != os.getpid():  # a fork copies no threads
            self._pool, self._process = ThreadPoolExecutor(self.threads - 1), os.getpid()
        own, *others = pairwise(count * share // shares for share in range(shares + 1))
        futures = [self._pool.submit(task, *span) for span in others]
        try:
            task(*own)
        finally:
            wait(futures)
        for future in futures:
            future.result()

    def close(self) -> None:
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None
