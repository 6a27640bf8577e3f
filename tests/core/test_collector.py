"""The collector, on episodes worked out on paper and on real games."""

from types import SimpleNamespace

import numpy as np
import pytest

import kiddfly
from kiddfly.training import Collector
from kiddfly.training.collector import estimated_rewards
from tests.helpers import short, variant
from tests.thicket import thicket

END, LIMIT = "end", "limit"


class Scripted(kiddfly.BatchEnv):
    """One game that follows a script of (player, value, rewards[, ending]).

    An observation is just the value that `read_value` gives it.
    """

    def __init__(self, script, final_values=None):
        self.script, self.place = script, 0
        self.finals = final_values or [0] * len(script[0][2])
        pool = [SimpleNamespace(num_players=len(self.finals))]
        self._episodes = SimpleNamespace(has_begun=True, everyone=np.zeros(1, np.int64), pool=pool)

    def shown(self, rewards, ending=None):
        player, value, *_ = self.script[self.place % len(self.script)]
        return kiddfly.BatchStep(
            np.array([[value]], np.int8),
            np.ones((1, 1), np.int8),
            np.array([player]),
            np.array([rewards], float),
            np.array([ending == END]),
            np.array([ending == LIMIT]),
            np.array(self.finals, np.int8).reshape(1, -1, 1),
        )

    def observe(self):
        return self.shown([0] * len(self.finals))

    def step(self, actions):
        self.place += 1
        return self.shown(*self.script[(self.place - 1) % len(self.script)][2:])


def read_value(observation, mask):
    return np.zeros(len(mask), int), np.zeros(len(mask)), observation[:, 0]


def table(rollout):
    columns = (rollout.player, rollout.value, rollout.reward, rollout.advantage)
    assert (rollout.value_target == rollout.value + rollout.advantage).all()
    return list(zip(*[column.tolist() for column in columns], strict=True))


# Seat 0 decides twice in a row, and is paid during seat 1's turns.
DUEL = [
    (0, 2, [0, 0]),
    (0, 4, [1, -1]),
    (1, 6, [2, -2]),
    (0, 8, [0, 0]),
    (1, 2, [-4, 4], END),
]


def test_each_seat_gets_its_own_transitions():
    rollout = Collector(Scripted(DUEL), gamma=0.5, gae_lambda=0.5).collect(read_value, 5)
    assert table(rollout) == [
        (0, 2, 0, 0 + 4 / 2 - 2 + 0 / 4),
        (0, 4, 1 + 2, 3 + 8 / 2 - 4 - 12 / 4),
        (1, 6, -2, -2 + 2 / 2 - 6 + 2 / 4),  # not the -1 that came before it had moved
        (0, 8, -4, -4 - 8),
        (1, 2, 4, 4 - 2),
    ]
    assert (rollout.games_ended, rollout.games_truncated) == (1, 0)


def test_a_cut_bootstraps_from_each_seats_latest_decision_which_comes_later():
    collector = Collector(Scripted(DUEL), gamma=1, gae_lambda=1)
    assert table(collector.collect(read_value, 2)) == [(0, 2, 0, 4 - 2)]
    assert table(collector.collect(read_value, 1)) == []
    assert table(collector.collect(read_value, 1)) == [(0, 4, 1 + 2, 3 + 8 - 4)]
    assert sorted(table(collector.collect(read_value, 1))) == [
        (0, 8, -4, -4 - 8),
        (1, 2, 4, 4 - 2),
        (1, 6, -2, -2 + 4 - 6),
    ]


def test_nothing_leaks_from_one_game_into_the_next():
    once = table(Collector(Scripted(DUEL)).collect(read_value, 5))
    assert table(Collector(Scripted(DUEL)).collect(read_value, 10)) == once * 2


def test_three_players_one_of_whom_is_out_early():
    script = [(2, 1, [0, 0, 0]), (0, 2, [0, 0, 0]), (1, 3, [0, 0, 0]), (0, 4, [1, -0.5, -0.5], END)]
    rollout = Collector(Scripted(script), gae_lambda=0.5).collect(read_value, 4)
    assert table(rollout) == [
        (2, 1, -0.5, -0.5 - 1),
        (0, 2, 0, 4 - 2 - 3 / 2),
        (1, 3, -0.5, -0.5 - 3),
        (0, 4, 1, 1 - 4),
    ]


def test_four_players_paid_on_every_turn():
    script = [(seat, 0, [3 if other == seat else -1 for other in range(4)]) for seat in range(4)]
    script[-1] += (END,)
    rollout = Collector(Scripted(script)).collect(read_value, 4)
    assert rollout.reward.tolist() == rollout.advantage.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("ending", "requested", "advantages"),
    [(LIMIT, False, [-2, -4]), (LIMIT, True, [10 / 2 - 2, 20 / 2 - 4]), (END, True, [-2, -4])],
)
def test_the_limit_is_bootstrapped_only_on_request(ending, requested, advantages):
    batch = Scripted([(0, 2, [0, 0]), (1, 4, [0, 0], ending)], final_values=[10, 20])
    rollout = Collector(batch, gamma=0.5, bootstrap_truncated=requested).collect(read_value, 2)
    assert rollout.advantage.tolist() == advantages
    assert (rollout.games_ended, rollout.games_truncated) == (1, ending == LIMIT)


