"""The one-line text of a position: the game's id, then `key=value` fields."""

from collections.abc import Iterable, Mapping

from kiddfly.errors import InputError
from kiddfly.support.checks import whole_number
from kiddfly.support.text import folded, listed


def split_position(game_id: str, text: str, aliases: Iterable[str] = ()) -> dict[str, str]:
    first, *words = folded(text.lstrip("\ufeff")).split() or [""]
    if first not in (game_id, *aliases):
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
    """Raise InputError if a position's `fields` have a key that is not among the `valid` ones."""
    valid = list(valid)
    if unknown := [key for key in fields if key not in valid]:
        raise InputError(f"unknown field {unknown[0]!r}; the fields are {listed(valid)}")


def read_number(name: str, text: str, low: int, high: int) -> int:
    """Return the number from `low` to `high` that `text` spells, or refuse it by its `name`."""
    is_number = text.isascii() and text.isdigit() and len(text) < 20
    return whole_number(name, int(text) if is_number else text, low, high)


def read_list(text: str) -> list[str]:
    """Return the items in a field's `text`. Commas join them, and `-` is an empty list."""
    return [] if text in ("", "-") else text.split(",")


def write_list(items: Iterable[object]) -> str:
    """Return the `items` as a field's text, which `read_list` reads back."""
    return ",".join(map(str, items)) or "-"
