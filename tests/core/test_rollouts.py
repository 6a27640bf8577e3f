import numpy as np
import pytest

import kiddfly
from tests.helpers import random_game, short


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
