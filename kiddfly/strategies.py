"""Hypothesis strategies for any game. They need `hypothesis`, which the `test` extra installs."""

import random
from typing import Any

from hypothesis import strategies as st

from kiddfly.core.game import Game, State
from kiddfly.core.loading import as_game
from kiddfly.core.registry import find_definition
from kiddfly.fuzz.run import varied_game


def games(game_id: str, /, **fixed: Any) -> st.SearchStrategy[Game]:
    """Return a Hypothesis strategy for Games of `game_id` with random options and files.

    Options that are passed as keywords in `fixed` keep those values.
    """
    return st.randoms(use_true_random=False).map(
        lambda rng: varied_game(find_definition(game_id), fixed, rng)
    )


def states(game: Game | str | st.SearchStrategy[Game]) -> st.SearchStrategy[State]:
    """Return a Hypothesis strategy for positions that random play reaches in `game`.

    `game` is a Game, a game's id, or a strategy such as `games` returns. The positions include
    chance nodes and finished games, and they shrink towards earlier positions.
    """
    chosen = game if isinstance(game, st.SearchStrategy) else st.just(as_game(game))
    return st.builds(_reached, chosen, st.integers(0, 2**32), st.integers(0, 100))


def _reached(game: Game, seed: int, percent: int) -> State:
    rng, history = random.Random(seed), [game.new_initial_state()]
    while not (state := history[-1]).is_terminal():
        history.append(state.child(rng.choice(state.legal_actions())))
    return history[(len(history) - 1) * percent // 100]
