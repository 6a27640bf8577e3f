"""What a request comes to: the games to practise on, the first network, and the recipe."""

import hashlib
import json
import warnings
from typing import Any

from kiddfly.errors import InputError, blaming
from kiddfly.policies import Features, Network, load_policy
from kiddfly.policies.countdown import limit_of
from kiddfly.policies.names import baseline_file, identity_of
from kiddfly.policies.network import fitted
from kiddfly.pool import Pool
from kiddfly.pool_data import title_of
from kiddfly.trainers.agent import new_network
from kiddfly.trainers.experience import Practice
from kiddfly.trainers.folder import Folder
from kiddfly.trainers.settings import Request

_USUAL_WIDTH, _USUAL_DEPTH, _USUAL_OPENING = 256, 3, 8


def practice_for(request: Request) -> Practice:
    pool, game, opponent = request.pool, request.pool[0], None
    if request.against is not None:
        if game.num_players == 1:
            raise InputError(f"{game.id} has one player, so there is nobody to train --against")
        if request.algorithm != "ppo":
            raise InputError(
                "a search takes the other seats to play as its own network does, and not as a "
                "fixed policy; with --against, give --algorithm ppo"
            )
        opponent = load_policy(request.against, pool)
    usual_opening = 0 if game.max_chance_outcomes() else _USUAL_OPENING
    opening = usual_opening if request.opening is None else request.opening
    symmetries = game.symmetries()[: None if request.symmetries else 1]
    if request.symmetries and len(pool) > 1:
        raise InputError("each game of a pool has its own symmetries, so leave out --symmetries")
    if request.symmetries and len(symmetries) == 1:
        raise InputError(f"{game} has no symmetries, so leave out --symmetries")
    return Practice(pool, opponent, opening, symmetries, request.seed, request.threads)


def hides_limit(network: Network) -> bool:
    if (countdown := network.game.internal.definition.countdown) is None:
        return False
    part, entries = network.game.observation_parts[countdown[1]], network.features.entries
    return not ((part.start <= entries) & (entries < part.stop)).any()


def recipe_of(request: Request, practice: Practice, settings: dict[str, Any]) -> dict[str, Any]:
    """All that must stay the same for a run to go on."""
    options = json.dumps([game.internal.plain_options for game in request.pool])
    return {
        "game": title_of(request.pool),
        "game_contents": f"sha256:{hashlib.sha256(options.encode()).hexdigest()}",
        "algorithm": request.algorithm,
        **settings,
        "from": request.start,
        "against": request.against,
        "against_contents": practice.opponent and identity_of(practice.opponent),
        "width": None if request.start else request.width or _USUAL_WIDTH,
        "depth": None if request.start else request.depth or _USUAL_DEPTH,
        "ignore": request.ignore,
        "opening": practice.opening,
        "symmetries": request.symmetries,
        "seed": request.seed,
    }


def require_same(saved: dict[str, Any], wanted: dict[str, Any], folder: Folder) -> None:
    for name in saved:
        if saved[name] != wanted.get(name):
            raise InputError(
                f"{folder.path} has a run whose {name} is {saved[name]}, not {wanted.get(name)}; "
                "give the same settings to go on with it, or another --out"
            )


def first_network(request: Request) -> Network:
    pool = request.pool
    if request.start is None:
        hidden = [request.width or _USUAL_WIDTH] * (request.depth or _USUAL_DEPTH)
        return new_network(pool, Features.of(pool, request.ignore), hidden)
    if request.width or request.depth or request.ignore:
        raise InputError(
            "--from decides the network's shape, so leave out --width, --depth and --ignore"
        )
    given = Network.load(baseline_file(pool[0]) if request.start == "baseline" else request.start)
    with blaming(request.start):
        if given.game.id != pool[0].id:
            given = fitted(given, Pool([pool[0], pool[0]]))  # a pool may be of any deck
        given.replace(game=pool)  # which refuses another game
    if (limit := limit_of(given.game)) != limit_of(pool[0]) and not hides_limit(given):
        message = f"{request.start} learnt under a limit of {limit}, and may start weaker here"
        warnings.warn(message, stacklevel=2)
    # Values in another kind of reward would only mislead.
    names = pool[0].internal.definition.reward_options
    pays_alike = all(given.game.options[name] == pool[0].options[name] for name in names)
    head = given.value_head if pays_alike else None
    kept: dict[str, Any] = {"activation": given.activation, "command": given.command}
    return Network(pool, given.layers, given.features, value_head=head, **kept)
