"""A game declares its turn limit once, in `turn_counter`."""

import pytest

import kiddfly
from kiddfly.authoring import COUNT_WIDTH, Definition


def test_the_countdown_attribute_is_refused_with_the_upgrade_step():
    step = "declare the countdown in the TurnCounter that turn_counter returns"
    with pytest.raises(kiddfly.InputError, match=step):

        class Outdated(Definition):
            countdown = ("max_turns", "turns_left")


@pytest.mark.parametrize("game_id", kiddfly.list_games())
def test_the_declared_countdown_shows_the_declared_limit(game_id):
    counter = kiddfly.load_game(game_id).definition.turn_counter()
    game = kiddfly.load_game(game_id, **{counter.limit: 37})
    shown = game.split_observation(game.new_initial_state().observation(0))[counter.countdown]
    assert shown.tolist() == [37, *[0] * (COUNT_WIDTH - 2), 37]
