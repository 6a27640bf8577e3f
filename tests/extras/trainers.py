"""Run an example trainer briefly. Its environments raise on any illegal action."""

import numpy as np

from kiddfly.arena import arena
from kiddfly.policies import Network
from tests.helpers import ROOT, run_python

EXAMPLES = ROOT / "examples"


def run_example(script, *arguments, cwd):
    done = run_python(EXAMPLES / script, *arguments, cwd=cwd, OMP_NUM_THREADS="1")
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_was_trained(before, after):
    """Every layer has moved, from that very start, and the result plays whole games."""
    before, after = Network.load(before), Network.load(after)
    for (old, _), (new, _) in zip(before.layers, after.layers, strict=True):
        assert (old != new).mean() > 0.1
    # Two unrelated starts would differ too, with no training at all.
    assert np.corrcoef(before.layers[0][0].ravel(), after.layers[0][0].ravel())[0, 1] > 0.9
    assert len(arena(after.game, {"random": "random", "trained": after}, 12).games) >= 12


def train_briefly(script, length_flag, *arguments, cwd):
    for length in (0, 1):
        run_example(script, *arguments, length_flag, length, "--out", f"{length}.npz", cwd=cwd)
    assert_was_trained(cwd / "0.npz", cwd / "1.npz")
