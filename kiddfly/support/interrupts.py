"""Ways for long work to stop soon after it is asked to."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_this_thread = threading.local()


class Stopped(BaseException):
    """A worker thread's result is no longer wanted. Like Ctrl-C, it is no fault of the job's."""


def stop_this_thread_on(event: threading.Event) -> None:
    _this_thread.stop = event


def checkpoint() -> None:
    """Raise if this thread should stop. Call it between stretches of compiled code."""
    if vars(_this_thread).pop("is_interrupted", False):
        raise KeyboardInterrupt
    if (stop := getattr(_this_thread, "stop", None)) is not None and stop.is_set():
        raise Stopped


@contextmanager
def ctrl_c_at_checkpoints() -> Iterator[None]:
    """Hold Ctrl-C back until a checkpoint or the end. Raised in a callback from C, it is lost."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: setattr(_this_thread, "is_interrupted", True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        checkpoint()
