"""The names in pickles of versions 1 to 3, which named each class by its module."""

import sys
from collections.abc import Callable, Container
from types import ModuleType
from typing import Any

from kiddfly.support.pickling import KINDS, PICKLE_VERSION, UPGRADES, Contents, new

_OLD_PATHS = {
    "arena.comparison": "Comparison",
    "arena.findings": "Difference Pairing Tally",
    "arena.result": "ArenaResult Pairing Tally",
    "arena.run": "arena",
    "arena.schedule": "Fixture Played Setup",
    "arena.statistics": "Estimate",
    "balance": "Balance RolloutResult",
    "definition": "Symmetry",
    "envs.aec": "AECEnv",
    "envs.batch": "BatchEnv BatchStep SavedBatch",
    "envs.episode": "Episode",
    "envs.gym": "GymEnv",
    "envs.gym_vector": "GymVectorEnv",
    "envs.logbook": "Log Logbook",
    "envs.rendering": "Step=Frame Viewer",
    "envs.spaces": "QuickDiscrete",
    "envs.versus": "Versus",
    "exact.report": "Blunder Grade GradeReport Score",
    "fuzz.run": "Failure FuzzReport Reached",
    "game": "Game _restore_game load_game",
    "playouts": "RolloutResult rollouts",
    "policies.adapters": "_OneAtATime from_observation_function from_state_function",
    "policies.bot": "Bot",
    "policies.decisions": "Decisions",
    "policies.features": "Features",
    "policies.guided": "GuidedPolicy GuidedResult",
    "policies.network": "Network",
    "policies.opponents": "Opponents",
    "policies.search": "SearchResult alphabeta_search",
    "records": "GameRecord",
    "running.episodes": "Episodes",
    "running.logbook": "Log Logbook NewDice",
    "running.saved": "SavedBatch",
    "solver.solution": "PerfectPolicy Solution",
    "solver.solve": "solve",
    "state": "State _restore_state",
    "state_batch": "StateBatch _restore_states",
    "support.estimates": "Estimate",
    "training.collector": "Collector Rollout _Choices _Step",
    "training.seating": "Seating",
    "training.wrappers": "_AECFeatures _GymFeatures _VectorFeatures",
}
"""The modules of `kiddfly` that they name, each with its names.

A name is a kind, or `name=kind`, or a public function that a user's pickled policy may call.
"""

_STAND_INS: dict[str, Any] = {}
_Upgrade = Callable[[Contents], Contents]


def stands_for(name: str) -> Callable[[Any], Any]:
    """Give an old name to a class or function that makes today's object from the old fields."""
    return lambda stand_in: _STAND_INS.setdefault(name, stand_in)


class _OldTuple(tuple[Any, ...]):
    """Pickle's protocols 0 and 1 make one without `__new__`, so it passes for today's object."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(current(self), name)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return current(self).__reduce_ex__(protocol)


def was_a_tuple(name: str, make: Callable[..., Any]) -> None:
    """A NamedTuple's pickle gives its fields to `make`, and then sets any further attributes."""
    stands_for(name)(type(name, (_OldTuple,), {"__new__": lambda _, *fields: make(*fields)}))


def current(value: Any) -> Any:
    if not isinstance(value, _OldTuple):
        return value
    found = type(value)(*map(current, value))
    getattr(found, "__dict__", {}).update(vars(value))
    return found


def upgrades(*kinds: str, versions: Container[int] = (1, 2, 3)) -> Callable[[_Upgrade], _Upgrade]:
    """Mark a function from these kinds' contents, in pickles of these `versions`, to today's."""

    def register(upgrade: _Upgrade) -> _Upgrade:
        def if_of_kind(cls: type[Any], old: Contents, version: int) -> Contents:
            is_of_kind = any(issubclass(cls, KINDS[kind]) for kind in kinds)
            return upgrade(old) if is_of_kind and version in versions else old

        UPGRADES.append(if_of_kind)
        return upgrade

    return register


def made(kind: str, /, version: int = PICKLE_VERSION, **contents: Any) -> Any:
    """The object that a pickle with these contents would give."""
    (found := new(kind)).__setstate__({**contents, "pickle_version": version})
    return found


def privatised(old: Contents, *names: str) -> Contents:
    """Versions 2 and 3 left out the underscore of each private attribute."""
    return {f"_{name}" if name in names else name: value for name, value in old.items()}


def answer_to_old_paths(*public: ModuleType) -> None:
    """Call this once every kind has been defined. The functions are in the `public` modules."""
    known = {name: vars(each)[name] for each in public for name in each.__all__} | KINDS
    for path, names in _OLD_PATHS.items():
        for each in (path.partition(".")[0], path):
            module = sys.modules.setdefault(f"kiddfly.{each}", ModuleType(f"kiddfly.{each}"))
        for entry in names.split():
            name, kind = entry.partition("=")[0], entry.rpartition("=")[2]
            if name not in vars(module):
                vars(module)[name] = _STAND_INS.get(name) or known[kind]
