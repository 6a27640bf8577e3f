"""Read and check a deck file."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, TypeGuard

from kiddfly.authoring import FileOption, InputError, blaming, counted, folded, listed, top_level

SPACES, STARTS, PATHS = 18, 6, 24
_PATHS_BY_SPACE = [2] * STARTS + [3] * (SPACES - STARTS)
FORMAT = 1
MAX_NAME_LENGTH = 24

_DASH = re.compile("[-\u2010-\u2015\u2212]+")
# A Japanese keyboard's dash key gives the long-vowel mark, which is also a letter in many names.
_LONG_VOWEL = "\u30fc"
_SPACED_LONG_VOWEL = re.compile(rf"\s{_LONG_VOWEL}\s")
# The decks of a pool use the same few names again and again.
_remembered = lru_cache(maxsize=1024)


@dataclass(frozen=True)
class Deck:
    """A Deck is the board of the Kidd games: a graph of 18 spaces joined by 24 paths.

    It is named after a ship's deck, and is not a deck of cards. Get one from `load_deck` or
    `random_deck`, and pass it to a game as the option `deck`.

    Attributes:
        name: The name that is shown in views and game records.
        spaces: The names of the spaces. The six start spaces come first, and each group is sorted,
            so the order of the paths in a file does not matter.
        neighbours: For each space, the indices in `spaces` of the spaces that it is joined to.
        positions: For each space, its (x, y) for drawing. It is None if the file gives none.
    """

    name: str
    spaces: tuple[str, ...]
    neighbours: tuple[tuple[int, ...], ...]
    positions: tuple[tuple[float, float], ...] | None

    @property
    def starts(self) -> tuple[str, ...]:
        """Return the names of the six start spaces, which have a hatch and two paths each."""
        return self.spaces[:STARTS]

    @cached_property
    def paths(self) -> tuple[tuple[str, str], ...]:
        """Return the 24 paths, each as a pair with the names of its two ends."""
        return tuple(
            (self.spaces[space], self.spaces[other])
            for space, others in enumerate(self.neighbours)
            for other in others
            if space < other
        )

    def to_data(self) -> dict[str, Any]:
        """Return the contents of a file for this deck, as a dict that `load_deck` accepts."""
        data = {"format": FORMAT, "name": self.name, "paths": list(map("-".join, self.paths))}
        if self.positions is not None:
            data["positions"] = dict(zip(self.spaces, map(list, self.positions), strict=True))
        return data

    def __reduce__(self) -> tuple[Any, ...]:
        return load_deck, (self.to_data(),)

    def describe(self) -> str:
        """Return a readable summary that lists the start spaces and each space's neighbours."""
        drawn = "with" if self.positions else "without"
        return "\n".join(
            [
                f"{SPACES} spaces and {PATHS} paths, {drawn} positions for drawing",
                f"Starts: {listed(self.starts)}",
                *[
                    f"  {name} joins {listed(self.spaces[other] for other in others)}"
                    for name, others in zip(self.spaces, self.neighbours, strict=True)
                ],
            ]
        )


@_remembered
def space_name(text: str) -> str:
    """Return the name in `text`, in the one spelling that is compared and printed."""
    return folded(folded(text).strip().upper())


def parse_deck(data: Mapping[str, Any]) -> Deck:
    """Return the deck that `data`, the contents of a file, describes.

    Anything that is not a valid deck raises `InputError`.
    """
    found = top_level(data, FORMAT, required=["paths"], optional=["positions"])
    if not isinstance(found["paths"], list | tuple):
        raise InputError(f'paths must be a list such as ["A-1", "1-B"], not {found["paths"]!r}')
    joined = _join_spaces(
        [(_text_path if type(path) is str else _parse_path)(path) for path in found["paths"]]
    )
    _check_counts(joined)
    _check_connected(joined)
    spaces = tuple(sorted(sorted(joined, key=_natural_order), key=lambda name: len(joined[name])))
    with blaming("positions"):
        positions = _parse_positions(found["positions"], spaces) if "positions" in found else None
    number = {name: place for place, name in enumerate(spaces)}.__getitem__
    neighbours = tuple([tuple(sorted(map(number, joined[name]))) for name in spaces])
    return DECK_OPTION.vouched(Deck(found["name"], spaces, neighbours, positions))


def _parse_path(path: Any) -> tuple[str, str]:
    text = space_name(path) if isinstance(path, str) else ""
    names = [end.strip() for end in _split_at_dash(text)]
    if len(names) > 2 and not _DASH.search(text):
        raise InputError(
            f"in the path {path!r}, more than one {_LONG_VOWEL} could be the dash; "
            "write the dash as -, or put spaces round it"
        )
    if len(names) != 2 or not all(names):
        raise InputError(f'the path {path!r} must be two names and a dash, such as "A-1"')
    for name in names:
        is_word = all(unicodedata.category(letter)[0] in "LMN" for letter in name.replace("_", ""))
        if not is_word or len(name) > MAX_NAME_LENGTH:
            raise InputError(
                f"in the path {path!r}, the name {name!r} must be up to {MAX_NAME_LENGTH} "
                "letters, digits and underscores"
            )
    return names[0], names[1]


