"""Ask policies for their choices in positions whose values are known, and mark them."""

import os
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.game import Game, Pool, illegal_action
from kiddfly.core.loading import as_game
from kiddfly.engine.streams import checked_seed, seeds_for
from kiddfly.errors import IllegalActionError, InputError
from kiddfly.exact.exam import Exam, exam_from, shuffled
from kiddfly.exact.graph import Progress, checked_progress
from kiddfly.exact.marking import mark
from kiddfly.exact.report import GradeReport
from kiddfly.exact.room import TooLargeError
from kiddfly.exact.solution import Solution
from kiddfly.exact.solve import solve
from kiddfly.exact.suites import shipped_suite
from kiddfly.policies import Decisions, Policy
from kiddfly.policies.interface import BasePolicy
from kiddfly.policies.names import Entries, by_name, require_known, resolve
from kiddfly.support.arrays import action_array
from kiddfly.support.checks import whole_number
from kiddfly.support.parallel import MAX_THREADS, run_jobs

DEFAULT_POSITIONS, _MOST_ASKED, DEFAULT_BLUNDERS = 2000, 1_000_000, 3

_BATCH_SIZE = 64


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
    suite for these options, the game is solved first. The guide is docs/grading.md.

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
    positions = whole_number("positions", positions, 1, _MOST_ASKED)
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    blunders = whole_number("blunders", blunders, 0)
    is_one = isinstance(policies, str | os.PathLike) or callable(policies)
    named = by_name([policies] if is_one else policies)  # type: ignore[arg-type,list-item]
    if not (loaded := {name: resolve(policy, Pool([game])) for name, policy in named.items()}):
        raise InputError("there is no policy to grade")
    exam = _exam(game, solution, positions, seed, progress)
    for name, policy in loaded.items():
        require_known(policy, name, exam.states[0], "give it as the solution too (--solution)")
    answers = {name: _answers(name, p, exam, seed, threads, progress) for name, p in loaded.items()}
    grades = {name: mark(exam, actions, blunders) for name, actions in answers.items()}
    return GradeReport(game, exam.source, len(exam.states), seed, grades)


def _exam(
    game: Game,
    solution: Solution | str | os.PathLike[str] | None,
    count: int,
    seed: int,
    progress: Progress,
) -> Exam:
    if solution is None:
        if (suite := shipped_suite(game)) is not None:
            return suite.take(np.sort(shuffled(len(suite.states), seed)[:count]))
        try:
            solution = solve(game, progress=progress)
        except TooLargeError as error:
            raise InputError(
                f"no test suite ships for {game}, and it is too large to solve here; grade on a "
                "smaller game, or give the solution of an endgame"
            ) from error
    elif not isinstance(solution, Solution):
        solution = Solution.load(solution, game)
    solution.internal.merging.require_fit(game)
    return exam_from(solution.internal, game, count, seed)


def _answers(
    name: str, policy: BasePolicy, exam: Exam, seed: int, threads: int, progress: Progress
) -> NDArray[np.int64]:
    def ask(rows: NDArray[np.int64]) -> NDArray[np.int64]:
        with policy.lock():
            given = policy(Decisions(exam.states.take(rows), seeds_for(seed, rows), rows))
        try:
            return _checked(given, exam, rows)
        except IllegalActionError as error:
            raise IllegalActionError(f"the policy {name}: {error}") from None

    count, answers = len(exam.states), []
    batches = np.split(np.arange(count), range(_BATCH_SIZE, count, _BATCH_SIZE))
    with closing(run_jobs(ask, batches, threads)) as jobs:
        for rows, actions in zip(batches, jobs, strict=True):
            answers.append(actions)
            progress(f"Grading {name}", int(rows[-1]) + 1, count)
    return np.concatenate(answers)


def _checked(given: Any, exam: Exam, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    actions = action_array(given, len(rows))
    for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
        if not 0 <= action < exam.values.shape[1] or np.isnan(exam.values[row, action]):
            state = exam.states[row]
            raise IllegalActionError(f"in {state}, {illegal_action(state, action)}")
    return actions
