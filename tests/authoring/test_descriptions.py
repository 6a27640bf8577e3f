"""A third party's game fills the hook for a description. tests/extras/test_td.py trains on it."""

from dataclasses import replace

import numpy as np
import pytest

import kiddfly
from kiddfly import InputError
from kiddfly.authoring import Entities
from kiddfly.core.game import gather_states
from kiddfly.fuzz import fuzz
from kiddfly.policies import Decisions, EntityNetwork, guided_search
from tests.entities import nim_network
from tests.nim import DESCRIBED, SOURCE, nim_from, write_nim
from tests.thicket import Thicket, thicket

CAPTAIN = kiddfly.load_game("loyal_captain_v0")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("a b", 1, 1, ["x"]), "the name of a kind of entity"),
        (("pawns", 0, 1, ["x"]), "the groups of pawns must be"),
        (("pawns", 1, 1.5, ["x"]), "the members of pawns must be"),
        (("pawns", 1, 1, "height"), "must be a list of names"),
        (("pawns", 1, 1, 3), "must be a list of names"),
        (("pawns", 1, 1, ["moves[0]"]), "must be a list of names"),
        (("pawns", 1, 1, ["x", "x[2]"]), "has the feature x already"),
        (("pawns", 1, 1, ["present"]), "has the feature present already"),
        (("pawns", 1, 1, ["x[60]", "y[4]"]), "may have 63 features, not 64"),
    ],
)
def test_a_bad_kind_of_entity_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Entities(*arguments)


def test_features_may_come_from_a_generator():
    assert Entities("pawns", 1, 1, (name for name in "xy")).columns == ["present", "x", "y"]


PAWNS = Entities("pawns", 1, 1, ["x"])


@pytest.mark.parametrize(
    ("rules", "changes", "message"),
    [
        (Thicket.rules, {"description": [PAWNS]}, "both description and describe"),
        (CAPTAIN.rules, {"description": []}, "both description and describe"),
        (CAPTAIN.rules, {"description": ["pawns"]}, "a list of Entities"),
        (CAPTAIN.rules, {"description": PAWNS}, "a list of Entities"),
        (CAPTAIN.rules, {"description": [PAWNS, PAWNS]}, "two kinds of entity named pawns"),
    ],
)
def test_a_bad_description_is_refused(rules, changes, message):
    with pytest.raises(InputError, match=message):
        replace(rules, **changes)


def test_a_game_without_one_says_so():
    with pytest.raises(InputError, match="thicket_v0 has no description"):
        thicket().states(1).describe()
    with pytest.raises(InputError, match="thicket_v0 has no description"):
        EntityNetwork(thicket(), {}, [], [])


@pytest.mark.slow
def test_a_feature_that_is_written_out_of_bounds_is_caught(tmp_path):
    game = nim_from(write_nim(tmp_path, *DESCRIBED, "left[10]", "left[9]"))
    with pytest.raises(IndexError):
        game.states(1).describe()
    assert "out of bounds in describe" in fuzz(game, games=5).failure.message


@pytest.mark.slow
def test_no_loss_is_proved_where_the_model_left_an_action_out(tmp_path):
    """The game calls it pointless to take 3 from 7, though nothing else wins there."""
    rule = "compiled(lambda state, table, action: action == 2 and heap_left(state) == 7)"
    edit = "describe=describe,", f"describe=describe,\n        is_pointless={rule},"
    bounds = "\n    def return_spec(self):\n        return kit.ReturnSpec(True, -1, 1)\n"
    game = nim_from(write_nim(tmp_path, *DESCRIBED, *edit, source=SOURCE + bounds))
    seven = game.new_initial_state().child(1)
    states = gather_states(game, [seven, *map(seven.child, range(3))])
    found = guided_search(Decisions(states, 0), nim_network(game, np.zeros(10)), 500)
    assert found.proved.tolist() == [False, True, True, True]
    assert found.value[1:].tolist() == [1, 1, -1]
