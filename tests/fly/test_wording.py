import kiddfly
from kiddfly.authoring import plain_word
from tests.helpers import random_game


def test_american_spellings_are_changed_only_as_whole_words():
    assert plain_word("Hatch Colors") == "hatch_colours"
    assert plain_word("Colorado grayling") == "colorado_grayling"


def test_an_action_may_say_gray():
    state = kiddfly.load_game("freshwater_fly_v1").state_from_text(
        "freshwater_fly_v1 phase=fly dice=1"
    )
    assert state.action_to_string(state.string_to_action("Fly gray")) == "fly grey"


def test_the_last_view_names_the_winner():
    *_, last = random_game(kiddfly.load_game("freshwater_fly_v1", players=3), 0)
    assert f"Player {last.returns().index(1)} wins." in last.render()
