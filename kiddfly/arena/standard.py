"""The standard protocols, under which ratings from different runs can be compared.

`standard` is played on a game's default deck or components, and `unseen` on its test set.
Published figures rest on everything here, so a change to any of it needs a new version.
"""

from collections.abc import Mapping, Sequence

from kiddfly.arena.openings import usual_openings
from kiddfly.arena.schedule import Setup
from kiddfly.core.game import Game, Pool
from kiddfly.core.loading import load_game
from kiddfly.core.options import FileOption
from kiddfly.errors import InputError
from kiddfly.policies import Policy

VERSION = 1
TEST_SET = "test"
SEED = 1_000_003  # not one on which people are likely to have trained or tuned
ANCHOR = "mcts:100"  # in the middle of the ladder: a policy that always loses is a poor anchor

_BOTS = ("random", "greedy", "mcts:100", "mcts:1000")
_DEALS_BY_PLAYERS, _DEALS_FOR_MORE = {1: 1000, 2: 200, 3: 80}, 40


def protocol_for(pool: Pool, is_stored: bool = False) -> str:
    """The name of the one that has this game or pool.

    A pool that `is_stored` is known by its files' names alone. Another machine may round what it
    generates differently, such as where a deck's spaces are drawn, and must still open the file.
    """
    game = pool[0]
    if len(pool) == 1:
        _require_defaults(pool)
        return f"standard-{VERSION}/{game.id}/{game.num_players}p"
    options = _options_with_a_test_set(game)
    varied = [name for name in options if _is_test_set(pool, name, options[name], is_stored)]
    if not varied:
        test_set = f" or the whole set {TEST_SET} in its order," * bool(options)
        raise InputError(
            f"the standard protocol of {game.id} has one game with its default options,{test_set} "
            f"not {pool}"
        )
    _require_defaults(pool, but=varied[0])
    which = f"/{varied[0]}" * (len(options) > 1)
    return f"unseen-{VERSION}/{game.id}/{game.num_players}p{which}"


def _options_with_a_test_set(game: Game) -> dict[str, FileOption]:
    valid = game.definition.valid_options.items()
    return {n: o for n, o in valid if isinstance(o, FileOption) and TEST_SET in (o.sets or {})}


def _is_test_set(pool: Pool, name: str, option: FileOption, by_names: bool) -> bool:
    files = (option.sets or {})[TEST_SET]()
    if [game.options[name].name for game in pool] != [file.name for file in files]:
        return False
    return by_names or all(
        game.plain_options[name] == option.to_data(option.check(name, file))
        for game, file in zip(pool, files, strict=True)
    )


def _require_defaults(pool: Pool, but: str | None = None) -> None:
    players = {name: value for name, value in pool[0].options.items() if name == "players"}
    defaults = load_game(pool[0].id, **players).plain_options
    for given in (game.plain_options for game in pool):
        if changed := [name for name in given if name != but and given[name] != defaults.get(name)]:
            raise InputError(
                f"the standard protocol has the default {changed[0]}, so leave that out"
            )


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
    protocol, bots = protocol_for(setup.pool, is_stored=True), yardsticks(setup.game)
    found = setup.protocol, setup.policies[: len(bots)], setup.seed, setup.openings
    if found != (protocol, bots, SEED, usual_openings(setup.game)) or setup.random_opening:
        raise InputError(f"these are not the settings of the protocol {protocol}")
