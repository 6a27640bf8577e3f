"""The one-line text of a position: the game's id, then `key=value` fields."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.errors import InputError
from kiddfly.support.checks import whole_number
from kiddfly.support.text import folded, listed

# Each begins with a plain character, which is what lets a search skip ahead.
_REMARK = re.compile(r"#(?<!\S#)")
# A space after `key=` or a last comma may instead end the field, if another key follows.
_IDLE_SPACE = re.compile(r" (?:(?=[,=])|(?<=[,=] )(?![^ =]* ?=))")


def without_remark(text: str) -> str:
    """Inside a field, a game may use `#` for its own ends."""
    remark = _REMARK.search(text := folded(text))
    return text[: max(remark.start() - 1, 0)] if remark else text


def split_position(game_id: str, text: str, aliases: Iterable[str] = ()) -> dict[str, str]:
    """A remark after `#`, the id's letter case, and spaces around `,` and `=` do not matter."""
    plain = " ".join(without_remark(text.lstrip("\ufeff")).split())
    first, *words = _IDLE_SPACE.sub("", plain).split() or [""]
    if first.lower() not in (game_id, *aliases):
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
    """Raise InputError if the `fields` of a position's text have a key that is not in `valid`."""
    valid = dict.fromkeys(valid)
    if unknown := [key for key in fields if key not in valid]:
        raise InputError(f"unknown field {unknown[0]!r}; the fields are {listed(valid)}")


def read_number(name: str, text: str, low: int, high: int) -> int:
    """Parse `text`, which must be all digits, as an integer from `low` to `high` inclusive.

    Otherwise raise an InputError whose message calls the field `name`.
    """
    is_number = text.isascii() and text.isdigit() and len(text) < 20
    return whole_number(name, int(text) if is_number else text, low, high)


def read_list(text: str) -> list[str]:
    """Split a field's `text` at its commas. The text "-" stands for an empty list."""
    return [] if text in ("", "-") else text.split(",")


def write_list(items: Iterable[object]) -> str:
    """Join `items` with commas, or return "-" if there are none. `read_list` reverses this."""
    return ",".join(map(str, items)) or "-"


def fields_of(record: Any, prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Each field that holds numbers, as a view of it. One in a record is named `outer.inner`."""
    array = np.asarray(record)
    for name in array.dtype.names or ():
        if array[name].dtype.names is None:
            yield prefix + name, array[name]
        else:
            yield from fields_of(array[name], f"{prefix}{name}.")


def write_numbers(field: NDArray[Any]) -> str:
    """Commas join the numbers of a row, and slashes join the rows."""
    numbers = field.astype(int) if field.dtype == bool else field
    rows = numbers.reshape(-1, numbers.shape[-1]) if numbers.ndim > 1 else [numbers.ravel()]
    return "/".join(write_list(row.tolist()) for row in rows)


def read_numbers(name: str, text: str, field: NDArray[Any]) -> None:
    """Fill the field from what `write_numbers` wrote."""
    items = read_list(text.replace("/", ","))
    if len(items) != field.size:
        raise InputError(f"{name} must have {field.size} numbers, not {len(items)}")
    numbers = [_read_value(name, item, field.dtype) for item in items]
    field[...] = np.array(numbers, field.dtype).reshape(field.shape)


def _read_value(name: str, text: str, dtype: np.dtype[Any]) -> float:
    if dtype.kind == "f":
        try:
            return float(text)
        except ValueError:
            raise InputError(f"{name} must be a number, not {text!r}") from None
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return whole_number(name, int(text) if re.fullmatch("-?[0-9]{1,20}", text) else text, low, high)
