"""Keep NumPy's matrix products on the thread that asks for them.

BLAS would use a thread for each core. Our products are small, so those threads mostly wait for each
other, and on a busy machine that is many times slower than none.
"""

import os
import threading
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _OneThread:
    """The setting is the whole process's, so the last thread to leave puts it back."""

    def __init__(self) -> None:
        self._lock, self._inside, self._earlier = threading.Lock(), 0, list[int]()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._earlier = [library.get_num_threads() for library in _libraries()]
            self._set([1] * len(self._earlier))  # each thread, as some libraries count by thread
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._set(self._earlier)

    def _set(self, counts: list[int]) -> None:
        for library, count, earlier in zip(_libraries(), counts, self._earlier, strict=True):
            if earlier != 1:
                library.set_num_threads(count)
                # Or threadpoolctl would from now on ignore what other threads ask of OpenBLAS.
                getattr(library, "clear_controlling_thread", bool)()


one_blas_thread = _OneThread()
if hasattr(os, "register_at_fork"):  # another thread may hold the lock, and a fork leaves it behind
    os.register_at_fork(after_in_child=lambda: _OneThread.__init__(one_blas_thread))
