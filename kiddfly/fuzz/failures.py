"""A failing game: shrunk to fewer steps and plainer options, made a record, and played again.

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
from kiddfly.core.records import GameRecord, action_in, step_text
from kiddfly.engine.rules import CHANCE
from kiddfly.errors import InputError, blaming
from kiddfly.fuzz.checks import Finding, Source
from kiddfly.fuzz.inspector import Checks, Inspector
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.sharing import without_folders

_BUDGETS = {Source.ORACLE: 60_000, Source.CROSS_CHECK: 30_000, Source.LOOP: 100_000}
_COMPILED_BUDGET, _INTERPRETED_BUDGET = 1_500_000, 500
_SHARE_FOR_AN_OPTION = 0.3
_MAX_ATTEMPTS = 20_000
_LOOP_COST = 1000  # in steps, of running into an endless loop
_TRIES_TO_END, _STEPS_TO_END = 8, 20_000
_MOST_STEPS_IN_PYTHON = 2000
_LAST_FORKS, _VISITS_TO_A_FORK = 4, 10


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
    elif finding is None and sought.source is Source.CROSS_CHECK:
        inspector.cross_checks.forget_texts()
        finding = inspector.cross_check()
    elif finding is not None and finding.source is Source.LOOP:
        cost += _LOOP_COST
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
    values = {option.low + span // part for part in (2, 4, 16, span + 1)}
    return _changed(game, name, sorted(values))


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


def located(case: Case) -> Case:
    """With the line that raised, if one did."""
    inspector, finding, trace = case
    if finding.source is not Source.RAISED or finding.place or len(trace) > _MOST_STEPS_IN_PYTHON:
        return case
    return case._replace(finding=finding._replace(place=inspector.place_of_error(trace)))


def record_of(case: Case) -> GameRecord:
    """The last step is not played, since that is the one that goes wrong."""
    game, finding, trace = case.inspector.game, case.finding, case.trace
    state, steps = game.new_initial_state() if trace else None, []
    for number, step in enumerate(trace, 1):
        assert state is not None
        player = CHANCE if step < 0 else state.current_player()
        steps.append(step_text(game, player, max(step, ~step)))
        if number < len(trace):
            state.apply_action(max(step, ~step))
    when = "After the last step"
    if finding.source is Source.LOOP and steps:  # to load a record is to play it, which must end
        when = f"After one more step, `{steps.pop()}`"
    return GameRecord(game, tuple(steps), note=without_folders(f"{when}, {finding.message()}"))


def _traces(record: GameRecord) -> Iterator[list[int]]:
    """The record's steps, and then those with each step that could follow. None is played early."""
    if record.start is not None:
        raise InputError("the fuzzer plays from the initial state, and this record has a start")
    state, trace = record.game.new_initial_state(), list[int]()
    for number, text in enumerate(record.steps, 1):
        if trace:
            state.apply_action(max(trace[-1], ~trace[-1]))
        with blaming(f"step {number}, {text!r}"):
            if (move := action_in(state, text)) is None:
                raise InputError("the fuzzer cannot play a forfeit")
        trace.append(~move if state.is_chance_node() else move)
    yield trace
    state = record.final_state()
    for move in state.legal_actions():
        yield [*trace, ~move if state.is_chance_node() else move]


def played_again(record: GameRecord, checks: Checks) -> Finding | None:
    """The record, each step that could follow it, and one whole game that goes on from it."""
    inspector, traces = Inspector(record.game, checks), _traces(record)
    recorded = next(traces)
    forks = [max(len(recorded) - back, 0) for back in range(1, _LAST_FORKS + 1)] * _VISITS_TO_A_FORK
    finding = inspector.attempt(0, 0, recorded, len(recorded)) or inspector.ask_oracles()
    finding = finding or inspector.cross_check() or inspector.cross_check_branches(0, forks)
    while finding is None and (longer := next(traces, None)):
        finding = inspector.attempt(0, 0, longer, len(longer))
    finding = finding or inspector.play(0, range(1), recorded)[1]
    return finding and located(Case.just_played(inspector, finding)).finding
