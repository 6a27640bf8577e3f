"""The keywords that PettingZoo's and Gymnasium's environments both take, and their spaces."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import spaces

from kiddfly.core.episodes import sampled_returns
from kiddfly.core.game import Game, Pool
from kiddfly.core.loading import GameOrPool, as_game, as_pool
from kiddfly.core.registry import find_definition
from kiddfly.errors import InputError, KeywordError
from kiddfly.models.features import Features, checked_features
from kiddfly.support.checks import one_of
from kiddfly.support.pickling import Pickled

ON_ILLEGAL = ("raise", "forfeit", "random")
MASK_ADVICE = (
    "Choose with the action mask, as in action_space.sample(mask), or make the environment with "
    'on_illegal="random" or on_illegal="forfeit"'
)

_usual_features = lru_cache(8)(Features.of)  # trainers make one environment many times over


def unexpected(keyword: str, cause: object) -> KeywordError:
    """Trainers try a keyword, and leave it out if they then find Python's own words."""
    return KeywordError(f"{cause} (__init__() got an unexpected keyword argument {keyword!r})")


def checked_on_illegal(on_illegal: str, pool: Pool) -> str:
    """A forfeit must be no better than any ending, so the worst of those must be known."""
    if one_of("on_illegal", on_illegal, ON_ILLEGAL) == "forfeit":
        for game in [game for game in pool if game.return_spec.low == -math.inf][:1]:
            if game.internal.pays_early or sampled_returns(game).min() < -1:
                raise InputError(
                    f"a forfeit could pay more than playing on, as {game.id} declares no lowest "
                    'return; give its return_spec a low bound, or use on_illegal="random"'
                )
    return on_illegal


def checked_dtype(dtype: Any, features: Features | None) -> np.dtype[Any]:
    allowed = ["float32"] if features is not None else ["float32", "int8"]
    with suppress(TypeError):
        dtype = np.dtype(dtype).name
    return np.dtype(one_of("dtype" + ", with features," * (features is not None), dtype, allowed))


def pool_with(games: GameOrPool, options: Mapping[str, Any]) -> Pool:
    if isinstance(games, str) and ":" in games:  # as registered, for a worker to find the game
        module, _, games = games.partition(":")
        find_definition(games, module)
    try:
        return as_pool(games, **options)
    except KeywordError as error:
        valid = as_pool(games)[0].definition.valid_options
        raise unexpected(next(name for name in options if name not in valid), error) from None


def game_with(game: Game | str, options: Mapping[str, Any]) -> Game:
    return pool_with(as_game(game) if isinstance(game, list | tuple) else game, options)[0]


def chosen_features(features: Features | bool | None, games: Game | Pool) -> Features | None:
    pool = as_pool(games)
    if features is None or isinstance(features, bool):
        return _usual_features(pool) if features else None
    if not isinstance(features, Features):
        raise InputError(f"features must be True, False or a Features, not {features!r}")
    return checked_features(features, pool[0])


def observation_box(
    game: Game, features: Features | None = None, dtype: Any = np.int8
) -> spaces.Space[Any]:
    highs = game.internal.observation_highs()
    if features is None:
        return spaces.Box(0, highs.astype(dtype), dtype=np.dtype(dtype).type)
    if features.reads_constants_of is not None:  # which differ among the games of a pool
        highs = np.full(features.observation_size, 127, np.int8)
    ends = features(np.stack([np.zeros_like(highs), highs]))
    return spaces.Box(ends.min(axis=0), ends.max(axis=0), dtype=np.float32)


def masked_observation_space(game: Game, features: Features | None = None) -> spaces.Dict:
    mask = spaces.Box(0, 1, (game.num_distinct_actions(),), np.int8)
    return spaces.Dict({"observation": observation_box(game, features), "action_mask": mask})


class QuickDiscrete(Pickled, spaces.Discrete):  # type: ignore[misc]
    """Gymnasium's Discrete, whose masked `sample` makes the same draws several times as fast."""

    def sample(self, mask: Any = None, *others: Any, **named: Any) -> Any:
        """Return a random action, and with a `mask` a legal one, just as Discrete does."""
        is_usual = type(mask) is np.ndarray and mask.dtype == np.int8 and mask.shape == (self.n,)
        if is_usual and not (others or named):
            (legal,) = mask.nonzero()
            if 0 < len(legal) == mask.tobytes().count(1):
                return self.start + legal[self.np_random.integers(len(legal))]
        return super().sample(mask, *others, **named)  # which also words the errors
