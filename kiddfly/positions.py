"""The one-line text of a position: the game's id, then `key=value` fields."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine import state_kernels
from kiddfly.errors import InputError
from kiddfly.support.checks import whole_number
from kiddfly.support.text import listed

if TYPE_CHECKING:
    from kiddfly.game import Game


def write_position(game: "Game", records: NDArray[Any], forfeiter: int | None) -> str:
    fields = game._definition.write_position(records[0])
    if forfeiter is not None:
        fields["forfeit"] = str(forfeiter)
    return " ".join([game.id, *[f"{key}={value}" for key, value in fields.items()]])


def read_position(game: "Game", text: str) -> tuple[NDArray[Any], int | None]:
    """The record that the text describes, and the seat that forfeited, if one did."""
    if not isinstance(text, str):
        raise InputError(f"a position is a State or its text, not {text!r}")
    records = np.zeros(1, game._rules.state_dtype)
    try:
        fields = _split(game.id, text)
        forfeit = fields.pop("forfeit", None)
        game._definition.read_position(fields, records[0])
        if problem := game._kernel(state_kernels.refresh_and_check)(records, game._tables):
            raise InputError(game._rules.problems[problem])
        if forfeit is None:
            return records, None
        forfeiter = read_number("forfeit", forfeit, 0, game.num_players - 1)
        if forfeiter != game._kernel(state_kernels.current_player)(records):
            raise InputError("only the player to move can forfeit")
        return records, forfeiter
    except InputError as error:
        raise InputError(f"not a valid {game.id} position: {error}") from None


def _split(game_id: str, text: str) -> dict[str, str]:
    first, *words = unicodedata.normalize("NFKC", text.lstrip("\ufeff")).split() or [""]
    if first != game_id:
        raise InputError(f"it must begin with {game_id}, not {first!r}")
    fields: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals:
            raise InputError(f"{word!r} is not of the form key=value, with no spaces")
        if key.lower() in fields:
            raise InputError(f"{key} is given twice")
        fields[key.lower()] = value
    return fields


def refuse_unknown_fields(fields: Mapping[str, str], valid: Iterable[str]) -> None:
    valid = list(valid)
    if unknown := [key for key in fields if key not in valid]:
        raise InputError(f"unknown field {unknown[0]!r}; the fields are {listed(valid)}")


def read_number(name: str, text: str, low: int, high: int) -> int:
    is_number = text.isascii() and text.isdigit() and len(text) < 20
    return whole_number(name, int(text) if is_number else text, low, high)


def read_list(text: str) -> list[str]:
    """The items of a field. They are joined by commas, and `-` is an empty list."""
    return [] if text in ("", "-") else text.split(",")


def write_list(items: Iterable[object]) -> str:
    return ",".join(map(str, items)) or "-"
