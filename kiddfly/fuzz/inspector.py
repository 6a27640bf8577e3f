"""Play one game of one setup with all checks on."""

import random
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kiddfly.compiler.interpreter import interpreted
from kiddfly.compiler.memory import copy_into
from kiddfly.compiler.numba_internals import is_jit_disabled
from kiddfly.core.game import Game
from kiddfly.engine.kernels import kernel
from kiddfly.errors import EndlessLoop, InputError, RuleError
from kiddfly.fuzz.checks import CrossChecks, Finding, Source, differing_fields
from kiddfly.fuzz.kernel import (
    DECISIONS,
    FAULTS,
    OBSERVATION,
    PROGRESS,
    STALE,
    UNWRITTEN,
    Scratch,
    Tracks,
    play_checked,
    probe_bounds,
)
from kiddfly.fuzz.oracles import Invariant, Reference, follow
from kiddfly.support.importing import Place, raised_at
from kiddfly.support.interrupts import checkpoint

MAX_STEPS, MAX_UNDECLARED_STEPS = 50_000_000, 1_000_000
_FIRST_TRACE_LENGTH = 4096
_MOST_POSITIONS = 4096  # of one game, for the cross-checks
_MEMO_LENGTH = 8
_FORKS, _BRANCHES, _BRANCH_LENGTH = 4, 3, 4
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


