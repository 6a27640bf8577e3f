"""What `State.events` promises in every game, and the plain events of a game that tells none."""

import pickle
import runpy
from collections import Counter

import pytest

import kiddfly
from kiddfly import Event
from tests.helpers import ROOT, events_in_a_game, play, short, told


def test_every_step_is_told_and_only_the_last_one_ends_the_game(game):
    for seed in range(3):
        steps = list(events_in_a_game(game, seed))
        for before, events, after in steps:
            assert all(event.text[0].isupper() and event.text.endswith(".") for event in events)
            assert [event.kind for event in events].count("end") == after.is_terminal()
            assert before.is_chance_node() or events[0].player == before.current_player()
        end, returns = events[-1], after.returns()
        winners = [seat for seat, own in enumerate(returns) if own == 1]
        winners += [1] * (returns == [-1])  # the Silent Angler
        assert (end.kind, [end.player]) == ("end", winners or [None])


def test_a_turn_is_announced_for_whoever_decides_next(game):
    due = 0
    for before, events, _ in events_in_a_game(game, 0):
        assert before.current_player() in (due, kiddfly.CHANCE)
        due = next((event.player for event in events[::-1] if event.kind == "turn"), due)


def test_nobody_wins_at_the_limit(game):
    *_, (_, events, _) = events_in_a_game(short(game), 0)
    assert events[-1].player is None
    assert "limit is reached" in events[-1].text


def test_asking_plays_nothing_and_an_illegal_action_is_refused(game):
    state = game.new_initial_state()
    events = state.events(state.legal_actions()[0])
    assert state == game.new_initial_state()
    assert pickle.loads(pickle.dumps(events)) == events
    for action in (-1, 10**6, 1.5, None):
        with pytest.raises(kiddfly.IllegalActionError):
            state.events(action)


def test_a_name_cannot_steer_a_terminal(monkeypatch):
    state = kiddfly.load_game("loyal_captain_v0").new_initial_state()
    monkeypatch.setattr(
        type(state.game.definition), "events", lambda *_: [Event("x", 0, "\x1b[2J")]
    )
    assert state.events(36)[0].text == "\\x1b[2J"


def test_a_game_that_tells_nothing_has_its_words_its_scores_and_its_winner(monkeypatch):
    game = kiddfly.load_game("loyal_captain_v0")
    monkeypatch.delattr(type(game.definition).__base__, "events")
    state = game.state_from_text(f"{game.id} p0=B>1,5>4 p1=+A reserve=5,0")
    assert told(state, "4>9") == [
        ("move", 0, "Player 0 plays: step from 4 to 9."),
        ("points", 0, "Player 0 goes from a score of 6 to 7."),
        ("end", 0, "Player 0 wins (no move left). The scores are 7, 0."),
    ]


def test_the_plain_end_of_fly_goes_by_who_won_and_not_by_the_rewards(monkeypatch):
    game = kiddfly.load_game("freshwater_fly_v1", reward="score", max_rounds=3)
    monkeypatch.delattr(type(game.definition), "events")
    *_, (_, events, last) = events_in_a_game(game, 0)
    assert any(last.returns())
    assert events[-1][:2] == ("end", None)
    assert "Nobody wins (round limit)" in events[-1].text


@pytest.mark.slow
def test_a_third_partys_game_gets_plain_events(own_registry):
    runpy.run_path(str(ROOT / "examples/pig/pig_game.py"))
    game = kiddfly.load_game("pig_v0", target=10)
    assert told(play(game.new_initial_state(), "roll"), "die 3") == [
        ("chance", None, "Chance: die 3.")
    ]
    steps = list(events_in_a_game(game, 0))
    kinds = Counter(event.kind for _, events, _ in steps for event in events)
    assert (kinds["move"] + kinds["chance"], kinds["end"]) == (len(steps), 1)
    assert steps[-1][1][-1].player == steps[-1][2].returns().index(1)
