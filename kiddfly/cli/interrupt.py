"""See to it that Ctrl-C ends a command, whatever the command is in the middle of."""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130
_GRACE_SECONDS = 1.5
_SHOW_CURSOR = b"\x1b[?25h"


@contextmanager
def ending_soon_after_ctrl_c() -> Iterator[None]:
    """Commands stop by themselves, unless they are inside LLVM or a user's policy on a thread.

    Python's handlers do not run then, but the signal still reaches this socket. Nothing is lost by
    leaving at once, since every file is written whole or a line at a time.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    (receiver, sender), has_ended = socket.socketpair(), threading.Event()
    threading.Thread(target=_watch, args=(receiver, has_ended), daemon=True).start()
    with sender:
        sender.setblocking(False)
        earlier = signal.set_wakeup_fd(sender.fileno())
        try:
            yield
        finally:
            has_ended.set()
            signal.set_wakeup_fd(earlier)


def _watch(receiver: socket.socket, has_ended: threading.Event) -> None:
    with receiver:
        while (signals := receiver.recv(16)) and signal.SIGINT not in signals:
            pass
        if not has_ended.wait(_GRACE_SECONDS):
            try:
                os.write(2, _SHOW_CURSOR * os.isatty(2) + b"Interrupted.\n")
            finally:
                os._exit(INTERRUPTED)
