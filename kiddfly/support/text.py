"""Small tools for messages, names and text views."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.cells import cell_len

_BRITISH = {"color": "colour", "colors": "colours", "gray": "grey"}


def listed(names: Iterable[object]) -> str:
    """Join the `names` with commas, for a message."""
    return ", ".join(map(str, names))


def plain_word(text: str) -> str:
    """Return `text`, a key or a name, in the one spelling in which such words are compared.

    That is lower case and British, with underscores for spaces and dashes.
    """
    word = re.sub(r"[\s\-]+", "_", unicodedata.normalize("NFKC", text).strip().lower())
    return "_".join(_BRITISH.get(piece, piece) for piece in word.split("_"))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a line for each of the `rows`, with their cells lined up in columns.

    Wide characters, as in Japanese names, take two cells of a terminal.
    """
    widths = [max(map(cell_len, column)) for column in zip_longest(*rows, fillvalue="")]
    return [
        "  ".join(
            text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=False)
        ).rstrip()
        for row in rows
    ]
