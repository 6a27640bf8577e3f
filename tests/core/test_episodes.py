"""The one owner of running games, in the ways that no environment yet uses it."""

import pickle

import numpy as np
import pytest

import kiddfly
from kidd_envs import random_deck
from kiddfly.core.episodes import Episodes
from kiddfly.support.arrays import byte_rows

QUEDAH = "quedah_merchant_v0"


def slots(*numbers):
    return np.array(numbers, np.int64)


def started(pool, count, **settings):
    episodes = Episodes(pool, count, **settings)
    episodes.deal(episodes.everyone, 5, episodes.everyone)
    episodes.start(episodes.everyone)
    return episodes


def play(episodes, chosen, steps):
    for _ in range(steps):
        episodes.play(chosen, episodes.random_actions(chosen))


def positions(episodes):
    return [episodes.state(index) for index in episodes.everyone]


def test_quedah_slots_that_are_not_chosen_stay_as_they_are():
    game = kiddfly.load_game(QUEDAH)
    some, every = started([game], 4, restarts=True), started([game], 4, restarts=True)
    before, shown = positions(some), byte_rows(some.report.views).copy()
    play(some, slots(3, 1), 30)
    play(every, every.everyone, 30)
    assert positions(some)[::2] == before[::2]
    assert np.array_equal(byte_rows(some.report.views)[::2], shown[::2])
    assert positions(some)[1::2] == positions(every)[1::2] != before[1::2]
    play(some, slots(0, 2), 30)
    assert positions(some) == positions(every)


def test_quedah_a_chosen_deal_is_the_same_game_in_any_slot():
    game = kiddfly.load_game(QUEDAH)
    usual, dealt = started([game], 8, restarts=True), Episodes([game], 3, restarts=True)
    dealt.deal(dealt.everyone, 5, [7, 2, 7])
    dealt.start(dealt.everyone)
    play(usual, usual.everyone, 30)
    play(dealt, dealt.everyone, 30)
    assert positions(dealt) == [usual.state(7), usual.state(2), usual.state(7)]
    assert usual.state(7) != usual.state(2)


def test_quedah_each_slot_can_play_on_its_own_deck():
    pool = [kiddfly.load_game(QUEDAH, deck=random_deck(seed)) for seed in range(3)]
    mixed = Episodes(pool, 3, record=True, restarts=True)
    mixed.deal(mixed.everyone, 5, mixed.everyone)
    mixed.start(mixed.everyone, positions=[game.new_initial_state() for game in reversed(pool)])
    play(mixed, mixed.everyone, 10)
    mixed = pickle.loads(pickle.dumps(mixed))
    play(mixed, mixed.everyone, 10)
    for index, game in enumerate(reversed(pool)):
        alone = started([game], 3, restarts=True)
        play(alone, alone.everyone, 20)
        assert mixed.state(index) == alone.state(index) == mixed.record(index).final_state()
        assert mixed.report.views[index] == alone.report.views[index]
    assert mixed.places(mixed.everyone).tolist() == [2, 1, 0]


@pytest.mark.parametrize(("other", "options"), [(QUEDAH, {}), ("madagascar_v0", {"players": 3})])
def test_games_of_other_shapes_cannot_share_a_batch(other, options):
    pool = [kiddfly.load_game("madagascar_v0"), kiddfly.load_game(other, **options)]
    with pytest.raises(kiddfly.InputError, match=f"{other}.* cannot be played in one batch"):
        Episodes(pool, 2)


@pytest.mark.parametrize("given", ["loyal_captain_v0", kiddfly.load_game("loyal_captain_v0")])
def test_every_interface_takes_options_as_keywords(given):
    game = kiddfly.load_game("loyal_captain_v0", max_turns=3)
    for make in (kiddfly.AECEnv, kiddfly.BatchEnv, kiddfly.GymEnv, kiddfly.GymVectorEnv):
        assert make(given, max_turns=3).game == game
        with pytest.raises(kiddfly.InputError, match="no option 'max_turn'"):
            make(given, max_turn=3)
    assert kiddfly.rollouts(given, 5, max_turns=3).decisions.tolist() == [3] * 5
    with pytest.raises(kiddfly.InputError, match="no option 'max_turn'"):
        kiddfly.rollouts(given, max_turn=3)
