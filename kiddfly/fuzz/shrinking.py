"""Make a failing game shorter, and its options plainer.

Each search has a budget of steps to play. Counting steps, not seconds, keeps the result repeatable.
"""

import bisect
import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from kiddfly.compiler.numba_internals import is_jit_disabled
from kiddfly.core.game import Game
from kiddfly.core.loading import as_game
from kiddfly.core.options import IntegerOption, OverrideOption
from kiddfly.errors import InputError
from kiddfly.fuzz.findings import Finding, Source
from kiddfly.fuzz.inspector import Inspector
from kiddfly.support.interrupts import checkpoint

_BUDGETS = {Source.ORACLE: 60_000, Source.CLOSE: 30_000, Source.LOOP: 100_000}
_COMPILED_BUDGET, _INTERPRETED_BUDGET = 1_500_000, 500
_SHARE_FOR_AN_OPTION = 0.3
_MAX_ATTEMPTS = 20_000
_STEPS_WORTH_A_LOOP = 1000
_TRIES_TO_END, _STEPS_TO_END = 8, 20_000


class Case(NamedTuple):
    """A failing game."""

    inspector: Inspector
    finding: Finding
    trace: list[int]

    @classmethod
    def just_played(cls, inspector: Inspector, finding: Finding) -> "Case":
        return cls(inspector, finding, inspector.trace(finding.steps))


def shrunk(case: Case, free_options: Collection[str]) -> Case:
    """A game that fails for the same cause. Only the `free_options` may differ."""
    if case.finding.source is Source.ENDLESS:
        return _up_to_the_trap(case)
    usual = _BUDGETS.get(case.finding.source, _COMPILED_BUDGET)
    budget = _INTERPRETED_BUDGET if is_jit_disabled() else usual
    case, share = _with_fewer_steps(case, budget), int(budget * _SHARE_FOR_AN_OPTION)
    for name in free_options:
        while shorter := _first_within(len(case.trace) - 1, _with_less(case, name), case, share):
            case = shorter
    for name in free_options:
        case = _first_within(len(case.trace), _with_default(case, name), case, share) or case
    return case


def _first_within(steps: int, games: Iterable[Game], case: Case, budget: int) -> Case | None:
    """The failure in the first of these games in which it takes at most so many steps."""
    for game in games if steps >= 0 else ():
        found = _found_in(game, case, budget)
        if found and len((found := _with_fewer_steps(found, budget // 4)).trace) <= steps:
            return found
    return None


def _try(
    inspector: Inspector, sought: Finding, number: int, hints: Sequence[int], limit: int
) -> tuple[Case | None, int]:
    """One game, if it fails for the sought cause, and what it cost."""
    checkpoint()
    finding = inspector.attempt(0, number, hints, limit)
    cost = inspector.steps + 1
    if finding is None and sought.source is Source.ORACLE:
        finding = inspector.ask_oracles()
    elif finding is None and sought.source is Source.CLOSE:
        inspector.close.forget_texts()
        finding = inspector.look_closely()
    elif finding is not None and finding.source is Source.LOOP:
        cost += _STEPS_WORTH_A_LOOP
    is_alike = finding is not None and finding.cause == sought.cause
    return Case.just_played(inspector, finding) if finding and is_alike else None, cost


def _with_fewer_steps(best: Case, budget: int) -> Case:
    """Each try drops a stretch, plays what is left as far as it is legal, and goes on at random."""
    rng = random.Random(0)
    for number in range(_MAX_ATTEMPTS):
        if budget <= 0 or not (trace := best.trace):
            break
        length = int((len(trace) + 1) ** rng.random())
        start = rng.randrange(len(trace) - min(length, len(trace)) + 1)
        hints = trace[:start] + trace[start + length :]
        other, cost = _try(best.inspector, best.finding, number, hints, len(trace) - 1)
        best, budget = other or best, budget - cost
    return best


def _found_in(game: Game, case: Case, budget: int) -> Case | None:
    """The same failure under other options: by the same steps, or else in random games."""
    inspector = Inspector(game, case.inspector.checks)
    for number in range(_MAX_ATTEMPTS):
        hints, limit = [] if number else case.trace, min(inspector.most_steps, budget)
        other, cost = _try(inspector, case.finding, number, hints, limit)
        if other is not None or (budget := budget - cost) <= 0:
            break
    return other


def _changed(game: Game, name: str, values: Sequence[Any]) -> Iterator[Game]:
    for value in values:
        try:
            other = as_game(game, **{name: value})
        except InputError:  # it does not go with the other options
            continue
        if other != game:
            yield other


def _with_default(case: Case, name: str) -> Iterator[Game]:
    """A number that is below its default stays there."""
    game = case.inspector.game
    option = game.definition.valid_options[name]
    is_higher = isinstance(option, IntegerOption) and option.default > game.options[name]
    return _changed(game, name, [] if is_higher else [option.default])


def _with_less(case: Case, name: str) -> Iterator[Game]:
    """The least first."""
    game = case.inspector.game
    option = game.definition.valid_options[name]
    if not isinstance(option, IntegerOption | OverrideOption):
        return iter(())
    span = game.internal.options_in_force[name] - option.low
    return _changed(
        game, name, sorted({option.low + span // part for part in (2, 4, 16, span + 1)})
    )


def _up_to_the_trap(case: Case) -> Case:
    """The first steps of an endless game, after which no game that goes on at random ends."""
    inspector, finding, trace = case

    def is_trapped(steps: int) -> bool:
        limit = min(steps + _STEPS_TO_END, inspector.most_steps)
        for number in range(_TRIES_TO_END):
            checkpoint()
            if inspector.attempt(0, number, trace[:steps], limit) or inspector.is_over:
                return False
        return True

    most = 1
    while most < len(trace) and not is_trapped(most):
        most *= 2
    steps = bisect.bisect_left(range(min(most, len(trace))), True, most // 2, key=is_trapped)
    detail = f"{finding.detail}, and {_TRIES_TO_END} more games from this record did not end either"
    return Case(inspector, finding._replace(detail=detail), trace[:steps])
