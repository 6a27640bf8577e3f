"""A mistake in a game's code, as a place and a cause.

Some are found by a function's contract, and the others in numba's reports of hundreds of lines.
"""

import difflib
import inspect
import re
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from types import FunctionType
from typing import Any, NamedTuple

from numba.core import ir, types
from numba.core.types import containers, misc
from numba.extending import typeof_impl

from kiddfly.errors import RuleError, shortened
from kiddfly.support.importing import Place, place_of
from kiddfly.support.text import listed

_MAX_CAUSE = 300
_NO_ALLOCATION = (
    "compiled code cannot make a list, a dict or an array, as assigning to a slice and most array "
    "methods do; use a loop, a tuple, a field of the state, or copy_into"
)
# What numba says, and what it means here. Its first matching line is used.
_WORDINGS = [
    (r"NRT required but not enabled|Only accept returning of array", _NO_ALLOCATION),
    (r'%"\.\d+" = ', "this value does not fit there; an array, as every part is, needs an index"),
    (r"name '(\w+)' is not defined", r"the name \1 is not defined"),
    (r"Can't unify return type.*?types: (.*)", r"it returns values of different kinds: \1"),
    (r"Cannot unify (.*) for '([^.']+)", r"\2 is given values of different kinds: \1"),
    (r"TypeError: ((?:missing a required|too many|got an unexpected).*)", r"in this call: \1"),
    (r">>> (?:static_)?getitem\((.*)\)", r"this cannot be indexed so; it is given (\1)"),
    (r">>> (?:static_)?setitem\((.*)\)", r"this cannot be assigned so; it is given (\1)"),
    (r">>> (\w+)\((.*)\)", r"\1 cannot take (\2) in compiled code"),
    (r"Invalid use of \S+ (\w+).* with argument\(s\) of type\(s\): (.*)", r"\1 cannot take \2"),
    (r"^(?!Failed in|During|File )(\S.*)", r"numba cannot compile this: \1"),
]
_NOISE = [
    (r"\x1b\[[0-9;]*m", ""),
    (r"_[0-9a-f]{20}\b", ""),  # the digest in a copy's name
    (r"Record\(.*?;\d+;(True|False)\)(?![;,\]]offset)", "a record"),
    (r"Literal\[\w+\]\((.*?)\)", r"\1"),
    (r"(nested|readonly )?array\((\w+), (\(.*?\)|.*?)\)", r"an array of \2"),
]


class Gives(Enum):
    ANYTHING = "anything"
    INTEGER = "a whole number"
    TRUTH = "True or False"
    CODE = "0, or the number of a problem"
    BITMASKS = "a tuple of bitmasks, as in `return (legal,)`"


class Contract(NamedTuple):
    """What one of a game's functions must take and give."""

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
    _contract("describe", "state table seat view"),
    _contract("is_mid_move", "state table", Gives.TRUTH),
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


class Mistake(NamedTuple):
    place: Place
    cause: str


@dataclass(frozen=True)
class Unusable:
    """It replaces a value that compiled code may not use, and fails the compilation if it does."""

    cause: str
    place: Place | None = None


class UnusableError(TypeError):
    """Numba would swallow an InputError, as it does any ValueError while it looks for a type."""


@typeof_impl.register(Unusable)  # type: ignore[untyped-decorator]
def _refuse(value: Unusable, context: Any) -> None:
    raise UnusableError(value)


def mistake_in(function: FunctionType, error: BaseException) -> Mistake:
    """Numba's errors seldom carry their line or their record, but its stack frames have both."""
    variables = [frame.f_locals for frame, _ in traceback.walk_tb(error.__traceback__)]
    held = [each.get(name) for each in variables for name in ("self", "inst", "constraint")]
    locations = [getattr(holder, "loc", None) for holder in [*held, error]]
    place = place_of(function)
    for location in locations:
        if isinstance(location, ir.Loc) and location.filename == place.file:
            place = place._replace(line=location.line)
    if isinstance(error, UnusableError):
        return Mistake(error.args[0].place or place, error.args[0].cause)
    records = [each for each in held if isinstance(each, types.Record)]
    if isinstance(error, KeyError) and records:
        return Mistake(place, _no_such_field(error.args[0], [*records[-1].fields]))
    if field := re.search(
        r"Field '(\w+)' was not found in record with fields \((.*)\)", str(error)
    ):
        return Mistake(place, _no_such_field(field[1], re.findall(r"\w+", field[2])))
    return Mistake(place, _in_plain_words(str(error)))


def _no_such_field(name: str, fields: list[str]) -> str:
    close = difflib.get_close_matches(name, fields, 1)
    hint = f"did you mean {close[0]}?" if close else f"its fields are {listed(fields) or 'none'}"
    return f"the record has no field {name}; {hint}"


def _without_noise(text: str) -> str:
    for pattern, replacement in _NOISE:
        text = re.sub(pattern, replacement, text)
    return text


def _in_plain_words(report: str) -> str:
    report = _without_noise(report)
    for pattern, wording in _WORDINGS:
        if found := re.search(pattern, report, re.MULTILINE):
            return shortened(found.expand(wording), _MAX_CAUSE)
    return "numba cannot compile this"


def broken_contract(function: FunctionType, contract: Contract, result: Any) -> Mistake | None:
    """`result` is the type that numba has found the function to return."""
    if _fits(result, contract.gives):
        return None
    given = "nothing" if result == types.none else _without_noise(str(result))
    cause = f"{contract.role} must return {contract.gives.value}, but this returns {given}"
    return Mistake(place_of(function), cause)


def _fits(kind: Any, gives: Gives) -> bool:
    kind = kind.type if isinstance(kind, misc.Optional) else kind
    if gives is Gives.ANYTHING or (gives is Gives.CODE and kind == types.none):
        return True
    if gives is Gives.BITMASKS:
        members = kind if isinstance(kind, containers.BaseTuple) else [getattr(kind, "dtype", None)]
        return all(_fits(member, Gives.INTEGER) for member in members)
    return isinstance(kind, types.Integer | types.Boolean | types.IntEnumMember)


def first_to_blame(mistakes: Iterable[Mistake]) -> Mistake | None:
    """Given callees before their callers: the innermost cause, at the game's innermost line."""
    found = list(mistakes)
    place = next((mistake.place for mistake in found if not mistake.place.is_ours()), None)
    return None if place is None else Mistake(place, found[0].cause)
