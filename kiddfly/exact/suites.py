"""The test suites that ship with a game, whose format docs/grading.md gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.game import Game, State, gather_states
from kiddfly.core.records import game_from_data
from kiddfly.errors import InputError, blaming
from kiddfly.exact.exam import Exam, choice_matters
from kiddfly.exact.retrograde import NO_END
from kiddfly.storage.stored import checked_format, exact_fields, read_json
from kiddfly.support.checks import real_number, whole_number

KIND, FORMAT = "kiddfly test suite", 1

_MAX_BYTES, _LARGEST = 100_000_000, 10**9


def shipped_suite(game: Game) -> Exam | None:
    """It is None unless there is one for just these options."""
    folder = game.definition.suites
    if folder is None or not (path := folder / f"{game.id}_{game.num_players}p.json").exists():
        return None
    data = read_json(path, _MAX_BYTES)
    with blaming(path):
        checked_format(data, KIND, FORMAT)
        data = exact_fields(data, ["kind", "format", "game", "options", "positions"])
        if game_from_data(data["game"], data["options"]) != game:
            return None
        if not isinstance(data["positions"], list) or not data["positions"]:
            raise InputError("positions must be a list that is not empty")
        entries = [_entry(game, n, entry) for n, entry in enumerate(data["positions"], 1)]
    states, values, turns = zip(*entries, strict=True)
    return Exam(gather_states(game, states), np.array(values), np.array(turns), 0, "the test suite")


def _entry(game: Game, number: int, entry: Any) -> tuple[State, NDArray[np.float64], int]:
    with blaming(f"position {number}"):
        entry = exact_fields(entry, ["position", "turns_to_end", "values"])
        state = game.state_from_text(entry["position"])
        if state.current_player() < 0 or not isinstance(entry["values"], Mapping):
            raise InputError("a player must be to move, and values must be a table of actions")
        values = np.full(game.num_distinct_actions(), np.nan)
        for text, value in entry["values"].items():
            values[state.string_to_action(text)] = real_number(text, value, -_LARGEST, _LARGEST)
        if lacking := [action for action in state.legal_actions() if np.isnan(values[action])]:
            raise InputError(f"the action {state.action_to_string(lacking[0])} has no value")
        if not choice_matters(values[None], 0):
            raise InputError("all its actions have one value, so there is nothing to grade")
        turns = entry["turns_to_end"]
        return (
            state,
            values,
            NO_END if turns is None else whole_number("turns_to_end", turns, 1, _LARGEST),
        )
