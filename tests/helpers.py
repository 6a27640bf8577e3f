"""Small tools for playing games in tests."""

import os
import random
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import kiddfly
from kiddfly.dataset import dataset_writer
from kiddfly.policies import Decisions

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
CAPTAIN_MLP = DATA / "captain_mlp.npz"  # the baseline that was released

SETUPS = [
    ("loyal_captain_v0", {}),
    ("quedah_merchant_v0", {}),
    ("madagascar_v0", {}),
    ("madagascar_v0", {"players": 3}),
    ("freshwater_fly_v1", {}),
    ("freshwater_fly_v1", {"players": 3}),
    ("freshwater_fly_v1", {"players": 4}),
    pytest.param(
        ("freshwater_fly_solo_v0", {}), marks=pytest.mark.slow, id="freshwater_fly_solo_v0"
    ),
]


def setup_id(setup):
    game_id, options = setup
    return f"{game_id}-{options.get('players', 2)}"


def variant(game, **changes):
    return kiddfly.load_game(game.id, **{**game.options, **changes})


def short(game):
    """The game with a limit so low that it is always truncated."""
    return variant(game, **({"max_turns": 7} if "max_turns" in game.options else {"max_rounds": 1}))


def legal(state):
    """The texts of the legal actions or chance outcomes."""
    return {state.action_to_string(action) for action in state.legal_actions()}


def play(state, *texts):
    """The position after these actions; `state` stays as it is."""
    for text in texts:
        state = state.child(state.string_to_action(text))
    return state


def told(state, text):
    return state.events(state.string_to_action(text))


def random_steps(game, seed):
    """Each step of one random game, with the positions before and after it."""
    rng, state = random.Random(seed), game.new_initial_state()
    while not state.is_terminal():
        if state.is_chance_node():
            outcomes, odds = zip(*state.chance_outcomes(), strict=True)
            action = rng.choices(outcomes, odds)[0]
        else:
            action = rng.choice(state.legal_actions())
        yield state, action, (state := state.child(action))


def random_game(game, seed):
    """Each position of one random game, from the first to the last."""
    yield game.new_initial_state()
    yield from (after for _, _, after in random_steps(game, seed))


def events_in_a_game(game, seed):
    return (
        (before, before.events(step), after) for before, step, after in random_steps(game, seed)
    )


def midgame(game, count=50):
    """Decisions some way into random games."""
    batch = kiddfly.BatchEnv(game, count, seed=0)
    batch.reset()
    for _ in range(20):
        batch.step(batch.random_actions())
    return Decisions(batch.states, seed=0)


def step_randomly(env, rng, steps=10**9):
    """Step an AEC environment, and return all that it showed."""
    seen = []
    for agent in env.agent_iter(steps):
        observation, reward, terminated, truncated, _ = env.last()
        seen.append((agent, observation["observation"].tobytes(), reward, terminated, truncated))
        over = terminated or truncated
        env.step(None if over else rng.choice(np.flatnonzero(observation["action_mask"])))
    return seen


def play_beside_reference(game, reference, rng, compare):
    """Play one game in both, checking all that the rules decide. `compare` checks the position."""
    state = game.new_initial_state()
    # Uneven weights reach corners of the rules that uniform play seldom does.
    weights = [rng.random() ** 3 + 0.01 for _ in range(game.num_distinct_actions())]
    while reference.player is not None:
        compare(state, reference)
        assert game.state_from_text(state.to_text()) == state
        if reference.player == "chance":
            assert state.is_chance_node()
            odds = {state.action_to_string(o): p for o, p in state.chance_outcomes()}
            assert odds == pytest.approx({t: float(p) for t, p in reference.chance().items()})
            text = rng.choices(list(odds), list(odds.values()))[0]
        else:
            assert state.current_player() == reference.player
            assert legal(state) == set(reference.legal())
            actions = state.legal_actions()
            text = state.action_to_string(rng.choices(actions, [weights[a] for a in actions])[0])
        state.apply_action(state.string_to_action(text))
        reference.apply(text)
    compare(state, reference)
    assert game.state_from_text(state.to_text()) == state
    assert state.is_terminal()
    assert state.is_truncated() == reference.truncated
    assert state.returns() == pytest.approx(reference.returns())


def run_python(*arguments, cwd=None, **environment):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env={**os.environ, "PYTHONUTF8": "1", **environment},
        timeout=600,
    )


def run_command(*arguments, **settings):
    return run_python("-m", "kiddfly", *arguments, **settings)


@contextmanager
def cpu_limit(seconds):
    def overrun(*_):
        pytest.fail(f"it took over {seconds} s")

    earlier = signal.signal(signal.SIGVTALRM, overrun)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


def write_dataset(path, data, about):
    with dataset_writer(path, data, about) as add:
        add(data)