class Inspector:
    """It owns its buffers, so each thread needs its own.

    Its attributes from `steps` to `has_paid` tell of the game that was played last.
    """

    def __init__(self, game: Game, checks: Checks) -> None:
        self.game, self.checks, compiled = game, checks, game.internal
        own, checked = game.rules, checks.checked
        self._play = kernel(own, play_checked, threads=True, checked=checked, watched=True)
        self._declared_length = game.definition.longest_game()
        self.most_steps = min(sum(self._declared_length or [MAX_UNDECLARED_STEPS]), MAX_STEPS)
        self.tallies = np.zeros((2, DECISIONS + 1), np.int64)
        self._progress = np.zeros(1, PROGRESS)
        self._trace = np.zeros(_FIRST_TRACE_LENGTH, np.int64)
        self._table_bytes, self._no_positions = compiled.tables.tobytes(), compiled.blank_states(0)
        self._tables = self._fresh_tables()
        views = np.zeros(1, own.view_dtype)
        self._scratch = Scratch(
            states=compiled.blank_states(3),
            views=views,
            view_bytes=views.view(np.uint8),
            highs=compiled.observation_highs().view(np.uint8),
            returns=np.zeros(game.num_players),
            scores=np.zeros(compiled.num_scores, np.int64),
            weights=np.zeros(game.num_distinct_actions(), np.int64),
            memo=np.zeros((2, _MEMO_LENGTH), np.int64),
            return_spec=game.return_spec,
        )
        self.steps = self.ending = 0
        self.is_over = self.is_truncated = self.has_paid = False

    @cached_property
    def cross_checks(self) -> CrossChecks:
        return CrossChecks(self.game)

    def _fresh_tables(self) -> Any:
        """A copy, so that rules which write in their table harm nothing else."""
        copy_into(tables := np.zeros(1, self.game.rules.table_dtype), self.game.internal.tables)
        return tables

    def trace(self, steps: int) -> list[int]:
        return list(self._trace[:steps].tolist())

    def play(self, seed: int, game_index: int, hints: Sequence[int] = ()) -> Finding | None:
        """A whole game, with the compiled checks."""
        tallies, limit = self.tallies.copy(), _FIRST_TRACE_LENGTH
        while True:
            finding = self.attempt(seed, game_index, hints, min(limit, self.most_steps))
            if finding is not None or self.is_over:
                return finding
            if self.steps == self.most_steps:
                is_declared = self._declared_length and self.steps < MAX_STEPS
                cause = "the game outlasts longest_game" if is_declared else "the game never ends"
                detail = f"it is not over after {self.steps:,} steps"
                return Finding(Source.ENDLESS, cause, detail, self.steps)
            checkpoint()
            self.tallies[:], limit = tallies, 8 * limit

    def attempt(self, seed: int, index: int, hints: Sequence[int], limit: int) -> Finding | None:
        """Up to `limit` steps with the compiled checks, following the hints where they can be."""
        tracks = self._tracks(limit, self.tallies, self._no_positions)
        return self._run(self._play, tracks, hints, seed, index)

    def _tracks(self, limit: int, tallies: Any, positions: Any) -> Tracks:
        if limit > len(self._trace):
            self._trace = np.zeros(limit, np.int64)
        return Tracks(self._trace[:limit], self._progress, tallies, positions)

    def _run(self, play: Any, tracks: Tracks, hints: Sequence[int], *which: int) -> Finding | None:
        given = np.array(hints, np.int64) if hints else _NO_HINTS
        fault, raised = 0, None
        try:
            fault = play(self._tables, self._scratch, tracks, given, *which)
        except RuleError:
            raise
        except Exception as error:
            raised = error
        progress = self._progress[0].item()
        self.steps, self.ending, self.is_over, self.is_truncated, self.has_paid = progress
        if self._tables.tobytes() != self._table_bytes:
            fields = differing_fields(self._tables, self.game.internal.tables)
            self._tables = self._fresh_tables()
            cause = "a rule writes in the table, which all games share and must only read"
            return Finding(Source.COMPILED, cause, f"see {fields}", self.steps)
        if raised is not None:
            return _finding_of(raised, self.steps)
        if fault:
            return Finding(Source.COMPILED, *self._in_words(fault), self.steps)
        if self.is_over and self.ending not in self.game.rules.endings:
            return Finding(Source.COMPILED, f"the ending {self.ending} has no name", "", self.steps)
        return None

    def _in_words(self, fault: int) -> tuple[str, str]:
        """The cause and the detail, from what the kernel has left in its scratch space."""
        cause = FAULTS.get(fault) or self.game.internal.problem_text(fault)
        states, views = self._scratch.states, self._scratch.views
        for part in self.game.rules.observation if fault == OBSERVATION else ():
            values = views[part.name].ravel()
            if unwritten := np.count_nonzero(values == UNWRITTEN):
                detail = f"{unwritten} of its {len(values)} values are left as they were"
                return f"observe does not write all of the part {part.name}", detail
            if len(outside := values[(values < 0) | (values > part.high)]):
                detail = f"{outside[0]} is not from 0 to {part.high}"
                return f"{cause}, in the part {part.name}", detail
        return cause, f"see {differing_fields(states[:1], states[1:2])}" if fault == STALE else ""

    def ask_oracles(self) -> Finding | None:
        """The user's own checks, of the game that was played last."""
        _, invariant, reference = self.checks
        if invariant is None and reference is None:
            return None
        return follow(self.game, self.trace(self.steps), invariant, reference)

    def cross_check(self) -> Finding | None:
        """The cross-checks, of the game that was played last, which is played again for them."""
        trace = self.trace(min(self.steps, _MOST_POSITIONS))
        is_whole, before = len(trace) == self.steps, (trace, self._scratch.states[0].tobytes())
        finding = self._replay(trace, len(trace), 0, 0)
        after = self.trace(self.steps), self._scratch.states[0].tobytes()
        if is_whole and after != before:
            cause = "the same steps gave another game the second time"
            return Finding(Source.CROSS_CHECK, cause, "leave all randomness to chance outcomes", 0)
        return finding

    def cross_check_branches(
        self, label: int, forks: Iterable[int] | None = None
    ) -> Finding | None:
        """The cross-checks, of short branches off the game that was played last.

        Whole games soon part for good. Branches give positions that differ in just one thing.
        """
        if is_jit_disabled():  # each branch plays the game again, which Python is too slow for
            return None
        trace, rng = self.trace(min(self.steps, _MOST_POSITIONS)), random.Random(label)
        for fork in [rng.randint(0, len(trace)) for _ in range(_FORKS)] if forks is None else forks:
            for _ in range(_BRANCHES):
                limit, branch = fork + _BRANCH_LENGTH, rng.getrandbits(32)
                if finding := self._replay(trace[:fork], limit, fork, branch):
                    return finding
        return None

    def _replay(self, hints: list[int], limit: int, first: int, branch: int) -> Finding | None:
        positions = np.zeros(limit + 1, self.game.rules.state_dtype)
        tracks = self._tracks(limit, self.tallies.copy(), positions)
        if finding := self._run(self._play, tracks, hints, 0, branch):
            return finding
        return self.cross_checks.examine(positions[: self.steps + 1], self.is_over, first)

    def place_of_error(self, trace: Sequence[int]) -> Place | None:
        """Compiled code cannot say where it raised, so the game is played again in Python."""
        tracks = self._tracks(len(trace), self.tallies, self._no_positions)
        finding = self._run(interpreted(self.game.rules, play_checked), tracks, trace, 0, 0)
        return None if finding is None else finding.place


def _finding_of(error: Exception, steps: int) -> Finding:
    if isinstance(error, EndlessLoop):
        return Finding(Source.LOOP, error.args[0], "", steps, place=Place(*error.args[1:]))
    if isinstance(error, IndexError):
        cause = "an array index is out of bounds"
        return Finding(Source.RAISED, cause, "", steps, "bounds check", raised_at(error))
    return Finding(Source.RAISED, f"the rules raised {error!r}", "", steps, place=raised_at(error))
