"""Small tools for messages, names and text views."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size

# Control characters, line breaks, the overrides of writing direction, and what is no character.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# No letter combines with an ASCII one that follows it, so text can be cut before those.
_PIECE = re.compile(r".{1,256}(?=[\x00-\x7f]|\Z)|.{256}", re.DOTALL)
_BRITISH = {"color": "colour", "colors": "colours", "gray": "grey"}


def listed(names: Iterable[object]) -> str:
    """Join the `names` with commas, for a message."""
    return ", ".join(map(str, names))


def counted(number: int, noun: str) -> str:
    """Return a `number` and a `noun`, which gets an "s" unless the number is 1."""
    return f"{number} {noun}{'s' * (number != 1)}"


def escaped(text: str) -> str:
    return text.encode("unicode_escape").decode()


def printable(text: str, *, keep: str = "") -> str:
    """Escape each character that could steer a terminal or break XML, but for those to `keep`."""
    return _UNPRINTABLE.sub(lambda found: found[0] if found[0] in keep else escaped(found[0]), text)


def folded(text: str) -> str:
    """Return `text` in Unicode's NFKC form, in which full-width letters become plain ones.

    Long text is normalised in pieces, because normalising takes quadratic time in a long run of
    combining marks.
    """
    if text.isascii():
        return text
    return "".join(unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text))


def plain_word(text: str) -> str:
    """Normalise `text`, which is a key or a name, so that different spellings compare equal.

    The result is in lower case, with underscores for spaces and hyphens. The words "color",
    "colors" and "gray" take their British spellings.
    """
    return _plain_word(text)


@lru_cache(maxsize=4096)  # the files of a pool have the same few words again and again
def _plain_word(text: str) -> str:
    word = re.sub(r"[\s\-]+", "_", folded(text).strip().lower())
    return "_".join(_BRITISH.get(piece, piece) for piece in word.split("_"))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Format `rows` of strings as lines of text, with the columns aligned.

    Wide characters, as in Japanese names, count as two cells of a terminal.
    """
    widths = [max(map(cell_len, column)) for column in zip_longest(*rows, fillvalue="")]
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows]
