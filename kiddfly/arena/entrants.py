"""The policies that enter an arena: their names, and any groups of them."""

import fnmatch
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from kiddfly.core.game import Pool
from kiddfly.errors import InputError
from kiddfly.policies import Policy
from kiddfly.policies.names import name_of, portable, resolve
from kiddfly.support.text import listed


class Entrant(NamedTuple):
    policy: str | Policy
    """As it is sent to a worker."""
    digest: str


def loaded(pool: Pool, policies: Mapping[str, str | Policy]) -> dict[str, Entrant]:
    entrants = {}
    for name, given in policies.items():
        policy = resolve(given, pool)
        entrants[name] = Entrant(portable(given, policy), policy.digest())
    return entrants


def checked_groups(groups: Any, policies: Sequence[str]) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """Each group's name with those of its members, which may be given as patterns like `ppo*`."""
    if not isinstance(groups, Mapping):
        raise InputError(f"groups must be a dict of names and lists of policies, not {groups!r}")
    checked = {str(name): _members(str(name), given, policies) for name, given in groups.items()}
    if taken := [name for name in checked if name in policies]:
        raise InputError(f"the group {taken[0]} has the name of a policy; give it another")
    counts = Counter(member for members in checked.values() for member in members)
    if twice := [member for member, count in counts.items() if count > 1]:
        raise InputError(f"the policy {twice[0]} is in two groups")
    return tuple(checked.items())


def _members(group: str, given: Any, policies: Sequence[str]) -> tuple[str, ...]:
    members = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        name = name_of(entry)
        if not (found := [name] if name in policies else fnmatch.filter(policies, name)):
            raise InputError(
                f"the group {group} has {name}, which is none of the policies {listed(policies)}"
            )
        members += found
    if len(distinct := tuple(dict.fromkeys(members))) < 2:
        raise InputError(f"the group {group} needs two policies or more, to show their spread")
    return distinct
