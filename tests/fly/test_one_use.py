"""A skill with `once = true` can be used only once in a game."""

import pytest

import kiddfly
from fly_envs import load_components
from tests.fly.scenarios import expect, load, offered, position, seen, with_rocks
from tests.helpers import play

GAIN = {"effect": "finesse", "amount": 1}
BOX = with_rocks(A={**GAIN, "once": True}, B=GAIN)


def test_it_stays_spent_when_another_skill_comes_back():
    state = play(
        position("dice=6*3 p0.rocks=A,B p0.finesse=0", components=BOX), "skill A", "skill B"
    )
    state = play(state, "take 6", "rest", "end", "take 6", "rest", "end")
    expect(state, "player=0 spent=A skills_used=-")
    state = state.game.state_from_text(state.to_text().replace("p0.finesse=4", "p0.finesse=0"))
    assert offered(state, "skill") == {"B"}
    assert seen(state, 1)["skills_used"][:2] == [1, 0]
    assert "Skill A: finesse 1, once a game (spent)" in state.render()


def test_the_constants_tell_it_from_a_lasting_skill():
    assert seen(position(components=BOX))["rock_skills"][:2] == [[1, 1, 8], [1, 1, 0]]


def test_it_is_kept_in_the_components_data():
    components = load_components(BOX)
    assert components.one_use == {"A"}
    assert (
        load_components(components.to_data())
        == components
        != load_components(with_rocks(A=GAIN, B=GAIN))
    )


@pytest.mark.parametrize("text", ["spent=A", "p0.rocks=B spent=B", "p0.rocks=A skills_used=A"])
def test_a_position_must_say_truly_what_is_spent(text):
    with pytest.raises(kiddfly.InputError, match="`spent` must list"):
        position(text, components=BOX)


@pytest.mark.parametrize(
    ("card", "cause"),
    [
        ({**GAIN, "once": "no"}, "once must be true or false"),
        ({"goal": "first_to_finish", "points": 1, "once": True}, "once"),
    ],
)
def test_once_is_a_flag_on_a_skill(card, cause):
    with pytest.raises(kiddfly.InputError, match=cause):
        load(components=with_rocks(A=card))
