"""Lists of opponents, in the Gymnasium environments and the collector."""

import pickle
from collections import defaultdict, namedtuple

import numpy as np
import pytest

import kiddfly
from kiddfly import IllegalActionError, InputError
from kiddfly.envs.versus import Versus
from kiddfly.policies import Network, load_policy
from kiddfly.training import Collector
from tests.helpers import CAPTAIN_MLP, variant

CAPTAIN = kiddfly.load_game("loyal_captain_v0", max_turns=40)
GAMES = 6


class Spy:
    """It plays the first legal action, and notes in which games it was asked."""

    def __init__(self, name, asked):
        self.name, self.asked = name, asked

    def __call__(self, batch):
        self.asked.extend((index, self.name) for index in batch.game_index.tolist())
        return batch.action_mask.argmax(axis=1)


def first_legal(observation, mask):
    return mask.argmax(axis=1), np.zeros(len(mask)), np.zeros(len(mask))


def last_legal(masks):
    return masks.shape[-1] - 1 - masks[..., ::-1].argmax(axis=-1)


def steps_of(envs, count):
    return [envs.step(last_legal(envs.action_masks()))[0].tobytes() for _ in range(count)]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_an_episode_keeps_its_opponent_while_the_list_changes(mode):
    asked, by_episode = [], defaultdict(set)
    a, b, c = (Spy(name, asked) for name in "abc")
    # From seat 0 the learner moves first, so a reset asks nobody.
    envs = kiddfly.GymVectorEnv(CAPTAIN, GAMES, opponent=[a, b], seat=0, autoreset_mode=mode)
    envs.reset(seed=0)
    episode, lists = np.zeros(GAMES, int), {37: [c], 91: [a, c], 150: b}
    for step in range(200):
        if step in lists:
            envs.set_opponent(lists[step])
        names = envs.opponent_name
        _, _, terminated, truncated, _ = envs.step(last_legal(envs.action_masks()))
        for index, name in asked:
            assert name == names[index]
            by_episode[index, episode[index]].add(name)
        asked.clear()
        episode += terminated | truncated
        if mode == "Disabled" and (terminated | truncated).any():
            envs.reset(options={"reset_mask": terminated | truncated})
    assert {"".join(names) for names in by_episode.values()} == {"a", "b", "c"}
    assert envs.get_attr("opponent_name") == ("b",) * GAMES


def test_the_draw_depends_on_the_seed_and_favours_one_that_is_listed_again():
    opponents = ["random", "greedy", "greedy", "greedy"]
    envs, alone = (
        kiddfly.GymVectorEnv(CAPTAIN, 400, opponent=opponents),
        kiddfly.GymEnv(CAPTAIN, opponent=opponents),
    )
    envs.reset(seed=10)
    assert 270 < envs.opponent_name.count("greedy") < 330
    for index in range(8):
        alone.reset(seed=10 + index)
        assert alone.opponent_name == envs.opponent_name[index]


def test_a_list_of_one_plays_as_that_opponent_does_and_so_does_a_change_to_it():
    plain, listed, changed = (
        kiddfly.GymVectorEnv(CAPTAIN, GAMES, opponent=opponent)
        for opponent in ("random", ["random"], "random")
    )
    for envs in (plain, listed, changed):
        envs.reset(seed=3)
    changed.set_opponent("random")
    assert steps_of(plain, 60) == steps_of(listed, 60) == steps_of(changed, 60)


@pytest.mark.parametrize("count", [1, GAMES])
def test_opponents_play_inside_the_step_as_they_do_when_python_asks_them(count):
    pool = [variant(CAPTAIN, deck="wheel", max_turns=15), CAPTAIN]
    mlp, baseline = load_policy(CAPTAIN_MLP, pool), load_policy("baseline", pool)
    spy = Spy("spy", [])
    lists = (
        [mlp, "greedy", baseline.replace(temperature=1), spy],
        [baseline, mlp.replace(temperature=0)],
    )
    inside, outside = (
        kiddfly.GymVectorEnv(pool, count, opponent=lists[0], record=record)
        for record in (False, True)
    )
    for envs in (inside, outside):
        envs.reset(seed=1)
    assert steps_of(inside, 150) == steps_of(outside, 150)
    for envs in (inside, outside):
        envs.set_opponent(lists[1])
    assert steps_of(inside, 100) == steps_of(outside, 100)
    assert spy.asked
    assert all(each.in_step(inside.pool, count) for each in lists[1])


def test_a_step_that_is_interrupted_between_two_bots_moves_no_game(monkeypatch):
    envs = kiddfly.GymVectorEnv(CAPTAIN, GAMES, opponent=["random", "greedy"])
    envs.reset(seed=0)
    before, play = envs.game_states, Versus.play

    def play_some(versus, chosen, commands):
        monkeypatch.undo()
        play(versus, chosen[:2], commands[:2])
        raise KeyboardInterrupt

    monkeypatch.setattr(Versus, "play", play_some)
    with pytest.raises(KeyboardInterrupt):
        steps_of(envs, 1)
    assert envs.game_states == before


def test_a_network_whose_sums_overflow_is_refused_as_an_opponent_too():
    (size,), actions = CAPTAIN.observation_shape, CAPTAIN.num_distinct_actions()
    huge = Network(CAPTAIN, [(np.full((actions, size), 1e38), np.zeros(actions))])
    with pytest.raises(InputError, match="not finite"):
        kiddfly.GymEnv(CAPTAIN, opponent=huge, seat=1).reset(seed=0)


