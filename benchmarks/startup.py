"""How long a new process takes to reach its first step."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_BASELINE = """
import numba, pettingzoo

@numba.njit(cache=True)
def add(a, b):
    return a + b

add(1, 2)
"""
FIRST_STEP = """
from {package} import {game_id}

env = {game_id}.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""


def start_times(game_ids: dict[str, str], rounds: int) -> tuple[dict[str, float], dict[str, float]]:
    """Wall seconds with an empty cache, and the median with a warm one; "peer" is the baseline."""
    sources = {"peer": _BASELINE}
    for name, game_id in game_ids.items():
        package = "fly_envs" if "fly" in game_id else "kidd_envs"
        sources[name] = FIRST_STEP.format(package=package, game_id=game_id)
    with tempfile.TemporaryDirectory() as folder:
        scripts = {name: Path(folder, f"start_{n}.py") for n, name in enumerate(sources)}
        for name, script in scripts.items():
            script.write_text(sources[name])

        def seconds(script: Path) -> float:
            began = time.perf_counter()
            settings = {**os.environ, "NUMBA_CACHE_DIR": folder}
            subprocess.run([sys.executable, script], env=settings, check=True)
            return time.perf_counter() - began

        cold, *warm = [
            {name: seconds(script) for name, script in scripts.items()} for _ in range(rounds + 1)
        ]
    return cold, {name: statistics.median(run[name] for run in warm) for name in scripts}
