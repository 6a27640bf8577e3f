import pickle

import numpy as np
import pytest
from scipy import stats

import kiddfly
from kiddfly.policies import load_policy
from tests.helpers import play, random_game, short, variant


def test_results_do_not_depend_on_threads_or_on_how_many_games(game):
    one = kiddfly.rollouts(game, games=5000, seed=7, threads=1)
    three = kiddfly.rollouts(game, games=5000, seed=7, threads=3)
    assert np.array_equal(one.returns, three.returns)
    assert np.array_equal(one.decisions, three.decisions)
    assert one.ending_counts == three.ending_counts
    assert np.array_equal(kiddfly.rollouts(game, 50, seed=7).decisions, one.decisions[:50])
    assert not np.array_equal(kiddfly.rollouts(game, 50, seed=8).decisions, one.decisions[:50])
    assert one.returns.shape == (5000, game.num_players)
    assert sum(one.ending_counts.values()) == 5000
    assert one.win_shares().sum() == pytest.approx((one.returns > 0).any(axis=1).mean())


def test_compiled_games_are_as_long_as_games_sampled_in_python(game):
    lengths = kiddfly.rollouts(game, 3000).decisions
    sampled = [sum(s.current_player() >= 0 for s in random_game(game, n)) for n in range(40)]
    assert abs(np.mean(sampled) - lengths.mean()) < 4 * lengths.std() / len(sampled) ** 0.5


def test_truncated_games_have_no_winner(game):
    result = kiddfly.rollouts(short(game), 100)
    assert result.truncated.all()
    assert not result.win_shares().any()


def test_progress_is_reported_and_an_interrupt_stops_the_run():
    counts = []

    def interrupt(done):
        counts.append(done)
        if len(counts) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        kiddfly.rollouts("loyal_captain_v0", 5_000_000, threads=2, progress=interrupt)
    assert 0 < counts[0] < counts[1] < 5_000_000


@pytest.mark.parametrize("name", ["games", "threads", "seed"])
@pytest.mark.parametrize("value", [-1, 1.5, "2"])
def test_bad_arguments_are_named(name, value):
    with pytest.raises(kiddfly.InputError, match=name):
        kiddfly.rollouts("loyal_captain_v0", **{name: value})


CAPTAIN = kiddfly.load_game("loyal_captain_v0")


def test_the_random_policy_through_python_has_the_balance_of_the_compiled_one():
    bot = load_policy("random", CAPTAIN)
    slow = kiddfly.rollouts(
        CAPTAIN, 1500, policy=lambda batch: bot(batch), final_states=True, random_opening=0
    )
    fast, balance = kiddfly.rollouts(CAPTAIN, 100_000).balance(), slow.balance()
    assert balance.decisions.low < fast.decisions.value < balance.decisions.high
    assert balance.win_share[0].low < fast.win_share[0].value < balance.win_share[0].high
    assert slow.returns.tolist() == slow.final_states.returns().tolist()
    assert slow.ending_counts == {
        name: sum(state.ending() == name for state in slow.final_states) for name in fast.endings
    }


@pytest.mark.parametrize("policy", ["random", "greedy"])
def test_games_start_from_the_position_and_do_not_depend_on_threads(policy):
    near_the_limit = variant(CAPTAIN, max_turns=5)
    start = play(near_the_limit.new_initial_state(), "+A", "+B", "+C")
    one, three = (
        kiddfly.rollouts(near_the_limit, 50, 0, n, policy=policy, position=at, final_states=True)
        for n, at in [(1, start), (3, str(start))]
    )
    grandchildren = {
        c.child(a) for c in map(start.child, start.legal_actions()) for a in c.legal_actions()
    }
    assert list(one.final_states) == list(three.final_states)
    assert set(one.final_states) <= grandchildren
    assert one.decisions.tolist() == [2] * 50
    with pytest.raises(kiddfly.InputError, match="a game that is over"):
        kiddfly.rollouts(near_the_limit, position=one.final_states[0])


def test_a_shares_interval_is_wilsons():
    result = kiddfly.rollouts(CAPTAIN, 60)
    expected = stats.binomtest(int((result.returns[:, 0] > 0).sum()), 60).proportion_ci(
        method="wilson"
    )
    assert result.balance().win_share[0][1:] == pytest.approx(expected)


def test_one_game_replayed_is_reported_as_one():
    def first(batch):
        return batch.action_mask.argmax(axis=1)

    bare = pickle.loads(
        pickle.dumps(kiddfly.rollouts(CAPTAIN, 100, policy=first, random_opening=0))
    )
    alone = kiddfly.rollouts(CAPTAIN, 1, policy=first, random_opening=0)
    assert (bare.distinct_games, bare.openings, bare.balance()) == (1, None, alone.balance())
    assert bare.difference(bare).win_share == alone.difference(alone).win_share
    varied = kiddfly.rollouts(CAPTAIN, 100, policy=first)
    assert (varied.distinct_games, varied.openings) == (100, "book-1")


def test_a_policy_that_plays_illegally_is_named():
    def cheat(batch):
        return np.zeros(len(batch), int)

    with pytest.raises(kiddfly.IllegalActionError, match=r"the policy cheat: .* action 0"):
        kiddfly.rollouts(CAPTAIN, 3, policy=cheat)


def test_two_setups_are_compared_game_by_game():
    usual, cut = (kiddfly.rollouts(CAPTAIN, 2000, max_turns=limit) for limit in (400, 60))
    difference = cut.difference(usual)
    paired = stats.ttest_rel(cut.decisions, usual.decisions).confidence_interval()
    assert difference.decisions[1:] == pytest.approx(paired, rel=1e-3)
    assert difference.endings["turn limit"].value == cut.truncated.mean() - usual.truncated.mean()
    assert difference.win_share[0].value == pytest.approx(
        cut.win_shares()[0] - usual.win_shares()[0]
    )
    assert (
        usual.difference(usual).win_share[0].low
        < 0
        < usual.difference(usual).win_share[0].high
        < 0.002
    )
    with pytest.raises(kiddfly.InputError, match="differ in their seed"):
        usual.difference(kiddfly.rollouts(CAPTAIN, 2000, seed=1))


def test_flys_win_rates_by_board_and_rock_card_are_those_of_the_final_states():
    game = kiddfly.load_game("freshwater_fly_v1", players=3)
    result = kiddfly.rollouts(game, 60, threads=2, final_states=True)
    views = game.split_observation(result.final_states.observe(player=0))
    credit = np.maximum(result.returns * 2 + 1, 0) / 3 * ~result.truncated[:, None]
    rates = result.win_rate_by_holding()
    for name, part, index in [("board 2", "board", 1), ("rock C", "rocks", 2)]:
        assert rates[name].value == pytest.approx(credit[views[part][:, :3, index] == 1].mean())
    assert len(rates) == 4 + 16
