import pytest

import kiddfly


@pytest.mark.parametrize(
    ("game_id", "players", "expected"),
    [
        ("loyal_captain_v0", 2, [6, 30, 180, 1010, 6588, 41398]),
        ("quedah_merchant_v0", 2, [6, 30, 90, 90, 338, 1642, 4926]),
        ("madagascar_v0", 2, [6, 30, 150, 540, 2040, 6650, 24240]),
        ("madagascar_v0", 3, [6, 30, 120, 480, 1320, 3360, 10040]),
    ],
)
def test_the_number_of_action_sequences_of_each_length(game_id, players, expected):
    states = [kiddfly.load_game(game_id, players=players).new_initial_state()]
    counts = []
    for _ in expected:
        states = [state.child(action) for state in states for action in state.legal_actions()]
        counts.append(len(states))
    assert counts == expected
