"""The keywords that PettingZoo's and Gymnasium's environments both take."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from kiddfly.errors import InputError, KeywordError
from kiddfly.game import Game, as_game
from kiddfly.policies.features import Features, checked_features

ON_ILLEGAL = ("raise", "forfeit")

_usual_features = lru_cache(8)(Features.of)  # trainers make one environment many times over


def unexpected(keyword: str, cause: object) -> KeywordError:
    """Trainers try a keyword, and leave it out if they then find Python's own words."""
    return KeywordError(f"{cause} (__init__() got an unexpected keyword argument {keyword!r})")


def game_with(game: Game | str, options: Mapping[str, Any]) -> Game:
    try:
        return as_game(game, **options)
    except KeywordError as error:
        valid = as_game(game).internal.definition.valid_options
        raise unexpected(next(name for name in options if name not in valid), error) from None


def chosen_features(features: Features | bool | None, game: Game) -> Features | None:
    if features is None or isinstance(features, bool):
        return _usual_features(game) if features else None
    if not isinstance(features, Features):
        raise InputError(f"features must be True, False or a Features, not {features!r}")
    return checked_features(features, game)
