"""Whole games from an independent implementation of the rules replay exactly."""

import json

import pytest

import kiddfly
from tests.helpers import DATA

FILES = [DATA / f"known_games{kind}.jsonl" for kind in ("", "_small", "_solo")]
KNOWN = [json.loads(line) for file in FILES for line in file.read_text().splitlines()]


@pytest.mark.parametrize("known", KNOWN, ids=lambda known: known["game"])
def test_a_known_game_replays(known):
    state = kiddfly.load_game(known["game"], **known["options"]).new_initial_state()
    for actor, choices, text in known["steps"]:
        assert state.current_player() == (kiddfly.CHANCE if actor == "chance" else actor)
        assert len(state.legal_actions()) == choices
        state.apply_action(state.string_to_action(text))
    assert state.is_terminal()
    assert state.is_truncated() == known["truncated"]
    assert state.returns() == pytest.approx(known["returns"])
    if "scores" in known:
        assert state.scores() == known["scores"]
