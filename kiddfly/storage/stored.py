"""The JSON that kiddfly writes. An editor may lay it out anew, but its keys must be as written."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from kiddfly.errors import DataFileError, InputError
from kiddfly.storage.reading import read_text
from kiddfly.support.checks import whole_number
from kiddfly.support.text import listed

_Schema = TypeVar("_Schema")


def read_json(path: str | os.PathLike[str], max_bytes: int) -> Any:
    return parse_json(read_text(path, max_bytes), path)


def parse_json(text: str | bytes, source: object) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise DataFileError(f"{source}: it is cut short or not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f"the field {repeated[0]!r} is given twice")
    return dict(pairs)


def exact_fields(data: Any, required: Iterable[str], optional: Iterable[str] = ()) -> Any:
    """The mapping itself, once it is known to have all the required keys and no unknown one."""
    required = list(required)
    allowed = list(dict.fromkeys([*required, *optional]))
    if not isinstance(data, Mapping):
        raise InputError(f"must be a table with the keys {listed(allowed)}, not {data!r}")
    if unknown := [key for key in data if key not in allowed]:
        raise InputError(f"unknown key {unknown[0]!r}; the valid keys are {listed(allowed)}")
    if missing := [key for key in required if key not in data]:
        raise InputError(f"missing {listed(map(repr, missing))}")
    return data


def require_format(name: str, version: Any, newest: int) -> None:
    if (found := whole_number(name, version, 1)) > newest:
        raise InputError(f"format {found} is newer than this kiddfly reads ({newest}); upgrade it")


def checked_format(data: Any, kind: str, newest: int) -> None:
    if not isinstance(data, Mapping) or data.get("kind") != kind:
        raise InputError(f'the field "kind" does not say that this is a {kind}')
    require_format("the field format", data.get("format"), newest)


class Schema(msgspec.Struct, forbid_unknown_fields=True):
    """The fields of a stored table, with their types."""


class Header(Schema, kw_only=True):
    """How each of kiddfly's files begins. `kiddfly` is the version that wrote it."""

    kind: str
    format: int
    kiddfly: str | None = None


def parsed(data: Any, schema: type[_Schema]) -> _Schema:
    try:
        return msgspec.convert(data, schema)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None
