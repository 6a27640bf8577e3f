"""Policies by name."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from kiddfly.errors import InputError, blaming
from kiddfly.files.reading import user_path
from kiddfly.game import Game, Games, as_pool
from kiddfly.policies.bot import Bot
from kiddfly.policies.decisions import Policy
from kiddfly.policies.guided import MAX_GUIDED_SIMULATIONS, GuidedPolicy
from kiddfly.policies.network import (
    Network,
    digest_of_network,
    fitted,
    value_head_of,
    warn_if_unfamiliar,
)
from kiddfly.pool import Pool
from kiddfly.registry import related_ids
from kiddfly.solver.solution import PerfectPolicy, Solution
from kiddfly.solver.solution_file import digest_of_solution, is_solution
from kiddfly.support.importing import import_object
from kiddfly.support.user_code import contents_digest

Entries = Iterable[str | Policy] | Mapping[str, str | Policy]

MAX_SIMULATIONS, MAX_DEPTH = 1_000_000, 24

_CHOICES = (
    "random, greedy, mcts:N, alphabeta:DEPTH, baseline, guided:N, guided:N:FILE, a weights file, "
    "a solution's file, or package.module:object"
)
_PLAIN_BOTS = {"random": "uniform", "greedy": "greedy"}
# What each search's number means, its limit, and an example.
_SEARCHES = {"mcts": ("simulations", MAX_SIMULATIONS, 1000), "alphabeta": ("depth", MAX_DEPTH, 6)}
# `guided:policy` is an object in a module of that name, as it was before there was this search.
_GUIDED = r"guided:(?![^\W\d][\w.]*$)"


def load_policy(policy: str | os.PathLike[str] | Policy, game: Games) -> Policy:
    """Return the policy that `policy` names, checked against the `game` or pool.

    A name is random, greedy, mcts:N, alphabeta:DEPTH, baseline, guided:N, guided:N:FILE, the path
    of a weights file or of a solution, or package.module:object. A policy itself is returned as it
    is, except that a network may be copied to fit. A network must have been trained on the game's
    deck or components, unless it is `pooled` or the pool has two games or more.
    """
    pool = as_pool(game)
    found = find_policy(policy, pool)
    network = found.network if isinstance(found, GuidedPolicy) else found
    if not isinstance(network, Network):
        return found
    warn_if_unfamiliar(network, pool)
    network = network.replace(pooled=True) if len(pool) > 1 and not network.pooled else network
    return replace(found, network=network) if isinstance(found, GuidedPolicy) else network


def find_policy(policy: str | os.PathLike[str] | Policy, pool: Pool) -> Policy:
    if isinstance(policy, Bot):
        policy = policy.name
    if isinstance(policy, Network):
        return fitted(policy, pool)
    if isinstance(policy, GuidedPolicy):
        return replace(policy, network=fitted(policy.network, pool))
    if isinstance(policy, Solution):
        raise InputError("a Solution is not a policy; give its attribute `policy`")
    if isinstance(policy, PerfectPolicy):
        for game in pool:
            policy.internal.merging.require_fit(game)
    if callable(policy):
        return policy
    if isinstance(policy, os.PathLike):
        return _stored_policy(policy, pool)
    if isinstance(policy, str):
        if policy in _PLAIN_BOTS:
            return Bot(policy, _PLAIN_BOTS[policy])
        if policy.partition(":")[0] in _SEARCHES:
            return search_bot(policy, min(pool, key=lambda game: game.return_spec.zero_sum))
        if policy == "guided" or re.match(_GUIDED, policy):
            return _guided_policy(policy, pool)
        if policy == "baseline":
            return _baseline(pool)
        if policy.lower().endswith(".npz") or os.path.exists(user_path(policy)):
            return _stored_policy(policy, pool)
        if ":" in policy:
            return find_policy(_import_policy(policy), pool)
    raise InputError(f"unknown policy {policy!r}; a policy is {_CHOICES}")


def name_of(policy: str | os.PathLike[str] | Policy) -> str:
    if isinstance(policy, str | os.PathLike):
        return os.fspath(policy)
    return str(getattr(policy, "name", None) or getattr(policy, "__name__", type(policy).__name__))


def by_name(policies: Entries) -> dict[str, str | Policy]:
    """A policy that is listed again is entered again, as `name#2`."""
    if isinstance(policies, Mapping):
        entries = [(str(name), policy) for name, policy in policies.items()]
    elif isinstance(policies, Iterable) and not isinstance(policies, str):
        entries = [(name_of(policy), policy) for policy in policies]
    else:
        raise InputError(f"policies must be a list or a dict, not {policies!r}")
    named: dict[str, str | Policy] = {}
    times = Counter[str]()
    for name, policy in entries:
        times[name] += 1
        is_again = times[name] > 1 and (named[name] is policy or named[name] == policy)
        if (unique := f"{name}#{times[name]}" if is_again else name) in named:
            raise InputError(f"two policies are named {unique}; in Python, a dict can name them")
        named[unique] = policy
    return named


def portable(given: str | Policy, loaded: Policy) -> str | Policy:
    """What to pickle. A file is read once: a trainer may replace it, and a Ray node may lack it."""
    return loaded if isinstance(loaded, Network | GuidedPolicy | PerfectPolicy) else given


def is_built_in(policy: Policy) -> bool:
    return type(policy) in (Bot, Network, GuidedPolicy, PerfectPolicy)


def identity_of(policy: Policy) -> str:
    """A digest that changes whenever the policy may play differently."""
    if type(policy) is Network:  # a subclass has code of its own
        return digest_of_network(policy)
    if isinstance(policy, GuidedPolicy):
        return f"guided:{policy.simulations}:{digest_of_network(policy.network)}"
    if isinstance(policy, PerfectPolicy):
        return digest_of_solution(policy.internal)
    return policy.name if isinstance(policy, Bot) else contents_digest(policy)


def _effort_in(name: str, number: str, meaning: str, limit: int, example: int) -> int:
    if not re.fullmatch("[0-9]{1,9}", number) or not 1 <= int(number) <= limit:
        raise InputError(
            f"in the policy {name!r}, the {meaning} must be a whole number from 1 to {limit}, "
            f"as in {name.partition(':')[0]}:{example}"
        )
    return int(number)


def search_bot(name: str, game: Game) -> Bot:
    kind, _, number = name.partition(":")
    effort = _effort_in(name, number, *_SEARCHES[kind])
    if kind == "alphabeta" and (game.num_players != 2 or game.max_chance_outcomes()):
        raise InputError(
            f"{name} plays only games of two players without chance, not {game}; try mcts:1000"
        )
    if kind == "alphabeta" and not game.return_spec.zero_sum:
        raise InputError(f"{name} plays only zero-sum games, not {game}; try mcts:1000")
    return Bot(name, kind, effort)


def _guided_policy(name: str, pool: Pool) -> GuidedPolicy:
    number, has_file, path = name.partition(":")[2].partition(":")
    simulations = _effort_in(name, number, "simulations", MAX_GUIDED_SIMULATIONS, 200)
    if has_file and not path:
        raise InputError(f"the policy {name!r} names no file; give guided:{number}:FILE")
    network = _stored_policy(path, pool) if path else _baseline(pool)
    with blaming(path or "baseline"):
        if not isinstance(network, Network):
            raise InputError("a search is guided by a weights file, not by a solution")
        value_head_of(network)
    return GuidedPolicy(name, network, simulations)


def _stored_policy(path: str | os.PathLike[str], pool: Pool) -> Policy:
    if is_solution(path):
        return find_policy(Solution.load(path, pool[0]).policy, pool)
    network = Network.load(path)
    with blaming(path):
        return fitted(network, pool)


def _baseline(pool: Pool) -> Network:
    network = Network.load(baseline_file(pool[0]))
    with blaming("baseline does not fit this game"):
        return fitted(network, pool)


def baseline_file(game: Game) -> Path:
    definition = game.internal.definition
    for name in related_ids(type(definition)) if definition.baselines else []:
        if (file := Path(definition.baselines or "", f"{name}_{game.num_players}p.npz")).exists():
            return file
    raise InputError(f"no baseline ships for {game.id} with {game.num_players} players")


def _import_policy(name: str) -> Policy:
    try:
        found = import_object(name)
    except InputError as error:
        raise InputError(f"{error}; a policy is {_CHOICES}") from None
    if isinstance(found, type) or not callable(found):
        raise InputError(
            f"{name} must be a function or an object that takes a batch, not {found!r}"
        )
    return found
