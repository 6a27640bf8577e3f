"""Policies by name."""

import importlib
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import reduce

from kiddfly.errors import InputError, blaming
from kiddfly.files.reading import user_path
from kiddfly.game import Game, as_game
from kiddfly.policies.bot import Bot
from kiddfly.policies.decisions import Policy
from kiddfly.policies.network import Network, digest_of_network, require_fit, warn_if_unfamiliar
from kiddfly.solver.solution import PerfectPolicy, Solution
from kiddfly.solver.solution_file import digest_of_solution, is_solution

Entries = Iterable[str | Policy] | Mapping[str, str | Policy]

MAX_SIMULATIONS, MAX_DEPTH = 1_000_000, 24

_CHOICES = (
    "random, greedy, mcts:N, alphabeta:DEPTH, baseline, a weights file, a solution's file, "
    "or package.module:object"
)
_PLAIN_BOTS = {"random": "uniform", "greedy": "greedy"}
# What each search's number means, its limit, and an example.
_SEARCHES = {"mcts": ("simulations", MAX_SIMULATIONS, 1000), "alphabeta": ("depth", MAX_DEPTH, 6)}


def load_policy(policy: str | os.PathLike[str] | Policy, game: Game | str) -> Policy:
    """Return the policy that `policy` names, checked against the `game`.

    A name is random, greedy, mcts:N, alphabeta:DEPTH, baseline, the path of a weights file or of a
    solution, or package.module:object. A policy itself is returned as it is.
    """
    game = as_game(game)
    if isinstance(found := _find_policy(policy, game), Network):
        warn_if_unfamiliar(found, game)
    return found


def _find_policy(policy: str | os.PathLike[str] | Policy, game: Game) -> Policy:
    if isinstance(policy, Bot):
        policy = policy.name
    if isinstance(policy, Network):
        require_fit(policy, game)
    if isinstance(policy, Solution):
        raise InputError("a Solution is not a policy; give its attribute `policy`")
    if isinstance(policy, PerfectPolicy):
        policy.internal.merging.require_fit(game)
    if callable(policy):
        return policy
    if isinstance(policy, os.PathLike):
        return _stored_policy(policy, game)
    if isinstance(policy, str):
        if policy in _PLAIN_BOTS:
            return Bot(policy, _PLAIN_BOTS[policy])
        if policy.partition(":")[0] in _SEARCHES:
            return search_bot(policy, game)
        if policy == "baseline":
            return _baseline(game)
        if policy.lower().endswith(".npz") or os.path.exists(user_path(policy)):
            return _stored_policy(policy, game)
        if ":" in policy:
            return _find_policy(_import_policy(policy), game)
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


def identity_of(policy: Policy) -> str | None:
    """What changes whenever one of our policies plays differently. Other code cannot be told."""
    if isinstance(policy, Network):
        return digest_of_network(policy)
    if isinstance(policy, PerfectPolicy):
        return digest_of_solution(policy.internal)
    return policy.name if isinstance(policy, Bot) else None


def import_object(name: str) -> object:
    """What `package.module:object` names. The module is looked for in the current folder too."""
    module_name, _, attribute = name.partition(":")
    if not all(part.isidentifier() for part in f"{module_name}.{attribute}".split(".")):
        raise InputError(f"{name!r} is not of the form package.module:object")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        hint = "; leave out the .py" if module_name.endswith(".py") else ""
        raise InputError(f"cannot import {name}: {error}{hint}") from None
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise InputError(f"the module {module_name} has no {attribute}") from None


def search_bot(name: str, game: Game) -> Bot:
    kind, _, number = name.partition(":")
    meaning, limit, example = _SEARCHES[kind]
    if not re.fullmatch("[0-9]{1,9}", number) or not 1 <= int(number) <= limit:
        raise InputError(
            f"in the policy {name!r}, the {meaning} must be a whole number from 1 to {limit}, "
            f"as in {kind}:{example}"
        )
    if kind == "alphabeta" and (game.num_players != 2 or game.max_chance_outcomes()):
        raise InputError(
            f"{name} plays only games of two players without chance, not {game}; try mcts:1000"
        )
    if kind == "alphabeta" and not game.return_spec.zero_sum:
        raise InputError(f"{name} plays only zero-sum games, not {game}; try mcts:1000")
    return Bot(name, kind, int(number))


def _stored_policy(path: str | os.PathLike[str], game: Game) -> Policy:
    if is_solution(path):
        return Solution.load(path, game).policy
    network = Network.load(path)
    with blaming(path):
        require_fit(network, game)
    return network


def _baseline(game: Game) -> Network:
    folder = game.internal.definition.baselines
    if folder is None or not (file := folder / f"{game.id}_{game.num_players}p.npz").exists():
        raise InputError(f"no baseline ships for {game.id} with {game.num_players} players")
    network = Network.load(file)
    with blaming("baseline does not fit this game"):
        require_fit(network, game)
    return network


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
