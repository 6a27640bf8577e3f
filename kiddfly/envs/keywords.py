"""The keywords that PettingZoo's and Gymnasium's environments both take."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from kiddfly.errors import InputError, KeywordError
from kiddfly.game import Game, Games, as_game, as_pool
from kiddfly.policies.features import Features, checked_features
from kiddfly.pool import Pool

ON_ILLEGAL = ("raise", "forfeit")

_usual_features = lru_cache(8)(Features.of)  # trainers make one environment many times over


def unexpected(keyword: str, cause: object) -> KeywordError:
    """Trainers try a keyword, and leave it out if they then find Python's own words."""
    return KeywordError(f"{cause} (__init__() got an unexpected keyword argument {keyword!r})")


def pool_with(games: Games, options: Mapping[str, Any]) -> Pool:
    try:
        return as_pool(games, **options)
    except KeywordError as error:
        valid = as_pool(games)[0].internal.definition.valid_options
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
