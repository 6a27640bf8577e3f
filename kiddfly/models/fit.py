"""Whether a model that was trained on one game can play another, and how it then sees that.

An observation counts down to the turn limit. Under another limit that count takes values that the
model has never seen, or has seen only at another stage of the game, so it is retimed.
"""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from kiddfly.compiler.specialise import compiled
from kiddfly.core.game import Game, Pool
from kiddfly.core.loading import as_game
from kiddfly.core.registry import related_ids
from kiddfly.engine.kernels import Integers, SingleRows
from kiddfly.engine.rules import COUNT_WIDTH, write_count
from kiddfly.errors import InputError
from kiddfly.models.features import setup_of
from kiddfly.support.text import listed


def countdown_of(game: Game) -> slice | None:
    """Where in an observation the count is, if the game declares one."""
    counter = game.definition.turn_counter()
    if not (name := getattr(counter, "countdown", None)):
        return None
    part = game.observation_parts.get(name)
    if part is None or part.stop - part.start != COUNT_WIDTH:  # compiled code will write there
        raise InputError(
            f"the countdown of {game.id} must name a part of its observation that has "
            f"{COUNT_WIDTH} entries, for write_count, not {name!r}"
        )
    return part


def limit_of(game: Game) -> int | None:
    """The limit, if an observation shows it."""
    return None if countdown_of(game) is None else game.turn_limit


def with_limit_of(trained_on: Game, game: Game) -> Game:
    counter, limit = game.definition.turn_counter(), limit_of(trained_on)
    if counter is None or not isinstance(counter.limit, str) or limit_of(game) == limit:
        return game
    return as_game(game, **{counter.limit: limit})


class Retiming(NamedTuple):
    start: int
    """Where the count is in an observation."""
    usual: int
    """The limit in training, or 0 to leave the count as it is."""
    limits: Integers
    """That of each game of the pool."""


def retiming(usual: int | None, pool: Pool) -> Retiming:
    if usual is None or (pool.limits == usual).all() or not (count := countdown_of(pool[0])):
        return Retiming(0, 0, pool.limits)
    return Retiming(count.start, usual, pool.limits)


@compiled
def retime(observation: Any, place: int, how: Retiming) -> None:
    """Write the count that the same turn has under the usual limit.

    Under a longer limit that count would run out too soon. So it rests once it is half spent, until
    the true count has come down to it.
    """
    if how.usual:
        digits = observation[how.start :]  # as `write_count` wrote them
        left = (int(digits[1]) * 128 + int(digits[2])) * 128 + int(digits[3])
        write_count(digits, max(how.usual - (how.limits[place] - left), min(left, how.usual // 2)))


def retime_all(observations: SingleRows, places: Integers, how: Retiming) -> None:
    for row in range(len(observations)):
        retime(observations[row], places[row], how)


def require_same_setup(trained_on: Game, game: Game) -> None:
    if setup_of(game) != setup_of(trained_on):
        raise InputError(f"the network is for {setup_of(trained_on)}, not {setup_of(game)}")


def files_of(game: Game) -> dict[str, Any]:
    """The contents of its deck or components, whatever they are called."""
    options = game.plain_options.items()
    return {name: {**data, "name": ""} for name, data in options if isinstance(data, Mapping)}


def require_same_files(trained_on: Game, game: Game) -> None:
    """With other options, such as a turn limit, a model can play."""
    if game == trained_on:
        return
    for name, contents in files_of(trained_on).items():
        if contents != files_of(game)[name]:
            raise InputError(
                f"the network was trained on the {name} {trained_on.options[name].name}, and "
                f"the contents of {game.options[name].name} differ; train one for it, or "
                "give a pool of two games or more"
            )


def as_variant(trained_on: Game, like: Game, reads_observation: bool = True) -> Game:
    """The game of training under the rules of `like`, if that is a variant of it."""
    if trained_on.id not in related_ids(like.definition.variant_of):
        return trained_on
    game = Game(type(like.definition), trained_on.internal.options_in_force)
    own, other = game.rules, trained_on.rules
    is_wider = (own.view_dtype, own.num_actions) != (other.view_dtype, other.num_actions)
    if reads_observation and is_wider:
        raise InputError(
            f"the network is for {trained_on.id}, and {game.id} adds to its observation; train one"
        )
    message = f"the network was trained on {trained_on.id}, and may be weaker in {game.id}"
    warnings.warn(message, stacklevel=4)
    return game


def unfamiliar_options(trained_on: Game, features: Callable[[Any], Any], pool: Pool) -> str | None:
    """Options that show in the inputs, other than a declared limit, may put them out of range."""
    files = {name: trained_on.options[name] for name in files_of(trained_on)}
    usual = {n: v for n, v in trained_on.internal.options_in_force.items() if n not in files}
    by_values = {tuple(map(game.internal.options_in_force.get, usual)): game for game in pool}

    def first_inputs(game: Game) -> Any:
        return features(game.new_initial_state().observation(0))

    for values, game in by_values.items():
        changed = [f"{n}={usual[n]}" for n, v in zip(usual, values, strict=True) if v != usual[n]]
        if changed:
            as_seen = with_limit_of(trained_on, as_game(game, **files))
            if not np.array_equal(first_inputs(trained_on), first_inputs(as_seen)):
                return (
                    f"the network was trained with {listed(changed)}, and may be weaker in {game}"
                )
    return None
