"""The positions from which deals start, in a game that would otherwise always start alike."""

import itertools
import os
from collections.abc import Iterable, Iterator

import numpy as np

from kiddfly.arena.schedule import BOOK, Setup
from kiddfly.engine.rules import TERMINAL
from kiddfly.errors import InputError, blaming
from kiddfly.files.reading import read_text
from kiddfly.game import Game
from kiddfly.policies.bot import Bot
from kiddfly.policies.decisions import Decisions
from kiddfly.running.episodes import Episodes
from kiddfly.state import State, as_state

# Results files and the standard protocol rest on these. See BOOK before changing one.
_ROUND, _LEAST_NEW = 64, 8  # candidates at a time, and how many must be good to keep to a length
_LONGEST_FIRST, _PART_OF_A_GAME = 6, 4
_FURTHER_LENGTHS = 32
_DEPTHS, _NODES = (6, 4, 2), 20_000

_MAX_BYTES = 100_000_000


def _random_games(game: Game, seed: int, first: int, decisions: int) -> Iterator[Episodes]:
    """A round of games, at the start and after each random decision."""
    episodes = Episodes([game], _ROUND)
    episodes.deal(episodes.everyone, seed, first + episodes.everyone)
    episodes.start(episodes.everyone)
    yield episodes
    for _ in range(decisions):
        live = np.flatnonzero(episodes.report.players != TERMINAL)
        episodes.play(live, episodes.random_actions(live))
        yield episodes


def _length_and_depth(game: Game) -> tuple[int, int]:
    """An opening is a small part of a random game, and is searched as deep as is quick."""
    widths = []
    for episodes in _random_games(game, 0, 0, _LONGEST_FIRST * _PART_OF_A_GAME):
        if (is_live := episodes.report.players != TERMINAL).mean() > 0.5:
            widths.append(episodes.report.masks["legal"][is_live].sum(axis=1).mean())
    width = np.mean(widths[: 2 * _LONGEST_FIRST] or [1])
    # Alpha-beta looks at about the square root of all the positions within its depth.
    depth = next((d for d in _DEPTHS if width ** (d / 2) <= _NODES), _DEPTHS[-1])
    return max(len(widths) // _PART_OF_A_GAME, 1), depth


def book(game: Game, seed: int) -> Iterator[State]:
    """Different positions after random play, in which a shallow search proves no result.

    They grow longer as those of one length run out, and in a small game they come to an end. In
    one so small that the search decides them all, those are the best that there are.
    """
    usual, depth = _length_and_depth(game)
    judge, firsts = Bot(f"alphabeta:{depth}", "alphabeta", depth), itertools.count(0, _ROUND)
    seen, decided = set[bytes](), list[State]()
    for length in [*range(usual, usual + _FURTHER_LENGTHS), *range(usual - 1, 0, -1)]:
        while True:
            *_, episodes = _random_games(game, seed, next(firsts), length)
            live = np.flatnonzero(episodes.report.players != TERMINAL)
            rows = {episodes.games.states[row].tobytes(): row for row in live.tolist()}
            fresh = episodes.states(np.array([rows[key] for key in rows if key not in seen], int))
            seen.update(rows)
            is_decided = judge.search(Decisions(fresh, 0)).proved
            decided += fresh.take(is_decided)
            yield from fresh.take(~is_decided)
            if np.count_nonzero(~is_decided) < _LEAST_NEW:
                break
    if len(decided) == len(seen):
        yield from decided


class Openings:
    """Each deal's first position. Once all have been used, they come round again."""

    def __init__(self, setup: Setup) -> None:
        game, self._known = setup.game, list[State]()
        texts = () if setup.openings is None else setup.openings
        self._source = book(game, setup.seed) if texts == BOOK else map(game.state_from_text, texts)

    def __getitem__(self, deal: int) -> State | None:
        """None stands for the game's own start."""
        self._known += itertools.islice(self._source, max(deal + 1 - len(self._known), 0))
        return self._known[deal % len(self._known)] if self._known else None


def checked_openings(
    game: Game, openings: str | os.PathLike[str] | Iterable[State | str]
) -> tuple[str, ...]:
    """The texts of the positions in a file, which has one on each line, or in a list."""
    entries: dict[str, State | str]
    if isinstance(openings, str | os.PathLike):
        source, lines = openings, map(str.strip, read_text(openings, _MAX_BYTES).split("\n"))
        entries = {f"line {n}": text for n, text in enumerate(lines, 1) if text[:1] not in "#"}
    elif isinstance(openings, Iterable):
        source, entries = "openings", {f"item {n}": entry for n, entry in enumerate(openings)}
    else:
        raise InputError(f"openings must be a file's path or a list of positions, not {openings!r}")
    with blaming(source):
        if not entries:
            raise InputError("there is no position to start from")
        return tuple(_text_of(game, place, position) for place, position in entries.items())


def _text_of(game: Game, place: str, position: State | str) -> str:
    with blaming(place):
        if (state := as_state(game, position)).is_terminal():
            raise InputError("the game is already over in this position")
        return state.to_text()
