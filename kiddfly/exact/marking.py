"""Turn a policy's answers into its grade."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from kiddfly.exact.exam import Exam
from kiddfly.exact.report import UNFORCED, Blunder, Grade, Score
from kiddfly.exact.retrograde import NO_END
from kiddfly.support.statistics import of_bounded_mean, of_share

Groups = Mapping[str, NDArray[np.bool_]]


def mark(exam: Exam, actions: NDArray[np.int64], blunders: int) -> Grade:
    best, worst = np.nanmax(exam.values, axis=1), np.nanmin(exam.values, axis=1)
    regrets = best - exam.values[np.arange(len(actions)), actions]
    regrets[regrets <= exam.tolerance] = 0

    def score(rows: NDArray[np.bool_]) -> Score:
        count, most = int(rows.sum()), float((best - worst)[rows].max())
        kept = of_share(float(np.mean(regrets[rows] == 0)), count)
        return Score(count, kept, of_bounded_mean(regrets[rows], 0.0, most))

    def scores(groups: Groups) -> dict[str, Score]:
        return {name: score(rows) for name, rows in groups.items() if rows.any()}

    distances = np.where(exam.turns == NO_END, np.inf, exam.turns)
    worst_first = np.lexsort([distances, -regrets])[: min(blunders, np.count_nonzero(regrets))]
    return Grade(
        *score(np.full(len(actions), True)),
        by_value=scores(_by_value(exam, best)),
        by_turns=scores(_by_turns(exam)),
        blunders=tuple(_blunder(exam, row, int(actions[row])) for row in worst_first.tolist()),
    )


def _by_value(exam: Exam, best: NDArray[np.float64]) -> Groups:
    has_dice = exam.states.game.max_chance_outcomes() > 0
    names = ("ahead", "level", "behind") if has_dice else ("won", "drawn", "lost")
    groups = best > exam.tolerance, np.abs(best) <= exam.tolerance, best < -exam.tolerance
    return dict(zip(names, groups, strict=True))


def _by_turns(exam: Exam) -> Groups:
    """1-2, 3-4, 5-8, 9-16 and so on."""
    groups, low, high = {}, 1, 2
    while low <= exam.turns.max():
        groups[f"{low}-{high}"] = (low <= exam.turns) & (exam.turns <= high)
        low, high = high + 1, 2 * high
    return {**groups, UNFORCED: exam.turns == NO_END}


def _blunder(exam: Exam, row: int, action: int) -> Blunder:
    state, values, turns = exam.states[row], exam.values[row], int(exam.turns[row])
    value = float(np.nanmax(values)) + 0.0
    best = np.flatnonzero(values >= value - exam.tolerance).tolist()
    return Blunder(
        state.to_text(),
        state.action_to_string(action),
        tuple(map(state.action_to_string, best)),
        value,
        value - float(values[action]),
        None if turns == NO_END else turns,
    )
