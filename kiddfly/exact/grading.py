"""Ask policies for their choices in positions whose values are known, and score them."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.game import Game, Pool, illegal_action
from kiddfly.core.loading import as_game
from kiddfly.engine.streams import checked_seed, seeds_for
from kiddfly.errors import IllegalActionError, InputError
from kiddfly.exact.graph import Progress, TooLargeError, checked_progress
from kiddfly.exact.report import UNFORCED, Blunder, Grade, GradeReport, Score
from kiddfly.exact.retrograde import NO_END
from kiddfly.exact.solution import Solution, solve
from kiddfly.exact.suites import Suite, sampled_suite, shipped_suite
from kiddfly.exact.tablebase import Tablebase
from kiddfly.policies import Decisions, Policy
from kiddfly.policies.interface import BasePolicy
from kiddfly.policies.names import Entries, by_name, require_known, resolve
from kiddfly.support.arrays import action_array
from kiddfly.support.checks import whole_number
from kiddfly.support.parallel import MAX_THREADS, run_jobs
from kiddfly.support.statistics import of_mean, of_share

DEFAULT_POSITIONS, DEFAULT_BLUNDERS = 2000, 3

_MOST_POSITIONS, _BATCH_SIZE = 1_000_000, 64


def grade(
    game: Game | str | Solution,
    policies: Entries | str | Policy,
    *,
    solution: Solution | str | os.PathLike[str] | None = None,
    positions: int = DEFAULT_POSITIONS,
    seed: int | None = 0,
    threads: int = 1,
    blunders: int = DEFAULT_BLUNDERS,
    progress: Callable[[str, int, int], None] | None = None,
    **options: Any,
) -> GradeReport:
    """Measure how often policies choose an optimal action, in positions whose values are known.

    Only positions in which some action is worse than the best are used. They come from `solution`
    if that is given, and otherwise from the test suite that ships for the game. If there is no
    suite for these options, the game is solved first. The guide is docs/solving.md.

    Args:
        game: A Game or a game's id. It can also be a Solution, which then supplies both the game
            and the `solution`.
        policies: A policy or its name, a list of those, or a dict that maps your own names to them.
        solution: A Solution of the game, or the path of a saved one.
        positions: The maximum number of positions to test on.
        seed: The seed for choosing the positions, and for the policies' own randomness.
        threads: The number of threads that share the positions. It does not affect the grades.
        blunders: The number of each policy's worst mistakes to list.
        progress: A callback that is given the name of the current stage, the work done in it and
            its total work.
        options: The game's options, as for `load_game`.
    """
    if isinstance(game, Solution):
        solution = game if solution is None else solution
        game = game.game
    game, seed, progress = as_game(game, **options), checked_seed(seed), checked_progress(progress)
    positions = whole_number("positions", positions, 1, _MOST_POSITIONS)
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    blunders = whole_number("blunders", blunders, 0)
    is_one = isinstance(policies, str | os.PathLike) or callable(policies)
    named = by_name([policies] if is_one else policies)  # type: ignore[arg-type,list-item]
    if not (loaded := {name: resolve(policy, Pool([game])) for name, policy in named.items()}):
        raise InputError("there is no policy to grade")
    suite = shipped_suite(game, positions, seed) if solution is None else None
    suite = suite or sampled_suite(_tablebase(game, solution, progress), game, positions, seed)
    for name, policy in loaded.items():
        require_known(policy, name, suite.states[0], "give it as the solution too (--solution)")
    grades = {
        name: _grade_of(suite, _answers(name, policy, suite, seed, threads, progress), blunders)
        for name, policy in loaded.items()
    }
    return GradeReport(game, suite.source, len(suite.states), seed, grades)


def _tablebase(game: Game, solution: Any, progress: Progress) -> Tablebase:
    """That of a Solution or of its file. With None, the game is solved."""
    try:
        solution = solve(game, progress=progress) if solution is None else solution
    except TooLargeError as error:
        raise InputError(
            f"no test suite ships for {game}, and it is too large to solve here; grade on a "
            "smaller game, or give the solution of an endgame"
        ) from error
    return (solution if isinstance(solution, Solution) else Solution.load(solution, game)).internal


def _answers(
    name: str, policy: BasePolicy, suite: Suite, seed: int, threads: int, progress: Progress
) -> NDArray[np.int64]:
    def ask(rows: NDArray[np.int64]) -> NDArray[np.int64]:
        with policy.lock():
            given = policy(Decisions(suite.states.take(rows), seeds_for(seed, rows), rows))
        try:
            return _checked(given, suite, rows)
        except IllegalActionError as error:
            raise IllegalActionError(f"the policy {name}: {error}") from None

    count, answers = len(suite.states), []
    batches = np.split(np.arange(count), range(_BATCH_SIZE, count, _BATCH_SIZE))
    with closing(run_jobs(ask, batches, threads)) as jobs:
        for rows, actions in zip(batches, jobs, strict=True):
            answers.append(actions)
            progress(f"Grading {name}", int(rows[-1]) + 1, count)
    return np.concatenate(answers)


def _checked(given: Any, suite: Suite, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    actions = action_array(given, len(rows))
    for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
        if not 0 <= action < suite.values.shape[1] or np.isnan(suite.values[row, action]):
            state = suite.states[row]
            raise IllegalActionError(f"in {state}, {illegal_action(state, action)}")
    return actions


def _grade_of(suite: Suite, actions: NDArray[np.int64], blunders: int) -> Grade:
    best, worst = np.nanmax(suite.values, axis=1), np.nanmin(suite.values, axis=1)
    regrets = best - suite.values[np.arange(len(actions)), actions]
    regrets[regrets <= suite.tolerance] = 0

    def score(rows: NDArray[np.bool_]) -> Score:
        count, most = int(rows.sum()), float((best - worst)[rows].max())
        kept = of_share(float(np.mean(regrets[rows] == 0)), count)
        return Score(count, kept, of_mean(regrets[rows], bounds=(0.0, most)))

    distances = np.where(suite.turns == NO_END, np.inf, suite.turns)
    worst_first = np.lexsort([distances, -regrets])[: min(blunders, np.count_nonzero(regrets))]
    return Grade(
        *score(np.full(len(actions), True)),
        by_value={name: score(rows) for name, rows in _by_value(suite, best) if rows.any()},
        by_turns={name: score(rows) for name, rows in _by_turns(suite.turns) if rows.any()},
        blunders=tuple(_blunder(suite, row, int(actions[row])) for row in worst_first.tolist()),
    )


def _by_value(suite: Suite, best: NDArray[np.float64]) -> Iterable[tuple[str, NDArray[np.bool_]]]:
    has_dice = suite.states.game.max_chance_outcomes() > 0
    names = ("ahead", "level", "behind") if has_dice else ("won", "drawn", "lost")
    groups = best > suite.tolerance, np.abs(best) <= suite.tolerance, best < -suite.tolerance
    return zip(names, groups, strict=True)


def _by_turns(turns: NDArray[Any]) -> Iterable[tuple[str, NDArray[np.bool_]]]:
    """1-2, 3-4, 5-8, 9-16 and so on."""
    low, high = 1, 2
    while low <= turns.max():
        yield f"{low}-{high}", (low <= turns) & (turns <= high)
        low, high = high + 1, 2 * high
    yield UNFORCED, turns == NO_END


def _blunder(suite: Suite, row: int, action: int) -> Blunder:
    state, values, turns = suite.states[row], suite.values[row], int(suite.turns[row])
    value = float(np.nanmax(values)) + 0.0
    best = np.flatnonzero(values >= value - suite.tolerance).tolist()
    played, *optimal = map(state.action_to_string, [action, *best])
    regret, turns_to_end = value - float(values[action]), None if turns == NO_END else turns
    return Blunder(state.to_text(), played, tuple(optimal), value, regret, turns_to_end)
