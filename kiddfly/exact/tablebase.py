"""The results of every position: how they are looked up, and their file, as in docs/solving.md.

A file has each position's value but not the position, which is found again from the rules. So no
record from a file ever reaches compiled code, and a change to a record's layout spoils no file.
"""

import hashlib
import json
import os
import threading
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from kiddfly.core.game import Game, State
from kiddfly.core.records import game_from_data
from kiddfly.engine.kernels import FloatRows, Floats
from kiddfly.engine.rules import TERMINAL
from kiddfly.errors import InputError, blaming
from kiddfly.exact.graph import LEAST_DURATION, Progress, TooManyError, checksum, explore, quietly
from kiddfly.exact.index import ABSENT, MAX_POSITIONS, Index, Numbers
from kiddfly.exact.positions import Abstraction, Records, expand, require_solvable, survey
from kiddfly.exact.retrograde import NO_END, Results
from kiddfly.exact.value_iteration import Layers
from kiddfly.storage.stored import (
    ArchiveKind,
    Header,
    Source,
    checked_format,
    exact_fields,
    open_archive,
    pack,
    parsed,
)
from kiddfly.support.arrays import copy_records, take_records
from kiddfly.support.machine import memory_at_hand

KIND, FORMAT = "kiddfly solution", 1

_ARCHIVE = ArchiveKind("a solution", "a solution is the .npz that `kiddfly solve --out` writes")
_OTHER_RULES = "its positions are not those that the game's rules now give; solve it again"


class _About(Header):
    game: str
    options: dict[str, Any]
    start: str
    positions: Annotated[int, Meta(ge=1, le=MAX_POSITIONS)]
    checksum: int
    sets_count_aside: bool
    tolerance: Annotated[float, Meta(ge=0, le=1e300)]


@dataclass(frozen=True, eq=False)
class Tablebase:
    """Threads may share it. Its methods take any game that its `abstraction` fits."""

    abstraction: Abstraction
    start: State
    index: Index
    known: Results
    """For each position in the index, with no thought of a limit that the abstraction ignores."""
    tolerance: float
    checksum: int
    _lock: threading.Lock = field(default_factory=threading.Lock)
    """It guards the layers, which are all that changes."""

    @cached_property
    def _layers(self) -> Layers:
        _, graph = explore(self.abstraction, self.start, len(self.index))
        return Layers(graph, self.known.values, self.tolerance)

    def probe(self, game: Game, states: Records, progress: Progress = quietly) -> Results:
        """The results of these states, under the game's turn limit."""
        surveyed, count = survey(game, states), len(states)
        found = Results(surveyed.payoffs, np.zeros(count, np.int32), np.zeros(count))
        rows = np.flatnonzero(surveyed.movers != TERMINAL)
        nodes, signs = self._nodes_of(game, take_records(states, rows))
        found.values[rows] = signs * self.known.values[nodes]
        found.turns[rows] = self.known.turns[nodes]
        found.delays[rows] = signs * self.known.delays[nodes]
        if self.abstraction.ignores_limit:
            left = self.abstraction.turns_left(game, states)[rows]
            too_late = rows[found.turns[rows] > left]
            found.values[too_late], found.turns[too_late], found.delays[too_late] = 0, NO_END, 0
            if rows.size and game.max_chance_outcomes():  # without dice, the turns tell all
                with self._lock:
                    found.values[rows] = signs * self._layers.values(nodes, left, progress)
        return found

    def returns(self, game: Game, states: Records) -> Floats:
        """`[n, players]`. Adding 0 turns -0.0 into 0.0."""
        return np.outer(self.probe(game, states).values, [1, -1][: game.num_players]) + 0.0

    def _nodes_of(self, game: Game, states: Records) -> tuple[Numbers, NDArray[np.int8]]:
        signs, _ = self.abstraction.canonicalise(canonical := copy_records(states))
        nodes = self.index.find(canonical)
        if (absent := np.flatnonzero(nodes == ABSENT)).size:
            stranger = State(game, take_records(states, absent[:1]))
            raise InputError(
                f"the solution does not have the position {stranger}, which cannot be reached "
                f"from {self.start}"
            )
        return nodes, signs

    def action_values(self, game: Game, states: Records) -> tuple[FloatRows, FloatRows]:
        """Values and delays for the player to move: `[n, actions]`, with NaN where not legal."""
        self._nodes_of(game, states)  # so that a refusal names the position that was asked about
        children, actions = expand(game, states, surveyed := survey(game, states))
        values, turns, delays = self.probe(game, children)
        taken = np.where(turns == 0, 1, self.abstraction.turns_taken(states, surveyed, children))
        delays += values * np.maximum(taken, LEAST_DURATION)
        rows = np.repeat(np.arange(len(states)), surveyed.move_counts)
        signs = np.where(surveyed.movers == 0, 1, -1)[rows]
        found = np.full((2, len(states), game.num_distinct_actions()), np.nan)
        found[0][rows, actions], found[1][rows, actions] = signs * values, signs * delays
        return found[0], found[1]

    def best_actions(self, game: Game, states: Records) -> NDArray[np.bool_]:
        """`[n, actions]`: which keep the value, and of those win fastest or lose slowest."""
        values, delays = self.action_values(game, states)
        keeps_value = values >= np.fmax.reduce(values, axis=1, keepdims=True) - self.tolerance
        delays = np.where(keeps_value, delays, np.inf)
        return np.asarray(delays == delays.min(axis=1, keepdims=True))

    def digest(self) -> str:
        """It covers all that decides its play, so solving the game again changes nothing."""
        digest = hashlib.sha256(json.dumps([self.checksum, self.tolerance]).encode())
        for array in self.known:
            digest.update(array.data)
        return f"sha256:{digest.hexdigest()}"

    def packed(self) -> bytes:
        about = _subject(self.start) | {"positions": len(self.index), "checksum": self.checksum}
        about |= {"sets_count_aside": self.abstraction.ignores_counter, "tolerance": self.tolerance}
        return pack(KIND, FORMAT, about, self.known._asdict())