def read_both_values(observation, mask):
    """The mover's value, and half as much for the other seat."""
    return *read_value(observation, mask)[:2], observation * [1, 0.5]


def test_with_every_seats_value_a_transition_is_one_decision():
    collector = Collector(Scripted(DUEL), gamma=0.5, gae_lambda=0)
    assert table(collector.collect(read_both_values, 3)) == [
        (0, [2, 1], [0, 0], [4 / 2 - 2, 2 / 2 - 1]),
        (0, [4, 2], [1, -1], [1 + 3 / 2 - 4, -1 + 6 / 2 - 2]),
    ]
    assert table(collector.collect(read_both_values, 2)) == [
        (1, [6, 3], [-2, 2], [-2 + 4 / 2 - 6, 2 + 8 / 2 - 3]),
        (0, [8, 4], [0, 0], [1 / 2 - 8, 2 / 2 - 4]),
        (1, [2, 1], [4, -4], [4 - 2, -4 - 1]),
    ]


@pytest.mark.parametrize(("requested", "last"), [(False, [-1 - 4, 1 - 2]), (True, [0, 0])])
def test_every_seats_last_value_stands_at_the_limit_on_request(requested, last):
    batch = Scripted([(0, 2, [0, 0]), (1, 4, [1, -1], LIMIT)], final_values=[10, 20])
    collector = Collector(batch, gae_lambda=1, bootstrap_truncated=requested)
    first = [2 - 2 + last[1], 4 - 1 + last[0]]
    assert collector.collect(read_both_values, 2).advantage.tolist() == [first, last]


def test_with_no_discount_the_targets_are_every_seats_rewards_to_the_end():
    def actor(observation, mask):
        return mask.argmax(axis=1), np.zeros(4), rng.normal(size=(4, 3))

    rng, game = np.random.default_rng(0), thicket(players=3, depth=5, dice=1)
    batch, twin = (kiddfly.BatchEnv(game, 4, seed=0) for _ in range(2))
    rollout = Collector(batch, gae_lambda=1, heuristic=1).collect(actor, 5)
    twin.reset()
    rewards = [twin.step(actions).rewards for actions in rollout.action.reshape(5, 4)]
    assert (len(rollout), rollout.games_ended) == (20, 4)
    for row, (index, player) in enumerate(zip(rollout.game_index, rollout.player, strict=True)):
        to_come = sum(rewards[row // 4 :])[index]
        assert rollout.value_target[row] == pytest.approx(np.roll(to_come, -player), abs=1e-5)


def by_position(observation, mask):
    """Play and values that vary, yet depend on nothing but the observation."""
    weights = np.random.default_rng(0).integers(1000, size=(observation.shape[1], mask.shape[1]))
    noise = (observation @ weights.astype(float)) % 997 / 997
    return np.where(mask, noise, -1).argmax(axis=1), -noise[:, 1], noise[:, 0]


def walk(game, steps):
    """For each game and seat: every decision's observation and action, and the rewards after it."""
    batch, lives = kiddfly.BatchEnv(game, 3, seed=5), {}
    step, latest = batch.reset(), {}
    for _ in range(steps):
        actions = by_position(step.observation, step.action_mask)[0]
        for index, seat in enumerate(step.player):
            latest[index, seat] = [step.observation[index].tobytes(), actions[index], 0.0]
            lives.setdefault((index, seat), []).append(latest[index, seat])
        step = batch.step(actions)
        for index, seat in list(latest):
            latest[index, seat][2] += step.rewards[index, seat]
            if step.terminated[index] or step.truncated[index]:
                del latest[index, seat]
    return {key: life[:-1] if key in latest else life for key, life in lives.items()}


@pytest.mark.parametrize("copy", [True, False])
def test_however_real_games_are_cut_each_decision_comes_once(game, copy):
    dense = "reward" in game.options
    game = variant(game, **({"reward": "score", "max_rounds": 4} if dense else {"max_turns": 90}))
    collector, lives = Collector(kiddfly.BatchEnv(game, 3, seed=5, copy=copy)), {}
    rollouts = [collector.collect(by_position, steps) for steps in (1, 2, 7, 40, 400)]
    for rollout in rollouts:
        assert rollout.action_mask[np.arange(len(rollout)), rollout.action].all()
        for row, key in enumerate(zip(rollout.game_index, rollout.player, strict=True)):
            seen = rollout.observation[row].tobytes()
            reward = pytest.approx(rollout.reward[row], abs=1e-6)
            lives.setdefault(key, []).append([seen, rollout.action[row], reward])
    assert lives == walk(game, 450)
    assert rollouts[-1].games_ended >= 3


def test_the_limit_is_valued_from_each_seats_final_observation(game):
    batch, twin = (kiddfly.BatchEnv(short(game), 1, seed=0) for _ in range(2))
    step, steps = twin.reset(), 0
    while not step.truncated[0]:
        step, steps = twin.step(by_position(step.observation, step.action_mask)[0]), steps + 1
    masks = np.ones((game.num_players, game.num_distinct_actions()))
    finals = by_position(step.final_observation[0], masks)[2]
    rollout = Collector(batch, gae_lambda=1, bootstrap_truncated=True).collect(by_position, steps)
    assert rollout.value_target == pytest.approx(finals[rollout.player], abs=1e-6)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda actions, logs, values: actions, "must return three arrays"),
        (lambda actions, logs, values: (actions + 54, logs, values), "at index 0"),
        (lambda actions, logs, values: (actions, logs[:1], values), r"must have shape \(4,\)"),
        (lambda actions, logs, values: (actions, logs, values * np.nan), "values must be finite"),
        (lambda actions, logs, values: (actions, logs, np.zeros((4, 3))), r"have shape \(4,\)"),
        (lambda actions, logs, values: (actions, logs, np.zeros((4, 2))), "keep the shapes"),
        (lambda *answer: (*answer, {"new": np.zeros(4)}), "keep the shapes"),
        (lambda *answer: (*answer, {"short": np.zeros(3)}), "'short' must have 4 rows"),
        (lambda *answer: (*answer, np.zeros(4)), "extras must be a dict"),
    ],
)
def test_a_bad_answer_loses_nothing(spoil, message):
    collector, undisturbed = (
        Collector(kiddfly.BatchEnv("loyal_captain_v0", 4, seed=0)) for _ in range(2)
    )
    calls = iter(range(99))

    def fails_later(observation, mask):
        answer = by_position(observation, mask)
        return spoil(*answer) if next(calls) == 5 else answer

    with pytest.raises(kiddfly.InputError, match=message):
        collector.collect(fails_later, 10)
    assert table(collector.collect(by_position, 5)) == table(undisturbed.collect(by_position, 10))


