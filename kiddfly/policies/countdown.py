"""Let a network play under a turn limit other than the one that it was trained under.

An observation counts down to the limit. Under another limit that count takes values that the
network has never seen, or has seen only at another stage of the game.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine.rules import COUNT_WIDTH, write_count
from kiddfly.engine.specialise import compiled
from kiddfly.game import Game, as_game
from kiddfly.pool import Places, Pool


def limit_of(game: Game) -> int | None:
    """It is None in a game that declares no countdown."""
    countdown = game.internal.definition.countdown
    return None if countdown is None else int(game.options[countdown[0]])


def with_limit_of(model: Game, game: Game) -> Game:
    countdown = game.internal.definition.countdown
    if countdown is None or limit_of(game) == limit_of(model):
        return game
    return as_game(game, **{countdown[0]: limit_of(model)})


@compiled
def _familiar_count(digits: Any, limit: Any, usual: int) -> Any:
    """The count that the same turn has under the `usual` limit.

    Under a longer limit that count would run out too soon. So it rests once it is half spent, until
    the true count has come down to it.
    """
    left = (digits[1] * 128 + digits[2]) * 128 + digits[3]  # as `write_count` wrote it
    return np.maximum(usual - (limit - left), np.minimum(left, usual // 2))


@compiled
def retime(digits: Any, limit: int, usual: int) -> None:
    """What `retimed` does, to one observation's count, in compiled code."""
    write_count(digits, _familiar_count(digits, limit, usual))


def retimed(
    observation: NDArray[np.int8], pool: Pool, places: Places, trained_on: Game
) -> NDArray[np.int8]:
    """Observations of a pool's games, with the count that the same turn has in `trained_on`."""
    countdown, usual = pool[0].internal.definition.countdown, limit_of(trained_on)
    if countdown is None or usual is None:
        return observation
    limit = pool.limits[places]
    if (limit == usual).all():
        return observation
    shown = observation.copy()
    counts = shown[:, pool[0].observation_parts[countdown[1]]]
    familiar = _familiar_count(counts.T.astype(np.int64), limit, usual)
    for value in np.unique(familiar).tolist():
        write_count(digits := [0] * COUNT_WIDTH, value)
        counts[familiar == value] = digits
    return shown
