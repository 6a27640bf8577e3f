"""A deck drawn in ASCII, with its tokens and the way that each one faces."""

import string
import textwrap
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from kidd_envs.deck import SPACES, STARTS, Deck
from kidd_envs.rules.bitboards import space_behind
from kidd_envs.text.notation import Token
from kidd_envs.text.routing import Cell, Routes, arrange

_ARROWS: dict[Cell, str] = {1: ">", -1: "<", 1j: "v", -1j: "^"}
_LONGEST_NAME, _TERMINAL_WIDTH = 2, 79


class DeckMap(NamedTuple):
    deck: Deck
    middles: list[Cell]
    routes: Routes
    labels: list[str]

    @property
    def long_names(self) -> list[str]:
        """The key to the letters that stand for names which do not fit on the map."""
        pairs = zip(self.labels, self.deck.spaces, strict=True)
        key = "  ".join(f"{label}={name}" for label, name in pairs if label != name)
        return textwrap.wrap(key, _TERMINAL_WIDTH)

    def with_tokens(self, tokens: list[Token], has_prisoners: bool) -> list[str]:
        cells = _strokes(self.routes)
        contents = {token.slot % SPACES: _token_text(token, has_prisoners) for token in tokens}
        written: dict[Cell, str] = {}
        for space, middle in enumerate(self.middles):
            inside = contents.get(space, "  ")
            text = self.labels[space] + (f"[{inside}]" if space < STARTS else f"({inside})")
            written |= {middle + x: mark for x, mark in enumerate(text, -(len(text) // 2))}
        for token in tokens:
            if (behind := space_behind(self.deck, token.slot)) is not None:
                space = token.slot % SPACES
                outward = self.routes.get((space, behind)) or self.routes[behind, space][::-1]
                edge, beside = next(pair for pair in pairwise(outward) if pair[1] not in written)
                cells[beside] = _ARROWS[edge - beside]
        return _lines(cells | written)


@lru_cache(32)
def map_of(deck: Deck) -> DeckMap | None:
    """None if the deck is so tangled that a map would not help."""
    if (arranged := arrange(deck)) is None:
        return None
    # A name is in capitals, so it is never taken for one of these letters.
    labels = [
        name if name.isascii() and name.isalnum() and len(name) <= _LONGEST_NAME else letter
        for name, letter in zip(deck.spaces, string.ascii_lowercase, strict=False)
    ]
    return DeckMap(deck, arranged.middles, arranged.routes, labels)


def _token_text(token: Token, has_prisoners: bool) -> str:
    load = "" if token.height == 1 else "+" if has_prisoners else f"x{token.height}"
    return f"P{token.seat}{load}"


def _strokes(routes: Routes) -> dict[Cell, str]:
    """Where two paths cross, the upright one is drawn over the other."""
    cells: dict[Cell, str] = {}
    for route in routes.values():
        for before, cell, after in zip(route, route[1:], route[2:], strict=False):
            if before.real == after.real:
                cells[cell] = "|"
            elif before.imag == after.imag:
                cells.setdefault(cell, "-")
            else:
                cells[cell] = "." if before.imag + after.imag > 2 * cell.imag else "'"
    return cells


def _lines(cells: dict[Cell, str]) -> list[str]:
    xs, ys = [int(cell.real) for cell in cells], [int(cell.imag) for cell in cells]
    return [
        "".join(cells.get(complex(x, y), " ") for x in range(max(xs) + 1)).rstrip()
        for y in range(min(ys), max(ys) + 1)
    ]
