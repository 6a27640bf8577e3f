"""Play games of one setup with all checks on."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.interpreter import interpreted
from kiddfly.compiler.numba_internals import is_jit_disabled
from kiddfly.core.game import Game
from kiddfly.engine.kernels import kernel
from kiddfly.errors import EndlessLoop, InputError, RuleError
from kiddfly.fuzz.checks import CrossChecks, Finding, Source, Stretch, differing_fields
from kiddfly.fuzz.fingerprints import blank_view
from kiddfly.fuzz.kernel import (
    DECISIONS,
    FAULTS,
    MEMO_LENGTH,
    NAMELESS_ENDING,
    OBSERVATION,
    PLAY,
    STALE,
    UNWRITTEN,
    Log,
    Scratch,
    Tracks,
    play_checked,
    probe_bounds,
)
from kiddfly.fuzz.oracles import Invariant, Reference, follow
from kiddfly.support.arrays import aligned_records
from kiddfly.support.importing import Place, raised_at
from kiddfly.support.interrupts import checkpoint

MAX_STEPS, MAX_UNDECLARED_STEPS = 50_000_000, 1_000_000
_FIRST_TRACE_LENGTH = 4096
_MOST_POSITIONS = 4096  # of one game, for the cross-checks
_FORKS, _BRANCHES, _BRANCH_LENGTH = 4, 3, 4
_HIGHEST = np.iinfo(np.int8).max
_NO_HINTS = np.zeros(0, np.int64)


class Checks(NamedTuple):
    checked: bool
    invariant: Invariant | None = None
    reference: Callable[[Game], Reference] | None = None


def require_bounds_checks(game: Game) -> None:
    try:
        kernel(game.rules, probe_bounds, checked=True)(np.zeros(2, np.int64)[:1], 1)
    except IndexError:
        return
    raise InputError("bounds checks cannot be turned on while NUMBA_BOUNDSCHECK is 0; unset it")


def _plays(indices: Sequence[int], limit: Any, first: Any = 0) -> NDArray[Any]:
    plays = np.zeros(len(indices), PLAY)
    plays["index"], plays["limit"], plays["steps"] = indices, limit, first
    return plays


def _scratch_for(game: Game, table_bytes: NDArray[np.uint8]) -> Scratch:
    own, compiled = game.rules, game.internal
    views, words = blank_view(own)
    margins = np.zeros_like(words)
    margins.view(np.int8)[: views.nbytes] = _HIGHEST - compiled.observation_highs()
    return Scratch(
        state=aligned_records(1, own.state_dtype),
        spare=aligned_records(1, own.state_dtype),
        before=aligned_records(1, own.state_dtype),
        views=views,
        view_words=words,
        margins=margins,
        returns=np.zeros(game.num_players),
        scores=np.zeros(compiled.num_scores, np.int64),
        weights=np.zeros(game.num_distinct_actions(), np.int64),
        memo=np.zeros((2, MEMO_LENGTH), np.int64),
        endings=np.array([code for code in own.endings if isinstance(code, Integral)], np.int64),
        table_bytes=table_bytes,
        true_table_bytes=table_bytes.copy(),
        earlier_tallies=np.zeros((2, DECISIONS + 1), np.int64),
        return_spec=game.return_spec,
    )


class Inspector:
    """It owns its buffers, so each thread needs its own.

    Its attributes `steps` and `is_over` tell of the game that was played last.
    """

    def __init__(self, game: Game, checks: Checks) -> None:
        self.game, self.checks = game, checks
        own, checked = game.rules, checks.checked
        self._play = kernel(own, play_checked, threads=True, checked=checked, watched=True)
        self._declared_length = game.definition.longest_game()
        self.most_steps = min(sum(self._declared_length or [MAX_UNDECLARED_STEPS]), MAX_STEPS)
        # A copy, so that rules which write in their table harm nothing else.
        self._tables = np.zeros(1, own.table_dtype)
        table_bytes = np.ndarray[Any, Any](self._tables.nbytes, np.uint8, self._tables)
        table_bytes[:] = np.frombuffer(game.internal.tables.tobytes(), np.uint8)
        self._scratch = _scratch_for(game, table_bytes)
        self.tallies, self._uncounted = np.zeros((2, 2, DECISIONS + 1), np.int64)
        self._trace = np.zeros(_FIRST_TRACE_LENGTH, np.int64)
        self._no_log = self._trunk = self._blank_log(0)
        self.steps, self.is_over = 0, False

    @cached_property
    def cross_checks(self) -> CrossChecks:
        return CrossChecks(self.game, self.checks.checked)

    @cached_property
    def _is_interpreted(self) -> bool:
        return is_jit_disabled()

    def _blank_log(self, length: int) -> Log:
        memos = np.empty((length, MEMO_LENGTH), np.int64)
        return Log(np.empty(length, self.game.rules.state_dtype), memos)

    def trace(self, steps: int) -> list[int]:
        return list(self._trace[:steps].tolist())

    def play(
        self, seed: int, indices: range, hints: Sequence[int] = ()
    ) -> tuple[NDArray[Any], Finding | None]:
        """Whole games with the compiled checks: one at least, and none after one that fails.

        It returns a PLAY record of each.
        """
        limit = min(_FIRST_TRACE_LENGTH, self.most_steps)
        games, finding = self._run(_plays(indices, limit), self._tracks(limit), hints, seed)
        while finding is None and not self.is_over:
            if self.steps == self.most_steps:
                is_declared = self._declared_length and self.steps < MAX_STEPS
                cause = "the game outlasts longest_game" if is_declared else "the game never ends"
                detail = f"it is not over after {self.steps:,} steps"
                return games, Finding(Source.ENDLESS, cause, detail, self.steps)
            checkpoint()
            self.tallies[:], limit = self._scratch.earlier_tallies, min(8 * limit, self.most_steps)
            games[-1:] = _plays([indices[len(games) - 1]], limit)
            _, finding = self._run(games[-1:], self._tracks(limit), hints, seed)
        return games, finding

    def attempt(self, seed: int, index: int, hints: Sequence[int], limit: int) -> Finding | None:
        """Up to `limit` steps with the compiled checks, following the hints where they can be."""
        return self._run(_plays([index], limit), self._tracks(limit), hints, seed)[1]

    def _tracks(self, limit: int, log: Log | None = None, trunk: Log | None = None) -> Tracks:
        """Games that are given a log are being played again, and so are not counted."""
        if limit > len(self._trace):
            self._trace = np.zeros(limit, np.int64)
        counts = self.tallies if log is None else self._uncounted
        return Tracks(self._trace, self.tallies, counts, log or self._no_log, trunk or self._no_log)

    def _run(
        self,
        games: NDArray[Any],
        tracks: Tracks,
        hints: Sequence[int],
        seed: int = 0,
        play: Any = None,
    ) -> tuple[NDArray[Any], Finding | None]:
        """Those of the games that were begun, and what is wrong with the last of them."""
        given = np.array(hints, np.int64) if hints else _NO_HINTS
        fault, raised = 0, None
        try:
            fault = (play or self._play)(games, self._tables, self._scratch, tracks, given, seed)
        except RuleError:
            raise
        except Exception as error:
            raised = error
        games = games[: np.count_nonzero(games["is_begun"])]
        self.steps, self.is_over = games["steps"].item(-1), games["is_over"].item(-1)
        return games, self._finding(games, fault, raised)

    def _finding(self, games: NDArray[Any], fault: int, raised: Exception | None) -> Finding | None:
        if self._scratch.table_bytes.tobytes() != self._scratch.true_table_bytes.tobytes():
            fields = differing_fields(self._tables, self.game.internal.tables)
            self._scratch.table_bytes[:] = self._scratch.true_table_bytes
            cause = "a rule writes in the table, which all games share and must only read"
            return Finding(Source.COMPILED, cause, f"see {fields}", self.steps)
        if raised is not None:
            return _finding_of(raised, self.steps)
        if fault == NAMELESS_ENDING:
            cause = f"the ending {games['ending'][-1]} has no name"
            return Finding(Source.COMPILED, cause, "", self.steps)
        return Finding(Source.COMPILED, *self._in_words(fault), self.steps) if fault else None

    def _in_words(self, fault: int) -> tuple[str, str]:
        """The cause and the detail, from what the kernel has left in its scratch space."""
        cause = FAULTS.get(fault) or self.game.internal.problem_text(fault)
        state, spare, _, views = self._scratch[:4]
        for part in self.game.rules.observation if fault == OBSERVATION else ():
            values = views[part.name].ravel()
            if unwritten := np.count_nonzero(values == UNWRITTEN):
                detail = f"{unwritten} of its {len(values)} values are left as they were"
                return f"observe does not write all of the part {part.name}", detail
            if len(outside := values[(values < 0) | (values > part.high)]):
                detail = f"{outside[0]} is not from 0 to {part.high}"
                return f"{cause}, in the part {part.name}", detail
        return cause, f"see {differing_fields(state, spare)}" if fault == STALE else ""

    def ask_oracles(self) -> Finding | None:
        """The user's own checks, of the game that was played last."""
        _, invariant, reference = self.checks
        if invariant is None and reference is None:
            return None
        return follow(self.game, self.trace(self.steps), invariant, reference)

    def cross_check(self) -> Finding | None:
        """The cross-checks, of the game that was played last, which is played again for them."""
        trace = self.trace(min(self.steps, _MOST_POSITIONS))
        is_whole, before = len(trace) == self.steps, (trace, self._scratch.state.tobytes())
        self._trunk = self._blank_log(len(trace) + 1)
        tracks = self._tracks(len(trace), self._trunk)
        games, finding = self._run(_plays([0], len(trace)), tracks, trace)
        after = self.trace(self.steps), self._scratch.state.tobytes()
        if is_whole and after != before:
            cause = "the same steps gave another game the second time"
            return Finding(Source.CROSS_CHECK, cause, "leave all randomness to chance outcomes", 0)
        return finding or next(self._examine(games, [0], self._trunk))

    def cross_check_branches(
        self, label: int, forks: Iterable[int] | None = None
    ) -> Finding | None:
        """The cross-checks, of short branches off the game that has just passed `cross_check`.

        Whole games soon part for good. Branches give positions that differ in just one thing.
        """
        if self._is_interpreted:  # Python is too slow for so many
            return None
        trace, rng = self.trace(self.steps), random.Random(label)
        forks = [rng.randint(0, len(trace)) for _ in range(_FORKS)] if forks is None else forks
        starts = [min(fork, len(trace)) for fork in forks for _ in range(_BRANCHES)]
        labels = [rng.getrandbits(32) for _ in starts]
        limits = [start + _BRANCH_LENGTH for start in starts]
        log = self._blank_log(len(starts) * (_BRANCH_LENGTH + 1))
        tracks = self._tracks(max(limits), log, self._trunk)
        branches, fault = self._run(_plays(labels, limits, starts), tracks, ())
        sound = branches[:-1] if fault else branches
        for number, finding in enumerate(chain(self._examine(sound, starts, log), [fault])):
            if finding:  # the branches have written over one another's traces
                branch, start = _plays([labels[number]], limits[number]), starts[number]
                self._run(branch, self._tracks(limits[number], self._no_log), trace[:start])
                return finding
        return None

    def _examine(
        self, games: NDArray[Any], starts: list[int], log: Log
    ) -> Iterator[Finding | None]:
        ends = zip(*(games[name].tolist() for name in Stretch._fields[1:]), strict=True)
        stretches = [Stretch(start, *end) for start, end in zip(starts, ends, strict=False)]
        rows = sum(stretch.steps - stretch.first + 1 for stretch in stretches)
        return self.cross_checks.examine(log.positions[:rows], stretches, self._trunk.positions)

    def place_of_error(self, trace: Sequence[int]) -> Place | None:
        """Compiled code cannot say where it raised, so the game is played again in Python."""
        games, play = _plays([0], len(trace)), interpreted(self.game.rules, play_checked)
        _, finding = self._run(games, self._tracks(len(trace)), trace, play=play)
        return None if finding is None else finding.place


def _finding_of(error: Exception, steps: int) -> Finding:
    if isinstance(error, EndlessLoop):
        return Finding(Source.LOOP, error.args[0], "", steps, place=Place(*error.args[1:]))
    if isinstance(error, IndexError):
        cause = "an array index is out of bounds"
        return Finding(Source.RAISED, cause, "", steps, "bounds check", raised_at(error))
    return Finding(Source.RAISED, f"the rules raised {error!r}", "", steps, place=raised_at(error))
