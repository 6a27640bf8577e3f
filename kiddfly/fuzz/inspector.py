"""Play one game of one setup with all checks on, and shrink what fails."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kiddfly.engine.kernels import kernel
from kiddfly.engine.rules import CHANCE
from kiddfly.errors import InputError
from kiddfly.fuzz.kernel import (
    DECISIONS,
    FAULTS,
    PROGRESS,
    Scratch,
    Tracks,
    play_checked,
    probe_bounds,
)
from kiddfly.fuzz.oracles import Finding, Invariant, Reference, follow
from kiddfly.game import Game
from kiddfly.records import GameRecord, step_text
from kiddfly.support.interrupts import checkpoint

MAX_STEPS = 50_000_000
_FIRST_TRACE_LENGTH = 4096
_MEMO_LENGTH = 8
# How many steps shrinking may play. Counting steps, not seconds, keeps the result repeatable.
_COMPILED_BUDGET, _PYTHON_BUDGET = 1_500_000, 60_000
_MAX_ATTEMPTS = 20_000
_NO_HINTS = np.zeros(0, np.int64)


def require_bounds_checks(game: Game) -> None:
    try:
        kernel(game.internal.rules, probe_bounds, checked=True)(np.zeros(2, np.int64)[:1], 1)
    except IndexError:
        return
    raise InputError("bounds checks cannot be turned on while NUMBA_BOUNDSCHECK is 0; unset it")


class Inspector:
    """It owns its buffers, so each thread needs its own."""

    def __init__(
        self,
        game: Game,
        checked: bool,
        invariant: Invariant | None,
        new_reference: Callable[[Game], Reference] | None,
    ) -> None:
        self.game = game
        self._oracles = (invariant, new_reference)
        self._play: Any = kernel(game.internal.rules, play_checked, threads=True, checked=checked)
        self.tallies = np.zeros((2, DECISIONS + 1), np.int64)
        self._progress = np.zeros(1, PROGRESS)
        self._trace = np.zeros(_FIRST_TRACE_LENGTH, np.int64)
        views = np.zeros(1, game.internal.rules.view_dtype)
        self._scratch = Scratch(
            states=game.internal.blank_states(3),
            views=views,
            view_bytes=views.view(np.uint8),
            highs=game.internal.observation_highs().view(np.uint8),
            returns=np.zeros(game.num_players),
            weights=np.zeros(game.num_distinct_actions(), np.int64),
            memo=np.zeros((2, _MEMO_LENGTH), np.int64),
            return_spec=game.return_spec,
        )
        self._steps, self._is_over, self.ending = 0, False, 0

    def trace(self, steps: int) -> list[int]:
        played: list[int] = self._trace[:steps].tolist()
        return played

    def play(self, seed: int, game_index: int) -> Finding | None:
        """A whole game."""
        tallies = self.tallies.copy()
        while True:
            finding = self._attempt(seed, game_index, _NO_HINTS, len(self._trace))
            if finding is not None or self._is_over:
                return finding
            if len(self._trace) >= MAX_STEPS:
                cause = f"the game is not over after {MAX_STEPS:,} steps"
                return Finding("invariants", cause, "", 0)
            self._trace = np.zeros(min(8 * len(self._trace), MAX_STEPS), np.int64)
            self.tallies[:] = tallies

    def _attempt(self, seed: int, game_index: int, hints: Any, limit: int) -> Finding | None:
        found_by, cause, rules = "invariants", "", self.game.internal.rules
        tables = self.game.internal.tables
        tracks = Tracks(self._trace[:limit], self._progress, self.tallies)
        try:
            if fault := self._play(tables, self._scratch, tracks, hints, seed, game_index):
                cause = FAULTS.get(fault) or rules.problems.get(fault, f"check gave {fault}")
        except IndexError:
            found_by, cause = "bounds check", "an array index is out of bounds"
        except Exception as error:
            cause = f"the rules raised {error!r}"
        self._steps, self.ending, self._is_over = self._progress[0].item()
        if not cause and self._is_over and self.ending not in rules.endings:
            cause = f"the ending {self.ending} has no name"
        if cause:
            return Finding(found_by, cause, "", self._steps)
        if not any(self._oracles):
            return None
        return follow(self.game, self.trace(self._steps), *self._oracles)

    def shrink(self, finding: Finding) -> tuple[Finding, list[int]]:
        """A shorter game with the same cause, starting from the one just played.

        Each attempt drops a stretch of the best game so far, plays what is left as far as it is
        legal, and goes on at random, for fewer steps than the best.
        """
        best, rng = self.trace(finding.steps), random.Random(0)
        in_python = finding.found_by not in ("invariants", "bounds check")
        if not in_python:
            self._oracles = (None, None)
        budget = _PYTHON_BUDGET if in_python else _COMPILED_BUDGET
        for attempt in range(_MAX_ATTEMPTS):
            checkpoint()
            if budget <= 0 or not best:
                break
            length = int((len(best) + 1) ** rng.random())
            start = rng.randrange(len(best) - min(length, len(best)) + 1)
            hints = np.array(best[:start] + best[start + length :], np.int64)
            other = self._attempt(0, attempt, hints, len(best) - 1)
            budget -= self._steps + 1
            if other is not None and other.cause == finding.cause:
                finding, best = other, self.trace(other.steps)
        return finding, best

    def record(self, trace: Sequence[int], note: str) -> GameRecord:
        """The last step is not played, since that is the one that goes wrong."""
        state, steps = self.game.new_initial_state() if trace else None, []
        for number, step in enumerate(trace, 1):
            assert state is not None
            player = CHANCE if step < 0 else state.current_player()
            steps.append(step_text(self.game, player, max(step, ~step)))
            if number < len(trace):
                state.apply_action(max(step, ~step))
        return GameRecord(self.game, tuple(steps), note=note)
