"""Run the command on a real pseudo-terminal."""

import os
import re
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

needs_a_terminal = pytest.mark.skipif(not hasattr(os, "openpty"), reason="no pseudo-terminals")
CTRL_C = b"\x03"


class Terminal:
    def __init__(self, process, keyboard):
        self.process = process
        self.keyboard = keyboard
        self.shown = b""

    def read(self, until=None):
        """Read until the pattern has been shown, or else until the command ends."""
        while until is None or not re.search(until, self.shown):
            assert select.select([self.keyboard], [], [], 300)[0], self.shown
            try:
                more = os.read(self.keyboard, 4096)
            except OSError:  # how Linux says that the other end has closed
                more = b""
            if not more:
                assert until is None, self.shown
                break
            self.shown += more
        return self.shown.decode(errors="replace")

    def press_ctrl_c(self):
        """Not in the instant before `input` begins to read, when Python would not notice it."""
        time.sleep(0.3)
        os.write(self.keyboard, CTRL_C)


# Makes the terminal the command's own, so that the Ctrl-C key sends it a signal.
ON_ITS_OWN_TERMINAL = """
import fcntl, signal, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
signal.signal(signal.SIGINT, signal.default_int_handler)
from kiddfly.cli import main
main()
"""


@contextmanager
def terminal(arguments, stdout=None, **environment):
    keyboard, screen = os.openpty()
    inherited = {name: os.environ[name] for name in os.environ if not name.startswith("TTY_")}
    process = subprocess.Popen(
        [sys.executable, "-c", ON_ITS_OWN_TERMINAL, *arguments.split()],
        stdin=screen,
        stdout=stdout or screen,
        stderr=screen,
        start_new_session=True,
        env={**inherited, "TERM": "xterm", "COLUMNS": "120", "PYTHONUTF8": "1", **environment},
    )
    os.close(screen)
    with process:
        try:
            yield Terminal(process, keyboard)
        finally:
            process.send_signal(signal.SIGKILL)
            os.close(keyboard)
