"""What a request comes to: the recipe that a resumed run must keep, and the first network."""

import hashlib
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from kiddfly.core.game import Pool
from kiddfly.core.loading import paying_in
from kiddfly.core.records import title_of
from kiddfly.core.registry import rules_digest
from kiddfly.errors import InputError, blaming
from kiddfly.models.features import FEATURE_ARRAYS
from kiddfly.models.fit import limit_of
from kiddfly.policies import Features, Network
from kiddfly.policies.names import baseline_file
from kiddfly.storage.provenance import require_unchanged
from kiddfly.support.user_code import UNKNOWN
from kiddfly.training.agent import hides_limit, new_network
from kiddfly.training.request import DEPTH, WIDTH, Request


def recipe_of(request: Request, settings: dict[str, Any], start: Network | None) -> dict[str, Any]:
    """All that must stay the same for a run to go on. `start` is None if it cannot be read."""
    options = json.dumps([game.plain_options for game in request.pool])
    return {
        "game": title_of(request.pool),
        "game_contents": f"sha256:{hashlib.sha256(options.encode()).hexdigest()}",
        "algorithm": request.algorithm,
        **settings,
        "from": request.start,
        "against": request.against,
        "width": None if request.start else request.width or WIDTH,
        "depth": None if request.start else request.depth or DEPTH,
        "ignore": request.ignored_parts,
        "opening": request.opening_length,
        "symmetries": request.symmetries,
        "seed": request.seed,
        "rules": rules_digest(type(request.pool[0].definition)),
        "from_contents": request.start and (UNKNOWN if start is None else start.digest()),
        "against_contents": request.opponent and request.opponent.digest(),
    }


def require_same(
    saved: dict[str, Any], wanted: dict[str, Any], request: Request, path: Path
) -> None:
    names = {"rules": f"the game {request.pool[0].id}", "from_contents": f"--from {request.start}"}
    names |= {"against_contents": f"--against {request.against}"}
    for name in [name for name in saved if name not in names]:
        is_moved = saved.get(f"{name}_contents") and wanted.get(name) and name != "game"
        if saved[name] != wanted.get(name) and not is_moved:
            raise InputError(
                f"{path} has a run whose {name} is {saved[name]}, not {wanted.get(name)}; "
                "give the same settings to go on with it, or another --out"
            )
    then, now = ({names[key]: each.get(key) for key in names} for each in (saved, wanted))
    require_unchanged(path, then, now, request.assume_unchanged)


def starting_network(request: Request) -> Network | None:
    if request.start is None:
        return None
    is_baseline = request.start == "baseline"
    return Network.load(baseline_file(request.pool[0]) if is_baseline else request.start)


def usual_unit(pool: Pool, start: Network | None) -> dict[str, Any]:
    """The rewards to train on, unless others are asked for. Values keep those that they count."""
    definition = pool[0].definition
    inherited = start.value_unit if start is not None else {}
    unit = {**definition.training_options, **inherited}
    return {name: value for name, value in unit.items() if name in definition.reward_options}


def first_network(request: Request, given: Network | None) -> Network:
    pool = request.pool
    if given is None:
        hidden = [request.width or WIDTH] * (request.depth or DEPTH)
        return new_network(pool, Features.of(pool, request.ignored_parts), hidden)
    with blaming(request.start):
        if given.game.id != pool[0].id:
            given = given.fitted(Pool([pool[0], pool[0]]))  # a pool may be of any deck
        given.replace(game=pool)  # which refuses another game
    if (limit := limit_of(given.game)) != limit_of(pool[0]) and not hides_limit(given):
        message = f"{request.start} learnt under a limit of {limit}, and may start weaker here"
        warnings.warn(message, stacklevel=2)
    if paying_in(given.value_unit, pool) is not pool:  # its values would only mislead
        message = f"the values of {request.start} count other rewards, so they are learnt anew"
        warnings.warn(message, stacklevel=2)
        given = given.replace(value_head=None)
    # Features that index another layout than the game's own cannot be joined to the pool's.
    if len(pool) > 1 and given.features.observation_size == pool[0].observation_shape[0]:
        given = _seeing(given, pool)
    kept: dict[str, Any] = {"activation": given.activation, "command": given.command}
    return Network(pool, given.layers, given.features, value_head=given.value_head, **kept)


def _seeing(network: Network, pool: Pool) -> Network:
    """The same function, with further inputs for what tells the pool's games apart.

    Their weights begin at 0. Any that it could have had in its own game were left out on purpose.
    """
    own, wide = network.features, Features.of(pool)
    is_new = ~np.isin(wide.entries, [*own.entries, *Features.of(network.game).entries])
    joined = [np.append(getattr(own, n), getattr(wide, n)[is_new]) for n in FEATURE_ARRAYS]
    (weight, bias), *rest = network.layers
    padding, head = [(0, 0), (0, int(is_new.sum()))], network.value_head
    head = (np.pad(head[0], padding), head[1]) if head and not rest else head
    first, features = (np.pad(weight, padding), bias), Features(own.observation_size, *joined)
    return network.replace(layers=[first, *rest], features=features, value_head=head)