_text_path = _remembered(_parse_path)  # anything but text may have no hash


def _split_at_dash(text: str) -> list[str]:
    for dash in (_DASH, _SPACED_LONG_VOWEL):
        if dash.search(text):
            return dash.split(text)
    return text.split(_LONG_VOWEL)


@_remembered
def _natural_order(name: str) -> tuple[str, str]:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(MAX_NAME_LENGTH), name), name


def _in_order(names: Iterable[str]) -> str:
    ordered = sorted(names, key=_natural_order)
    return listed(ordered if len(ordered) <= 2 * SPACES else [*ordered[:SPACES], "..."]) or "none"


def _join_spaces(paths: list[tuple[str, str]]) -> dict[str, set[str]]:
    joined = defaultdict(set)
    for first, second in paths:
        joined[first].add(second)
        joined[second].add(first)
    if sum(map(len, joined.values())) == 2 * len(paths):
        return dict(joined)
    if loops := {first for first, second in paths if first == second}:
        raise InputError(f"a path cannot join a space to itself: {_in_order(loops)}")
    times = Counter("-".join(sorted(path, key=_natural_order)) for path in paths)
    doubled = [path for path, count in times.items() if count > 1]
    raise InputError(f"a path is listed more than once: {_in_order(doubled)}")


def _check_counts(joined: Mapping[str, set[str]]) -> None:
    if sorted(map(len, joined.values())) == _PATHS_BY_SPACE:
        return
    faults = []
    if (paths := sum(map(len, joined.values())) // 2) != PATHS:
        faults.append(f"it has {counted(paths, 'path')}, not {PATHS}")
    if len(joined) != SPACES:
        faults.append(f"it has {len(joined)} spaces, not {SPACES}")
    odd = sorted((name for name in joined if len(joined[name]) not in (2, 3)), key=_natural_order)
    for name in odd[:SPACES]:
        count = len(joined[name])
        faults.append(
            f"space {name} has {count} path{'s' * (count > 1)} (to {_in_order(joined[name])}), "
            "not 2 or 3"
        )
    starts = [name for name in joined if len(joined[name]) == 2]
    if len(starts) != STARTS:
        faults.append(
            f"{STARTS} spaces must have two paths, but {len(starts)} do: {_in_order(starts)}"
        )
    raise InputError("; ".join(faults))


def _check_connected(joined: Mapping[str, set[str]]) -> None:
    first = min(joined, key=_natural_order)
    apart, waiting = joined.keys() - {first}, [first]
    while waiting:
        apart -= (fresh := joined[waiting.pop()] & apart)
        waiting += fresh
    if apart:
        raise InputError(f"no path leads from {first} to {_in_order(apart)}")


def _parse_positions(table: Any, spaces: tuple[str, ...]) -> tuple[tuple[float, float], ...]:
    if not isinstance(table, Mapping):
        raise InputError(f"must be a table of lines such as A = [0.0, 2.0], not {table!r}")
    points = {}
    for written, point in table.items():
        name = space_name(str(written))
        if name not in spaces:
            hint = " (it must come before [positions])" * (name in ("NAME", "PATHS", "FORMAT"))
            raise InputError(f"{written!r} is not a space{hint}; the spaces are {listed(spaces)}")
        if name in points:
            raise InputError(f"{name} is given twice")
        x, y = point if isinstance(point, (list, tuple)) and len(point) == 2 else (None, None)
        if not (_is_real(x) and _is_real(y)):
            raise InputError(f"{name} must be two numbers, [x, y], not {point!r}")
        points[name] = (float(x), float(y))
    if len(points) < len(spaces):
        missing = set(spaces) - points.keys()
        raise InputError(f"give all spaces or none; missing {_in_order(missing)}")
    return tuple(map(points.__getitem__, spaces))


def _is_real(value: Any) -> TypeGuard[float]:
    return isinstance(value, (float, int)) and type(value) is not bool and abs(value) < 1e100


DECK_OPTION = FileOption(
    default="galley",
    noun="deck",
    folder=Path(__file__).parent / "decks",
    keys=("name", "paths", "positions"),
    parse=parse_deck,
)


def load_deck(source: str | PathLike[str] | Mapping[str, Any] = "galley") -> Deck:
    """Read and check a deck.

    `source` is the name of a deck that ships (`galley` or `wheel`), the path of a file, or the data
    that a file would hold. Anything that is not a valid deck raises `InputError`.
    """
    deck: Deck = DECK_OPTION.check("deck", source)
    return deck