def test_extras_stay_with_their_decisions():
    def actor(observation, mask):
        return *by_position(observation, mask), {"seen": observation}

    collector = Collector(kiddfly.BatchEnv("madagascar_v0", 4, seed=0, copy=False, players=3))
    for steps in (3, 1, 9):
        rollout = collector.collect(actor, steps)
        assert np.array_equal(rollout.extras["seen"], rollout.observation)
    assert repr(rollout).startswith(f"<Rollout of {len(rollout)} transitions; 0 games ended")
    assert repr(collector).startswith("<Collector in 4 games of madagascar_v0(players=3")


@pytest.mark.parametrize("values_all", [False, True])
def test_shaping_pays_the_heuristic_once_where_a_transition_ends(values_all):
    def actor(observation, mask):
        actions, log_probs, values = by_position(observation, mask)
        estimates.append(estimated_rewards(batch.states)[0])
        players.append(batch.states.current_player()[0])
        values = np.zeros((1, 3)) if values_all else values
        return actions, log_probs, values, {"time": [len(players) - 1]}

    batch, estimates, players = kiddfly.BatchEnv("madagascar_v0", 1, seed=0, players=3), [], []
    rollout = Collector(batch, gamma=0.75, heuristic=0.5).collect(actor, 40)
    assert (rollout.games_ended, rollout.reward.any()) == (0, True)
    for time, seat, reward in zip(
        rollout.extras["time"], rollout.player, rollout.reward, strict=True
    ):
        if values_all:
            expected = np.roll(estimates[time + 1], -seat)
        else:
            expected = estimates[players.index(seat, time + 1)][seat]
        assert reward == pytest.approx(0.5 * (1 - 0.75) * expected, abs=1e-6)


def test_openings_vary_the_first_positions_that_the_actor_sees():
    def distinct(opening):
        def actor(observation, mask):
            seen.append(np.unique(observation, axis=0))
            return by_position(observation, mask)

        batch, seen = kiddfly.BatchEnv("loyal_captain_v0", 200, seed=0), []
        Collector(batch, opening=opening).collect(actor, 1)
        return len(seen[0])

    assert distinct(0) == 1
    assert distinct(8) > 120


def test_old_decisions_are_never_joined_to_other_games():
    collector = Collector(batch := kiddfly.BatchEnv("loyal_captain_v0", 4, seed=0))
    collector.collect(by_position, 5)
    batch.reset()
    with pytest.raises(kiddfly.InputError, match="the batch has moved on"):
        collector.collect(by_position, 5)


def test_bad_settings_are_named():
    batch = kiddfly.BatchEnv("loyal_captain_v0", 4, seed=0)
    with pytest.raises(kiddfly.InputError, match="batch must be a BatchEnv"):
        Collector(batch.game)
    with pytest.raises(kiddfly.InputError, match="gae_lambda must be a number from 0 to 1"):
        Collector(batch, gae_lambda=float("nan"))
    with pytest.raises(kiddfly.InputError, match="heuristic must be a number from 0 to 1"):
        Collector(batch, heuristic=2)
    with pytest.raises(kiddfly.InputError, match="opening must be a whole number"):
        Collector(batch, opening=-1)
    with pytest.raises(kiddfly.InputError, match="steps must be a whole number"):
        Collector(batch).collect(by_position, 0)
