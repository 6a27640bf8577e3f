"""Decks and components: TOML as people type it, with keys in any usual spelling."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomli

from kiddfly.errors import DataFileError, InputError, shortened
from kiddfly.storage.files import read_text
from kiddfly.storage.stored import exact_fields, require_format
from kiddfly.support.text import folded, plain_word

_MAX_BYTES = 1_000_000
_MAX_QUOTED_LENGTH = 120

# English and German curly quotes, and the Japanese comma.
_PUNCTUATION = str.maketrans("\u201c\u201d\u201e\u2018\u2019\u201a\u3001", "\"\"\"''',")
# `\w` alone would miss the combining marks of scripts such as Devanagari and Thai.
_BARE_KEY = re.compile(r"^([ \t]*)([\w\x80-\U0010ffff]+)([ \t]*=)", re.MULTILINE)


def read_toml(path: Path) -> dict[str, Any]:
    text, problems = read_text(path, _MAX_BYTES), []
    for mended in (str, _as_toml_wants_it):
        try:
            return tomli.loads(mended(text))
        except tomli.TOMLDecodeError as error:
            problems.append(error)
        except (ValueError, RecursionError) as error:
            raise DataFileError(f"{path}: not valid TOML: {error}") from None
    # The attempt that got further is the one that met the real mistake.
    problem = max(reversed(problems), key=lambda error: error.lineno)
    line = shortened(text.split("\n")[problem.lineno - 1].strip(), _MAX_QUOTED_LENGTH)
    raise DataFileError(
        f"{path}: not valid TOML: {problem}{f' in {line!r}' if line else ''}; "
        "most often a comma or a ] is missing before that, or text must be in quotes"
    )


def _as_toml_wants_it(text: str) -> str:
    """Undo what word processors and Japanese keyboards do, and quote keys that are not ASCII."""
    text = folded(text).translate(_PUNCTUATION)
    return _BARE_KEY.sub(r'\1"\2"\3', text)


def entries(table: Any, required: Iterable[str], optional: Iterable[str] = ()) -> dict[str, Any]:
    """Check the keys of a TOML `table`, and return it as a dict with normalised keys.

    Keys are normalised by `plain_word`, so "Hatch Colors" matches "hatch_colours". It raises
    InputError if a `required` key is missing, or if a key is neither required nor `optional`.
    """
    required, optional, found = [*required], [*optional], table
    if type(table) is dict and {*required} <= table.keys() <= {*required, *optional}:
        return table.copy()  # its keys are normalised already
    if isinstance(table, Mapping):
        found, spelling = {}, dict[str, Any]()
        for written, value in table.items():
            key = plain_word(str(written))
            # A file's name comes first as the default for `name`, so that one may be overridden.
            if key in found and key != "name":
                raise InputError(f"the keys {spelling[key]!r} and {written!r} are the same key")
            found[key if key in required + optional else written], spelling[key] = value, written
    return dict(exact_fields(found, required, optional))


def top_level(
    data: Mapping[str, Any], newest_format: int, required: Iterable[str], optional: Iterable[str]
) -> dict[str, Any]:
    """Check the top-level keys of a file's `data`, and return it as `entries` does.

    Besides the `required` and `optional` keys, a file may have a "name", which defaults to
    "custom", and a "format" number. A format above `newest_format` is refused before the keys are
    checked, because a newer file may have keys that this version does not know.
    """
    header = {plain_word(str(key)): value for key, value in data.items()}
    require_format("format", header.get("format", 1), newest_format)
    if not isinstance(name := header.get("name", "custom"), str):
        raise InputError(f"name must be text in quotes, not {name!r}")
    return {**entries(data, required, [*optional, "name", "format"]), "name": name}
