"""What each of a game's functions must take and give, so that a slip is reported where it is."""

import inspect
from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

from kiddfly.errors import RuleError
from kiddfly.support.places import place_of
from kiddfly.support.text import listed


class Gives(Enum):
    ANYTHING = "anything"
    INTEGER = "a whole number"
    TRUTH = "True or False"
    CODE = "0, or the number of a problem"
    BITMASKS = "a tuple of bitmasks, as in `return (legal,)`"


class Contract(NamedTuple):
    role: str
    arguments: tuple[str, ...]
    gives: Gives


def _contract(role: str, arguments: str, gives: Gives = Gives.ANYTHING) -> Contract:
    return Contract(role, tuple(arguments.split()), gives)


OF_RULES = [
    _contract("reset", "state table"),
    _contract("current_player", "state", Gives.INTEGER),
    _contract("legal_actions", "state table", Gives.BITMASKS),
    _contract("apply_action", "state table action"),
    _contract("observe", "state table seat view"),
    _contract("returns", "state table out"),
    _contract("check", "state table", Gives.CODE),
    _contract("count_tickets", "state table", Gives.INTEGER),
    _contract("ticket_outcome", "state table ticket", Gives.INTEGER),
    _contract("apply_outcome", "state table outcome"),
    _contract("pays_early", "table", Gives.TRUTH),
    _contract("is_truncated", "state", Gives.TRUTH),
    _contract("ending", "state table", Gives.INTEGER),
    _contract("scores", "state table out"),
    _contract("refresh", "state table"),
    _contract("spot", "before after table action memo", Gives.INTEGER),
    _contract("evaluate", "state table out"),
    _contract("is_pointless", "state table action", Gives.TRUTH),
    _contract("put_mover_first", "state table", Gives.TRUTH),
]


def contract_like(function: Callable[..., Any]) -> Contract:
    """That of whatever replaces this function, going by its signature."""
    signature = inspect.signature(function)
    gives = {int: Gives.INTEGER, bool: Gives.TRUTH}.get(signature.return_annotation, Gives.ANYTHING)
    return Contract(function.__name__, tuple(signature.parameters), gives)


def require_arguments(function: Callable[..., Any], contract: Contract) -> None:
    try:
        inspect.signature(function).bind(*contract.arguments)
    except TypeError:
        cause = f"{contract.role} must take the arguments ({listed(contract.arguments)})"
        raise RuleError(place_of(function).with_cause(cause)) from None
