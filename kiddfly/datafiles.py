"""Read data files as people type and save them."""

import codecs
import os
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kiddfly.errors import DataFileError, InputError, listed, whole_number

MAX_BYTES = 1_000_000
_MAX_MESSAGE_LENGTH = 2000
_MAX_QUOTED_LENGTH = 120

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# English and German curly quotes, and the Japanese comma.
_PUNCTUATION = str.maketrans("\u201c\u201d\u201e\u2018\u2019\u201a\u3001", "\"\"\"''',")
# `\w` alone would miss the combining marks of scripts such as Devanagari and Thai.
_BRITISH = {"color": "colour", "colors": "colours", "gray": "grey"}
_BARE_KEY = re.compile(r"^([ \t]*)((?:\w|[^\x00-\x7f])+)([ \t]*=)", re.MULTILINE)


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of a file, or of an entry in one, before any complaint raised inside."""
    try:
        yield
    except InputError as error:
        raise DataFileError(f"{source}: {_shortened(str(error), _MAX_MESSAGE_LENGTH)}") from None


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]} ... {text[-length // 2 :]}"


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as error:
        raise DataFileError(f"{path}: cannot be read: {error.strerror}") from None
    if len(raw) > max_bytes:
        raise DataFileError(f"{path}: the file is over {max_bytes // 1_000_000} MB")
    try:
        text = raw.decode(_encoding_of(raw))
    except UnicodeDecodeError as error:
        line = raw[: error.start].count(b"\n") + 1
        raise DataFileError(
            f"{path}: line {line} is not UTF-8 or UTF-16 text; save the file as UTF-8"
        ) from None
    return re.sub(r"\r\n?", "\n", text.lstrip("\ufeff"))


def _encoding_of(raw: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if raw.startswith(mark):
            return encoding
    # Our files begin in ASCII, so a zero among the first two bytes is UTF-16 with no mark.
    return {0: "utf-16-be", 1: "utf-16-le"}.get(raw[:2].find(0), "utf-8")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    problems = []
    for attempt in (text, _as_toml_wants_it(text)):
        try:
            return tomllib.loads(attempt)
        except (ValueError, RecursionError) as error:
            problems.append(str(error))
    # The attempt that got further is the one that met the real mistake.
    problem = max(reversed(problems), key=_line_of)
    raise DataFileError(f"{path}: not valid TOML: {_explained(problem, text)}")


def _line_of(problem: str) -> int:
    """The line that tomllib names. A problem with no line is at the end of the file."""
    found = re.search(r"\(at line (\d+), column \d+\)$", problem)
    return int(found[1]) if found else MAX_BYTES + 2


def _explained(problem: str, text: str) -> str:
    """Add the line at fault, and the usual cause where tomllib's words do not suggest it."""
    lines, number = text.split("\n"), _line_of(problem)
    explained = problem
    if number <= len(lines):
        explained += f" in {_shortened(lines[number - 1].strip(), _MAX_QUOTED_LENGTH)!r}"
    if problem.startswith("Unclosed array"):
        explained += "; is a comma or a ] missing before that?"
    elif problem.startswith("Invalid value") and number <= len(lines):
        explained += "; text must be in quotes"
    return explained


def _as_toml_wants_it(text: str) -> str:
    """Undo what word processors and Japanese keyboards do, and quote keys that are not ASCII."""
    text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)
    return _BARE_KEY.sub(r'\1"\2"\3', text)


def plain_word(text: str) -> str:
    """A key or a name in the one spelling that we compare."""
    word = re.sub(r"[\s\-]+", "_", unicodedata.normalize("NFKC", text).strip().lower())
    return "_".join(_BRITISH.get(piece, piece) for piece in word.split("_"))


def entries(table: Any, required: Iterable[str], optional: Iterable[str] = ()) -> dict[str, Any]:
    """A table's values by plain key, once it is known to have just the keys allowed."""
    required = list(required)
    allowed = [*required, *optional]
    if not isinstance(table, Mapping):
        raise InputError(f"must be a table with the keys {listed(allowed)}, not {table!r}")
    found: dict[str, Any] = {}
    spelling: dict[str, Any] = {}
    for written, value in table.items():
        key = plain_word(str(written))
        if key not in allowed:
            raise InputError(f"unknown key {written!r}; the valid keys are {listed(allowed)}")
        # A file's name comes first as the default for `name`, so that one may be overridden.
        if key in found and key != "name":
            raise InputError(f"the keys {spelling[key]!r} and {written!r} are the same key")
        found[key], spelling[key] = value, written
    if missing := [key for key in required if key not in found]:
        raise InputError(f"missing {listed(map(repr, missing))}")
    return found


def _checked_header(found: Mapping[str, Any], newest_format: int) -> str:
    """Check the `format` and `name` that every data file may have, and return the name."""
    version = whole_number("format", found.get("format", 1), 1)
    if version > newest_format:
        raise InputError(
            f"format {version} is newer than this kiddfly reads ({newest_format}); upgrade it"
        )
    name = found.get("name", "custom")
    if not isinstance(name, str):
        raise InputError(f"name must be text in quotes, not {name!r}")
    return name


def top_level(
    data: Mapping[str, Any], newest_format: int, required: Iterable[str], optional: Iterable[str]
) -> dict[str, Any]:
    """A file's entries. The format is checked first, as a newer one may have keys unknown here."""
    name = _checked_header({plain_word(str(key)): data[key] for key in data}, newest_format)
    return {**entries(data, required, [*optional, "name", "format"]), "name": name}