def _subject(start: State) -> dict[str, Any]:
    options = json.loads(json.dumps(start.game.plain_options))  # as it will be read
    return {"game": start.game.id, "options": options, "start": start.to_text()}


def is_solution(path: str | os.PathLike[str], start: State | None = None) -> bool:
    """Whether the file says that it is one, and if a `start` is given, of that game from there."""
    try:
        with open_archive(path, _ARCHIVE) as archive:
            about = archive.about()
    except InputError:
        return False
    wanted = {"kind": KIND, **({} if start is None else _subject(start))}
    return isinstance(about, dict) and all(about.get(key) == wanted[key] for key in wanted)


def read_tablebase(source: Source, wanted: Game | None = None) -> Tablebase:
    with open_archive(source, _ARCHIVE) as archive:
        checked_format(data := archive.about(), KIND, FORMAT)
        about = parsed(data, _About)
        require_solvable(game := game_from_data(about.game, about.options))
        (abstraction := Abstraction(game, about.sets_count_aside)).require_fit(wanted or game)
        if 2 * archive.unpacked_bytes > memory_at_hand():
            raise InputError("it unpacks to more than the memory at hand")
        known = _checked_arrays(archive.arrays(), about.positions)
    with blaming("start"):
        start = game.state_from_text(about.start)
    index, code = _positions(abstraction, start, about.positions)
    if (len(index), code) != (about.positions, about.checksum):
        raise InputError(_OTHER_RULES)
    return Tablebase(abstraction, start, index, known, about.tolerance, code)


def _checked_arrays(arrays: dict[str, NDArray[Any]], count: int) -> Results:
    known = Results(**exact_fields(arrays, Results._fields))
    for (name, array), kind in zip(known._asdict().items(), "fif", strict=True):
        if array.shape != (count,) or array.dtype.kind != kind or not np.isfinite(array).all():
            numbers = "whole numbers" if kind == "i" else "finite floats"
            raise InputError(f"{name} must be {count:,} {numbers}")
    if known.turns.min() < NO_END:
        raise InputError(f"turns must be {NO_END} or more, not {known.turns.min()}")
    return known


@lru_cache(maxsize=1)  # many environments, or a worker's many jobs, load one file
def _positions(abstraction: Abstraction, start: State, count: int) -> tuple[Index, int]:
    try:
        index, graph = explore(abstraction, start, count)
    except TooManyError:
        raise InputError(_OTHER_RULES) from None
    return index, checksum(graph)
