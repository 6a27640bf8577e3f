"""The standard protocol, under which ratings from different runs can be compared.

Published figures rest on everything here, so a change to any of it needs a new version.
"""

from collections.abc import Mapping, Sequence

from kiddfly.arena.openings import usual_openings
from kiddfly.arena.schedule import Setup
from kiddfly.core.game import Game, Pool
from kiddfly.core.loading import load_game
from kiddfly.errors import InputError
from kiddfly.policies import Policy

VERSION = 1
SEED = 1_000_003  # not one on which people are likely to have trained or tuned
ANCHOR = "mcts:100"  # in the middle of the ladder: a policy that always loses is a poor anchor

_BOTS = ("random", "greedy", "mcts:100", "mcts:1000")
_DEALS_BY_PLAYERS, _DEALS_FOR_MORE = {1: 1000, 2: 200, 3: 80}, 40


def protocol_for(pool: Pool) -> str:
    """Its name, if it has this game."""
    if len(pool) > 1:
        raise InputError(f"the standard protocol has one game with its default options, not {pool}")
    [game] = pool
    usual = load_game(game.id, **{n: v for n, v in game.options.items() if n == "players"})
    given, defaults = game.plain_options, usual.plain_options
    if changed := [name for name in given if given[name] != defaults.get(name)]:
        raise InputError(f"the standard protocol has the default {changed[0]}, so leave that out")
    return f"standard-{VERSION}/{game.id}/{game.num_players}p"


def yardsticks(game: Game) -> tuple[str, ...]:
    suits_alphabeta = game.num_players == 2 and game.return_spec.zero_sum
    return (*_BOTS, "alphabeta:6") if suits_alphabeta and not game.max_chance_outcomes() else _BOTS


def deals(game: Game) -> int:
    return _DEALS_BY_PLAYERS.get(game.num_players, _DEALS_FOR_MORE)


def with_bots(bots: Sequence[str], policies: Mapping[str, str | Policy]) -> dict[str, str | Policy]:
    if impostors := [name for name in bots if policies.get(name, name) != name]:
        raise InputError(f"{impostors[0]} is a yardstick's name; give your policy another")
    return {**{name: name for name in bots}, **policies}


def require_standard(setup: Setup) -> None:
    protocol, bots = protocol_for(setup.pool), yardsticks(setup.game)
    found = setup.protocol, setup.policies[: len(bots)], setup.seed, setup.openings
    if found != (protocol, bots, SEED, usual_openings(setup.game)) or setup.random_opening:
        raise InputError(f"these are not the settings of the protocol {protocol}")