def test_a_pickle_keeps_each_episodes_opponent_though_its_file_is_gone(tmp_path):
    load_policy("baseline", CAPTAIN).save(file := tmp_path / "old.npz")
    envs = kiddfly.GymVectorEnv(CAPTAIN, GAMES, opponent=[str(file), "random"])
    envs.reset(seed=0)
    envs.set_opponent(["greedy"])
    file.unlink()
    copy = pickle.loads(pickle.dumps(envs))
    assert set(copy.opponent_name) == {str(file), "random"}
    assert steps_of(copy, 60) == steps_of(envs, 60)


@pytest.mark.parametrize(
    ("opponent", "message"),
    [([], "at least one"), (["greedy", "grredy"], "unknown policy"), ([None], "needs an opponent")],
)
def test_a_bad_list_is_refused_and_changes_nothing(opponent, message):
    env = kiddfly.GymEnv(CAPTAIN, opponent="mcts:3")
    with pytest.raises(InputError, match=message):
        env.set_opponent(opponent)
    env.reset(seed=0)
    assert env.opponent_name == "mcts:3"


def test_a_policy_that_is_a_tuple_is_no_list():
    class Last(namedtuple("Last", "setting")):
        def __call__(self, batch):
            return last_legal(batch.action_mask)

    env = kiddfly.GymEnv(CAPTAIN, opponent=Last(0.1), seat=1)
    env.reset(seed=0)
    assert env.opponent_name == "Last"


# The collector


def episodes_of(batch, collector, steps):
    """The record of each game that ends, with the transitions and the opponent that it had."""
    rows, records = defaultdict(list), defaultdict(list)
    for _ in range(steps):
        before = batch._episodes.games.slots["episodes"].copy()
        names = collector.opponent_name
        rollout = collector.collect(first_legal, 1)
        for row, index in enumerate(rollout.game_index.tolist()):
            rows[index].append((rollout.player[row], rollout.reward[row]))
        for index in np.flatnonzero(batch._episodes.games.slots["episodes"] > before).tolist():
            if before[index]:
                records[index].append(batch.game_record(index, previous=True))
                yield records[index][-1], rows.pop(index), names[index]


def test_against_an_opponent_the_actor_has_one_seat_and_all_of_its_rewards():
    game = kiddfly.load_game("freshwater_fly_v1", players=3, reward="score", max_rounds=3)
    batch = kiddfly.BatchEnv(game, GAMES, seed=0, record=True)
    seats, returns = set(), set()
    for record, rows, name in episodes_of(batch, Collector(batch, opponent="greedy"), 120):
        (seat,) = {player for player, _ in rows}
        states = list(record.states())
        own = [state for state in states if state.current_player() == seat]
        assert (name, len(rows)) == ("greedy", len(own))
        earned = states[-1].returns()[seat] - own[0].returns()[seat]
        assert sum(reward for _, reward in rows) == pytest.approx(earned)
        seats.add(seat)
        returns.add(earned)
    assert seats == {0, 1, 2}
    assert len(returns) > 3


def test_none_in_a_list_is_self_play_and_an_episode_under_way_stays_so():
    batch = kiddfly.BatchEnv(CAPTAIN, GAMES, seed=0, record=True)
    collector = Collector(batch)
    list(episodes_of(batch, collector, 3))
    collector.set_opponent([None, "random"])
    assert collector.opponent_name == [None] * GAMES
    seats = {(name, len(dict(rows))) for _, rows, name in episodes_of(batch, collector, 150)}
    assert seats == {(None, 2), ("random", 1)}


def test_the_limit_is_bootstrapped_when_an_opponents_move_reaches_it():
    def actor(observation, mask):
        return mask.argmax(axis=1), np.zeros(len(mask)), np.full(len(mask), 0.5)

    batch = kiddfly.BatchEnv(variant(CAPTAIN, max_turns=4), GAMES, seed=0)
    rollout = Collector(batch, opponent="random", bootstrap_truncated=True).collect(actor, 6)
    assert rollout.games_truncated == 3 * GAMES
    assert set(rollout.player) == {0, 1}
    assert (rollout.value_target == 0.5).all()


def test_a_collector_survives_a_failing_opponent_and_a_pickle():
    calls = []

    def flaky(batch):
        calls.append(len(batch))
        return batch.action_mask.argmax(axis=1) if len(calls) != 9 else np.full(len(batch), 99)

    failing, steady = (
        Collector(kiddfly.BatchEnv(CAPTAIN, GAMES, seed=0), opponent=opponent)
        for opponent in (flaky, Spy("steady", []))
    )
    with pytest.raises(IllegalActionError, match="the opponent flaky"):
        failing.collect(first_legal, 30)
    done = len(failing._steps)
    steady = pickle.loads(pickle.dumps(steady))
    expected, got = steady.collect(first_legal, 30), failing.collect(first_legal, 30 - done)
    assert np.array_equal(expected.observation, got.observation)
    copy = pickle.loads(pickle.dumps(steady))
    assert np.array_equal(*[each.collect(first_legal, 30).reward for each in (copy, steady)])
