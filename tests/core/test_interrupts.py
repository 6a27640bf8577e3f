"""Ctrl-C ends work that would otherwise go on for hours."""

import os
import signal
import sys
import threading
from contextlib import suppress

import numpy as np
import pytest
from numba.core import event

import kiddfly
from kiddfly.arena import arena
from kiddfly.engine.kernels import kernel
from kiddfly.policies import Decisions, load_policy
from kiddfly.search import alphabeta, mcts
from tests.core.test_cli import assert_ctrl_c_ends_it_cleanly
from tests.helpers import cpu_limit, midgame
from tests.terminal import needs_a_terminal, terminal

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="signals"),
    pytest.mark.usefixtures("heeds_ctrl_c"),
]
CAPTAIN = kiddfly.load_game("loyal_captain_v0")


def ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


WAYS_TO_SEARCH = {
    "a policy": lambda name: load_policy(name, CAPTAIN)(Decisions(CAPTAIN.states(1000), seed=0)),
    "an arena": lambda name: arena(CAPTAIN, ["random", name], 1000),
    "threads": lambda name: arena(CAPTAIN, ["random", name], 1000, workers=2),
    "an opponent": lambda name: kiddfly.GymVectorEnv(CAPTAIN, 1000, opponent=name, seat=1).reset(),
}


@pytest.mark.parametrize("way", WAYS_TO_SEARCH)
@pytest.mark.parametrize("name", ["mcts:1000000", "alphabeta:24"])
def test_a_search_stops(name, way):
    load_policy(name.partition(":")[0] + ":1", CAPTAIN)(midgame(CAPTAIN))
    threading.Timer(0.3, ctrl_c).start()
    with cpu_limit(120), pytest.raises(KeyboardInterrupt):
        WAYS_TO_SEARCH[way](name)


@pytest.mark.parametrize(
    ("module", "pause", "name"),
    [
        (mcts, "_EFFORT_BETWEEN_PAUSES", "mcts:60"),
        (alphabeta, "_STEPS_BETWEEN_PAUSES", "alphabeta:4"),
    ],
    ids=["mcts", "alphabeta"],
)
def test_pauses_change_no_choice(module, pause, name, monkeypatch):
    batch, bot = midgame(CAPTAIN), load_policy(name, CAPTAIN)
    expected = bot.analyse(batch)
    monkeypatch.setattr(module, pause, 7)
    monkeypatch.setattr("kiddfly.engine.kernels._load", kiddfly.engine.kernels._load.__wrapped__)
    pauses = []
    monkeypatch.setattr("kiddfly.policies.bot.checkpoint", lambda: pauses.append(1))
    assert all(map(np.array_equal, bot.analyse(batch), expected))
    assert len(pauses) > 10 * len(batch)


def test_ctrl_c_is_not_lost_in_a_callback_during_compilation(tmp_path, monkeypatch):
    class Swallowing(event.Listener):
        """As ctypes does with whatever is raised while LLVM has called into Python."""

        def on_start(self, _):
            with suppress(KeyboardInterrupt):
                ctrl_c()

        def on_end(self, _):
            pass

    def answer():
        return 42

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    with event.install_listener("numba:compile", Swallowing()), pytest.raises(KeyboardInterrupt):
        kernel(CAPTAIN.rules, answer)
    assert kernel(CAPTAIN.rules, answer)() == 42


@needs_a_terminal
@pytest.mark.slow
def test_a_command_ends_though_a_users_policy_is_stuck_on_a_thread(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import time\ndef stuck(batch):\n    print('stuck')\n    time.sleep(3600)\n"
    )
    command = "arena loyal_captain_v0 random mine:stuck --workers 2"
    with terminal(command, PYTHONPATH=str(tmp_path)) as running:
        running.read(until=rb"stuck")
        assert_ctrl_c_ends_it_cleanly(running)
