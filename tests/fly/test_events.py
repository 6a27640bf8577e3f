"""What the steps of Freshwater Fly are said to bring about."""

import re
from collections import Counter

import pytest

from fly_envs import random_components
from tests.fly.scenarios import (
    ON_BLACK,
    ON_GREEN,
    ON_YELLOW,
    THREE_MATCHES,
    YELLOW,
    load,
    plain,
    position,
    several,
)
from tests.helpers import events_in_a_game, legal, play, told


def effects(state, text):
    return [event.text for event in told(state, text)[1:] if event.kind != "turn"]


@pytest.mark.parametrize(
    ("finesse", "effect"),
    [
        (1, "Player 0 gains 2 finesse, and has 3."),
        (3, "Player 0 gains 1 finesse, and has 4."),
        (4, "Player 0 gains no finesse, as 4 is the most."),
    ],
)
def test_a_rest_says_what_it_really_gains(finesse, effect):
    assert effects(position(f"die=3 p0.finesse={finesse}"), "rest") == [effect]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (THREE_MATCHES, ["The blue fly matches hatch tile 3, which earns 1 strike card."]),
        ("die=3 tile1=blue river=1.1:brook/green", ["No bite: no fish is there."]),
        (
            "die=3 river=3.3:brook/green",
            [
                "No bite: hatch tile 3 has no blue token.",
                "No drift from there can get a bite either.",
            ],
        ),
        ("die=1", ["No bite: no fish is there.", "The cast ends there."]),
    ],
)
def test_a_cast_says_whether_it_can_get_a_bite(text, expected):
    assert effects(position(text), "cast 3") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{ON_BLACK} die=2", ["The reel does not turn against strength 2."]),
        (f"{ON_BLACK} die=6", ["The handle goes to space 5, with 2 laps to go."]),
        (
            f"{ON_BLACK} die=3",
            [
                "The handle goes to space 2, with 2 laps to go.",
                "Drag is on, so the fish's strength counts as 0.",
            ],
        ),
        (
            f"{ON_YELLOW} die=3 p0.handle=4",
            [
                "The handle goes to space 5, which sends it on to space 4, with 3 laps to go.",
                "Player 0 gains 1 finesse, and has 2.",
            ],
        ),
        (
            f"{ON_GREEN} die=6",
            [
                "Player 0 lands the green brook, and has 1 fish.",
                "Player 0 scores 3 points for the fish, and has 3.",
            ],
        ),
    ],
)
def test_reeling_says_where_the_handle_goes(text, expected):
    assert effects(position(text), "reel") == expected


def test_a_skills_price_does_not_hide_the_finesse_that_it_earns():
    state = position(f"{ON_BLACK} p0.rocks=G p0.handle=3")
    assert told(state, "skill G")[0].text.endswith("(turn the reel 1 space, for 1 finesse).")
    assert effects(state, "skill G")[1:] == ["Player 0 gains 1 finesse, and has 1."]
    assert effects(position(f"{ON_BLACK} die=4"), "reel")[1:] == [
        "Player 0 now takes a momentum tile."
    ]


def test_the_status_of_a_cast_offers_only_what_is_legal():
    for before, _, _ in events_in_a_game(load(), 0):
        if "phase=drift" in str(before):
            offered = before.render().rpartition(" to ")[2].removesuffix(".").split(" or ")
            verbs = {text.split()[0].replace("finesse", "pay") for text in legal(before)}
            assert {choice.split()[0] for choice in offered} == verbs


def test_a_hook_names_the_fish_and_the_token():
    assert told(play(position(THREE_MATCHES), "cast 3", "strike hit"), "fish 2/8")[:2] == [
        ("hook", 0, "Player 0 hooks a yellow salmon: strength 2, 8 points, 3 laps to land."),
        ("token", 0, "Player 0 takes one blue hatch token."),
    ]


def test_a_goal_that_changes_hands_is_told_for_both():
    text = "p0.landed=salmon/black/3/6 p1.landed=salmon/yellow/3/9 die=6"
    events = told(position(f"{text} p0.line={YELLOW} p0.laps=1 p0.handle=4"), "reel")
    lost = 'Player 1 loses 4 points for the goal "4 for the most salmon", and has 9.'
    assert ("points", 1, lost) in events


@pytest.mark.parametrize(
    ("others", "result"),
    [
        ("pike/green/0/1", "Player 1 wins with the highest score, 1 point."),
        ("dace/black/0/0", "Player 1 wins a tie on 0 points, by having more black fish."),
        ("dace/green/0/0", "Player 0 wins a tie on 0 points, by having more green fish."),
        (several("dace/green/0/0", 7), "Player 0 and player 1 share the win on 0 points"),
    ],
)
def test_the_end_names_the_winner_and_any_tie_break(others, result):
    text = f"dice=- die=6 finisher=0 p0.landed={several('dace/green/0/0', 7)} p1.landed={others}"
    end = told(play(position(text, components=plain()), "rest"), "end")[-1]
    assert end.text.startswith(result)
    assert "Player 0 has 0: 0 for 7 fish, 0 for goals." in end.text


def require_true_accounts(game, seed):
    """Each angler's points, fish and tokens, and the rounds, are just those that were told."""
    counts, scores = Counter(), [0] * len(game.new_initial_state().scores())
    for _, events, after in events_in_a_game(game, seed):
        counts.update(event[:2] for event in events)
        for event in events:
            if event.kind == "points":
                verb, change, total = re.search(
                    r"(\w+) (\d+) point.* (\d+)\.$", event.text
                ).groups()
                scores[event.player] += int(change) * {"scores": 1, "loses": -1}[verb]
                assert scores[event.player] == int(total)
        assert scores == after.scores()
    last = after.internal.records[0]
    for seat, angler in enumerate(last.anglers[: len(scores)]):
        assert counts["land", seat] == angler.landed_count
        assert counts["hook", seat] == angler.landed_count + (angler.line >= 0)
        assert counts["token", seat] == angler["items"][-6:].sum()
    assert counts["round", None] == last.rounds
    return counts, last


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_accounts_of_a_whole_game_add_up(players):
    for seed in range(3):
        require_true_accounts(load(players=players, components=random_components(seed)), seed)


def test_a_cast_is_called_hopeless_just_when_no_line_of_it_draws_a_strike_card():
    def can_strike(state):
        texts = {state.action_to_string(action): action for action in state.legal_actions()}
        drifts = (state.child(texts[text]) for text in texts if text.startswith("drift"))
        return "strike hit" in texts or any(map(can_strike, drifts))

    seen = set()
    for before, events, after in events_in_a_game(load(), 0):
        if events[0].kind in ("cast", "drift"):
            seen.add(is_hopeless := any(event.kind == "no_effect" for event in events))
            assert is_hopeless != can_strike(after), before
    assert seen == {True, False}
