"""Policies by name."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from kiddfly.core.game import Pool, State
from kiddfly.core.loading import GameOrPool, as_pool, load_game
from kiddfly.core.registry import related_ids
from kiddfly.errors import InputError, blaming
from kiddfly.models.entity_file import is_entity_file
from kiddfly.models.fit import files_of
from kiddfly.models.onnx_file import is_onnx
from kiddfly.policies.bot import MAX_DEPTH, Bot, require_duel
from kiddfly.policies.entity_network import EntityNetwork
from kiddfly.policies.guided import MAX_GUIDED_SIMULATIONS, GuidedPolicy
from kiddfly.policies.interface import BasePolicy, Policy, as_policy
from kiddfly.policies.minimax import MAX_POSITIONS, Minimax
from kiddfly.policies.network import Network
from kiddfly.policies.onnx_network import OnnxNetwork
from kiddfly.policies.trained import TrainedPolicy
from kiddfly.storage.files import user_path
from kiddfly.support.importing import import_object

Entries = Iterable[str | Policy] | Mapping[str, str | Policy]

FILE_READERS: list[Callable[[str | os.PathLike[str], Pool], Policy | None]] = []
"""A layer above adds its own kind of file here. Each gives None for a file of another kind."""

MAX_SIMULATIONS = 1_000_000

_CHOICES = (
    "random, greedy, mcts:N, alphabeta:DEPTH, baseline, guided:N, guided:N:FILE, minimax:N, "
    "minimax:N:FILE, a weights file, an ONNX file, a solution's file, or package.module:object"
)
_PLAIN_BOTS = {"random": "uniform", "greedy": "greedy"}
# What each search's number means, its limit, and an example.
_SEARCHES = {"mcts": ("simulations", MAX_SIMULATIONS, 1000), "alphabeta": ("depth", MAX_DEPTH, 6)}
_NETWORK_SEARCHES = {
    "guided": ("simulations", MAX_GUIDED_SIMULATIONS, 200),
    "minimax": ("positions", MAX_POSITIONS, 1000),
}


def load_policy(policy: str | os.PathLike[str] | Policy, game: GameOrPool) -> Policy:
    """Return the policy that `policy` names, checked against the `game` or pool.

    A name is random, greedy, mcts:N, alphabeta:DEPTH, baseline, guided:N[:FILE], minimax:N[:FILE],
    the path of a weights file, an ONNX file or a solution, or package.module:object. A policy
    itself is returned as it is, except that a network may be copied to fit. A network that reads
    observations must have been trained on the game's deck or components, unless it is `pooled` or
    the pool has two games or more.
    """
    pool = as_pool(game)
    found = find_policy(policy, pool)
    if caveat := as_policy(found).caveat(pool):
        warnings.warn(caveat, stacklevel=2)
    return found


def resolve(policy: str | os.PathLike[str] | Policy, pool: Pool) -> BasePolicy:
    """`load_policy`, with a plain function given the interface of all policies."""
    return as_policy(load_policy(policy, pool))


def find_policy(policy: str | os.PathLike[str] | Policy, pool: Pool) -> Policy:
    """`load_policy`, without its warnings."""
    if isinstance(policy, BasePolicy):
        return policy.fitted(pool)
    if callable(policy):
        return policy
    if isinstance(policy, os.PathLike):
        return _stored_policy(policy, pool)
    if isinstance(policy, str):
        kind, _, number = policy.partition(":")
        if policy in _PLAIN_BOTS:
            return Bot(policy, _PLAIN_BOTS[policy])
        if kind in _SEARCHES:
            return Bot(policy, kind, _effort_in(policy, number, *_SEARCHES[kind])).fitted(pool)
        if kind in _NETWORK_SEARCHES:
            return _search_with_network(policy, pool)
        if policy == "baseline":
            return _baseline(pool)
        if policy.lower().endswith((".npz", ".onnx")) or os.path.exists(user_path(policy)):
            return _stored_policy(policy, pool)
        if number:
            return find_policy(_import_policy(policy), pool)
    if hasattr(policy, "policy"):
        raise InputError(f"a {type(policy).__name__} is not a policy; give its attribute `policy`")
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


def portable(given: str | Policy, loaded: BasePolicy) -> str | Policy:
    """What to pickle. A file is read once: a trainer may replace it, and a Ray node may lack it."""
    return loaded if loaded.is_built_in else given


def require_known(policy: Policy, name: str, state: State, advice: str) -> None:
    """Refuse a policy before play, if it is to start from a position that it lacks."""
    try:
        as_policy(policy).solved_returns(state)
    except InputError as error:
        raise InputError(f"{name}: {error}; {advice}") from None


def _effort_in(name: str, number: str, meaning: str, limit: int, example: int) -> int:
    if not re.fullmatch("[0-9]{1,9}", number) or not 1 <= int(number) <= limit:
        raise InputError(
            f"in the policy {name!r}, the {meaning} must be a whole number from 1 to {limit}, "
            f"as in {name.partition(':')[0]}:{example}"
        )
    return int(number)


def _search_with_network(name: str, pool: Pool) -> BasePolicy:
    kind, _, rest = name.partition(":")
    number, has_file, path = rest.partition(":")
    effort = _effort_in(name, number, *_NETWORK_SEARCHES[kind])
    if has_file and not path:
        raise InputError(f"the policy {name!r} names no file; give {kind}:{number}:FILE")
    if kind == "minimax":
        require_duel(name, pool, "guided:200")
    network = _stored_policy(path, pool) if path else _baseline(pool)
    with blaming(path or "baseline"):
        if not isinstance(network, TrainedPolicy):
            raise InputError(
                "a search is guided by a weights file or an ONNX file, not by a solution"
            )
        if kind == "guided":
            return GuidedPolicy(name, network.as_guide(), effort)
        if not isinstance(network, EntityNetwork):
            raise InputError(f"{kind} needs an entity network; with this one, give guided:N:FILE")
        return Minimax(name, kind, effort, network=network)


def load_network(path: str | os.PathLike[str], pool: Pool) -> EntityNetwork | Network | OnnxNetwork:
    """It is for the game that its file names. If that names none, it is for the `pool`."""
    if is_onnx(path):
        return OnnxNetwork.load(path, pool)
    return EntityNetwork.load(path) if is_entity_file(path) else Network.load(path)


def _stored_policy(path: str | os.PathLike[str], pool: Pool) -> Policy:
    for read in [] if is_onnx(path) else FILE_READERS:
        if (policy := read(path, pool)) is not None:
            return policy
    network = load_network(path, pool)
    with blaming(path):
        return network.fitted(pool)


def _baseline(pool: Pool) -> TrainedPolicy:
    network = load_network(baseline_file(pool), pool)
    with blaming("baseline does not fit this game"):
        return network.fitted(pool)


def baseline_file(pool: Pool) -> Path:
    """A network that was tuned to the default box comes first, if every game is played on that."""
    game = pool[0]
    definition, stem = game.definition, f"_{game.num_players}p"
    for name in related_ids(type(definition)) if definition.baselines else []:
        general, tuned = (
            Path(definition.baselines or "", f"{name}{stem}{end}.npz") for end in ("", "_default")
        )
        if tuned.exists():
            usual = files_of(load_game(name))
            if all(files_of(each) == usual for each in pool):
                return tuned
        if general.exists():
            return general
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
