"""The positions from which deals start, in a game that would otherwise always start alike."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.decisions import Decisions
from kiddfly.core.episodes import Episodes, first_episodes
from kiddfly.core.game import Game, Pool, State, StateBatch, as_state, gather_states
from kiddfly.core.registry import related_ids
from kiddfly.engine.rules import TERMINAL
from kiddfly.engine.streams import drawn_places, seeds_for
from kiddfly.errors import InputError, blaming
from kiddfly.policies.bot import Bot
from kiddfly.storage.files import read_text
from kiddfly.storage.positions import without_remark

BOOK = "book-1"
"""The name of the openings that are made from the seed. Another way to make them needs another."""

# Results files and the standard protocol rest on these. See BOOK before changing one.
_ROUND, _LEAST_NEW = 64, 8  # candidates at a time, and how many must be good to keep to a length
_LONGEST_FIRST, _PART_OF_A_GAME = 6, 4
_FURTHER_LENGTHS = 32
_DEPTHS, _NODES = (6, 4, 2), 20_000

_JUDGED_AT_ONCE = 4  # most games of a pool need only an opening or two
_MAX_BYTES = 100_000_000

Positions = str | os.PathLike[str] | Iterable[State | str]


def _random_games(game: Game, seed: int, first: int, decisions: int) -> Iterator[Episodes]:
    """A round of games, at the start and after each random decision."""
    episodes = first_episodes([game], seed, first + np.arange(_ROUND))
    yield episodes
    for _ in range(decisions):
        episodes.play_at_random(1)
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


def _judged(judge: Bot, states: StateBatch) -> Iterator[tuple[State, bool]]:
    """Each with whether the search proves a result in it."""
    rows = np.arange(len(states))
    for first in range(0, len(rows), _JUDGED_AT_ONCE):
        some = states.take(chosen := rows[first : first + _JUDGED_AT_ONCE])
        analysis = judge.analyse(Decisions(some, seeds_for(0, chosen)))
        yield from zip(some, analysis.proved, strict=True)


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
            undecided = 0
            for state, is_decided in _judged(judge, fresh):
                if is_decided:
                    decided.append(state)
                else:
                    undecided += 1
                    yield state
            if undecided < _LEAST_NEW:
                break
    if len(decided) == len(seen):
        yield from decided


class Openings:
    """Each deal's first position. The deals of each game of a pool take its openings in turn.

    The `source` is BOOK, or the texts of a user's positions, or None for the game's own start.
    """

    def __init__(self, pool: Pool, seed: int, source: str | tuple[str, ...] | None) -> None:
        self._pool, self._seed, self._source = pool, seed, source
        self._cycles: dict[int, Iterator[State]] = {}
        self._starts: list[tuple[int, State | None]] = []
        """For each deal so far, the first place of its game, and its opening if it has one."""

    def records(self, deals: Sequence[int]) -> NDArray[Any] | None:
        """A state's record for each deal, or None if all begin at their game's own start."""
        if self._source is None:
            return None
        pool, further = self._pool, range(len(self._starts), max(deals) + 1)
        drawn = drawn_places(self._seed % 2**64, list(further), 0, len(pool))
        for place in pool.first_places[drawn].tolist():
            self._starts.append((place, next(self._cycle(place), None)))
        found = [self._starts[deal] for deal in deals]
        if all(state is None for _, state in found):  # a game may be too short to have any
            return None
        starts = [state or pool[place].new_initial_state() for place, state in found]
        return gather_states(pool, starts).records

    def _cycle(self, place: int) -> Iterator[State]:
        """One game's openings, made as they are needed. After the last they come round again."""
        if place not in self._cycles:
            pool, texts, seed = self._pool, self._source or (), self._seed
            # With one seed, games that differ little would share their openings, and so repeat.
            if len(pool) > 1:
                seed = int(seeds_for(seed, np.array([place]))[0])
            game = pool[place]
            source = book(game, seed) if texts == BOOK else map(game.state_from_text, texts)
            self._cycles[place] = itertools.cycle(source)
        return self._cycles[place]


def usual_openings(game: Game) -> str | None:
    return None if game.max_chance_outcomes() else BOOK


def checked_openings(pool: Pool, openings: Positions) -> tuple[str, ...]:
    """The texts of the positions in a file, which has one on each line, or in a list."""
    if len(pool) > 1:
        raise InputError(
            "given openings are positions of one game, so a pool takes none; "
            "its deals start from varied openings, or use random_opening (--random-opening)"
        )
    [game] = pool
    entries: Sequence[tuple[str, State | str]]
    if isinstance(openings, str | os.PathLike):
        source, entries = openings, list(_positions_in(read_text(openings, _MAX_BYTES), game))
    elif isinstance(openings, Iterable):
        source, entries = "openings", [(f"item {n}", entry) for n, entry in enumerate(openings)]
    else:
        raise InputError(f"openings must be a file's path or a list of positions, not {openings!r}")
    with blaming(source):
        if not entries:
            raise InputError("there is no position to start from")
        return tuple(_text_of(game, place, position) for place, position in entries)


def _positions_in(text: str, game: Game) -> Iterator[tuple[str, str]]:
    """Each with its line. In joined files, one's last line may run into the next one's first."""
    ids = "|".join(sorted(related_ids(type(game.definition)), key=len, reverse=True))
    for number, line in enumerate(text.split("\n"), 1):
        for piece in re.split("[\ufeff\x1a]", line):  # a byte-order mark, and what `copy` appends
            for position in re.sub(f"(?i){ids}", r"\n\g<0>", without_remark(piece)).split("\n"):
                if position.strip():
                    yield f"line {number}", position


def _text_of(game: Game, place: str, position: State | str) -> str:
    with blaming(place):
        if (state := as_state(game, position)).is_terminal():
            raise InputError("the game is already over in this position")
        return state.to_text()
