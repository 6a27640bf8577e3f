"""Effects and goals that a variant of Freshwater Fly adds."""

import pickle

import pytest

import fly_envs
import kiddfly
from fly_envs import NewEffect, NewGoal
from tests.authoring.test_variants import example, positions, require_sound
from tests.core.test_any_box import assert_plays
from tests.helpers import legal, play

slow = pytest.mark.slow


def always(hand):
    return True


def nothing(hand):
    pass


def effect(name="gamble", words="gamble", **others):
    return NewEffect(name, words, **{"is_legal": always, "perform": nothing, **others})


@pytest.mark.parametrize(
    ("additions", "cause"),
    [
        (lambda: [effect("Big Card")], "looks like my_kind"),
        (lambda: [effect("reel")], "already a kind of effect named reel"),
        (lambda: [effect(), effect()], "already a kind"),
        (lambda: [effect(words="gain {points}")], "may hold {amount}"),
        (lambda: [effect(words="a\x1b[2Jb")], "one line of text"),
        (lambda: [effect(choices="ab")], "must be a list"),
        (lambda: [effect(choices=["a", "a"])], "different"),
        (lambda: [effect(draws=range(10**9))], "up to 54"),
        (lambda: [effect(f"e{n}", choices=range(30)) for n in range(2)], "54 choices in all"),
        (lambda: [effect(f"e{n}") for n in range(11)], "10 kinds"),
        (lambda: [effect(perform=lambda: 0)], r"take the arguments \(hand\)"),
        (lambda: [NewGoal("most", "x", times_met=always)], "already a kind of goal"),
        (lambda: ["reroll"], "add takes"),
    ],
)
def test_a_bad_addition_is_refused(additions, cause):
    with pytest.raises(kiddfly.InputError, match=cause):
        kiddfly.variant("freshwater_fly_v1", "mine_v0", add=additions())


def test_only_the_variant_reads_its_kinds():
    components = example("reroll").options["components"]
    assert "A: reroll your die, once a game" in components.describe()
    assert pickle.loads(pickle.dumps(components)) == components
    with pytest.raises(kiddfly.InputError, match=r"card A: effect must be .* not 'reroll'"):
        kiddfly.load_game("freshwater_fly_v1", components=components)
    with pytest.raises(kiddfly.InputError, match="has additions already"):
        kiddfly.variant("reroll_v0", "mine_v0", add=[effect()])


@slow
def test_the_reroll_card():
    game = example("reroll")
    holding = next(state for state in positions(game, 200) if "skill A" in legal(state))
    seat, rolling = holding.current_player(), play(holding, "skill A")
    assert legal(rolling) == {f"reroll {pips}" for pips in range(1, 7)}
    assert [odds for _, odds in rolling.chance_outcomes()] == [1 / 6] * 6
    assert rolling.render().endswith(f"Player {seat} draws for: reroll your die, once a game.")
    assert "using=A" in rolling.to_text()
    assert game.state_from_text(rolling.to_text()) == rolling
    assert game.split_observation(rolling.observation(seat))["using"].argmax() == 1
    rolled = play(rolling, "reroll 5")
    assert " die=5 " in rolled.to_text()
    assert "spent=A" in rolled.to_text()
    assert "Skill A: reroll your die, once a game (spent)" in rolled.render()
    assert holding.picture().tobytes() != rolling.picture().tobytes()
    with pytest.raises(kiddfly.InputError, match="do not fit the effect"):
        game.state_from_text(f"{rolled.to_text()} using=A")
    assert all(require_sound(game, 300)["effect reroll"])


def may_bet(hand):
    return hand.choice <= hand.finesse


def bet(hand):
    """It oversteps every bound, which must harm nothing."""
    wild = (hand.choice + hand.amount) * (1000 if hand.draw else -1000)
    hand.finesse += hand.choice if hand.draw else -hand.choice
    hand.die = hand.fly = hand.drag = hand.reel = hand.extra_strikes = hand.extra_drifts = wild


def set_die(hand):
    hand.die = 1 + 5 * hand.choice


def spare_finesse(catch):
    return catch.finesse // catch.size


def lead(catch):
    return 1000 * (catch.count - catch.best_rival)


@slow
@pytest.mark.parametrize("base", ["freshwater_fly_v1", "freshwater_fly_solo_v0"])
def test_choices_draws_and_goals_together_with_replaced_rules(base):
    additions = [
        NewEffect(
            "bet",
            "bet, at {amount} to 1",
            is_legal=may_bet,
            perform=bet,
            choices=range(4),
            draws=["lose", "win"],
        ),
        NewEffect(
            "set_die",
            "set the die",
            is_legal=lambda hand: hand.die > 0,
            perform=set_die,
            choices=["low", "high"],
        ),
        effect(),
        NewGoal("calm", "each {size} finesse", times_met=spare_finesse),
        NewGoal("lead", "a lead in {of}", times_met=lead),
    ]
    rules = {
        "may_change_die": lambda is_used: True,
        "reel_steps": lambda pips, strength: 2 * pips - strength,
        "finesse_for_resting": lambda pips: pips - 3,
        "meets_most": lambda own, best_rival: own >= best_rival,
    }
    kiddfly.variant(base, "mine_v0", add=additions, **rules)
    box = fly_envs.load_components().to_data()
    box["momentum"] = [
        {"a": {"effect": "Bet", "amount": 2}, "b": {"effect": "bet", "amount": 3}}
    ] * 4
    box["common_goals"] = [{"goal": "calm", "size": 1, "points": 5}]
    game = kiddfly.load_game("mine_v0", components=box, max_rounds=20)
    assert game.new_initial_state().scores()[0] == 5

    holding = next(
        s
        for s in positions(game)
        if "momentum use" in legal(s)
        and "finesse 1," in s.render().partition(f"Player {s.current_player()}:")[2][:30]
    )
    choosing = play(holding, "momentum use")
    assert legal(choosing) == {"choose bet 0", "choose bet 1"}
    assert "5 for each 1 finesse (now 5)" in choosing.render()
    assert choosing.picture(choosing.legal_actions_mask() / 2)
    drawing = play(choosing, "choose bet 1")
    assert "chose 1, and draws for: bet, at" in drawing.render()
    assert game.state_from_text(drawing.to_text()) == drawing
    with pytest.raises(kiddfly.InputError, match="do not fit the effect"):
        game.state_from_text(drawing.to_text().replace("bet:1", "bet:3"))
    won, lost = (play(drawing, f"bet {draw}") for draw in ("win", "lose"))
    assert won.scores()[holding.current_player()] > lost.scores()[holding.current_player()]

    if game.num_players > 1:  # the solo game would compile the same again
        with pytest.warns(UserWarning, match="trained on freshwater_fly_v1"):
            assert_plays(game, 3)

    coverage = require_sound(kiddfly.load_game("mine_v0"), 600)
    for name in (
        "effect bet",
        "effect set_die",
        "effect gamble",
        "goal calm paid",
        "goal lead paid",
    ):
        assert any(coverage[name]), name
