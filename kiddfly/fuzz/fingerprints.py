"""A number for each observation and for each set of legal actions, so that they compare fast."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.interpreter import in_numpy
from kiddfly.compiler.specialise import compiled
from kiddfly.core.game import Game
from kiddfly.engine.kernels import IntegerRows, States, Tables, Views, kernel
from kiddfly.engine.rules import Rules, rules
from kiddfly.engine.state_kernels import PLAYER_TO_MOVE
from kiddfly.engine.streams import branch
from kiddfly.fuzz.kernel import Words
from kiddfly.support.arrays import CACHE_LINE, aligned_records


def blank_view(own: Rules) -> tuple[NDArray[Any], NDArray[np.uint64]]:
    """An array of one view, and the same memory as words, with zeros up to a whole cache line."""
    size = own.view_dtype.itemsize
    raw = aligned_records(size + -size % CACHE_LINE, np.dtype(np.uint8))
    return np.ndarray(1, own.view_dtype, raw), raw.view(np.uint64)


@compiled
@in_numpy(lambda words: hash(np.asarray(words).tobytes()) | 1)
def _fingerprint(words: Any) -> int:
    """It is never 0."""
    total = np.uint64(0)
    for index in range(len(words)):
        total += branch(np.uint64(words[index]), index)
    return int(np.int64(total) | 1)


def _write_fingerprints(
    positions: States, tables: Tables, seat: int, views: Views, words: Words, out: IntegerRows
) -> None:
    for row in range(len(positions)):
        state = positions[row]
        observer = rules.current_player(state) if seat == PLAYER_TO_MOVE else seat
        if observer >= 0 and seat == PLAYER_TO_MOVE:
            out[1, row] = _fingerprint(rules.legal_actions(state, tables[0]))
        if observer >= 0:
            rules.observe(state, tables[0], max(observer, 0), views[0])
            out[0, row] = _fingerprint(words)


class Fingerprints:
    """It owns a buffer, so each thread needs its own."""

    def __init__(self, game: Game, checked: bool) -> None:
        # With the settings of the fuzzer's own kernel, the rules need not be compiled again.
        self._write = kernel(game.rules, _write_fingerprints, checked=checked, watched=True)
        self._tables, self._view = game.internal.tables, blank_view(game.rules)

    def of_movers(self, positions: NDArray[Any]) -> list[list[int]]:
        """Those of the observations, and those of the legal actions. With no mover, both are 0."""
        return self._of(positions, PLAYER_TO_MOVE)

    def of_views(self, positions: NDArray[Any], seat: int) -> list[int]:
        return self._of(positions, seat)[0]

    def _of(self, positions: NDArray[Any], seat: int) -> list[list[int]]:
        out = np.zeros((2, len(positions)), np.int64)
        self._write(positions, self._tables, seat, *self._view, out)
        rows: list[list[int]] = out.tolist()
        return rows
