"""A failing game as a record, and such a record played again with the checks on."""

from collections.abc import Iterator

from kiddfly.core.records import GameRecord, action_in, step_text
from kiddfly.engine.rules import CHANCE
from kiddfly.errors import InputError, blaming
from kiddfly.fuzz.findings import Finding, Source
from kiddfly.fuzz.inspector import Checks, Inspector
from kiddfly.fuzz.shrinking import Case
from kiddfly.support.sharing import without_folders

_MOST_STEPS_IN_PYTHON = 2000
_LAST_FORKS, _VISITS_TO_A_FORK = 4, 10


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
    finding = finding or inspector.look_closely() or inspector.look_aside(0, forks)
    while finding is None and (longer := next(traces, None)):
        finding = inspector.attempt(0, 0, longer, len(longer))
    finding = finding or inspector.play(0, 0, recorded)
    return finding and located(Case.just_played(inspector, finding)).finding
