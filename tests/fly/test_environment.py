"""The environment's dice, its rewards and its last info."""

import copy
import math
import random
from collections import Counter

import numpy as np
import pytest

from fly_envs import freshwater_fly_v1
from tests.fly.scenarios import (
    ON_GREEN,
    STANDIN,
    THREE_MATCHES,
    box,
    field,
    load,
    odds,
    position,
)
from tests.helpers import play, step_randomly

SAMPLES = 1500


def started(state, seed=0):
    env = freshwater_fly_v1.env(**state.game.options)
    env.reset(seed=seed, options={"state": state})
    return env


def step(env, text):
    env.step(env.unwrapped.game_state.string_to_action(text))


def assert_sampled_from(counts, expected):
    assert set(counts) == set(expected)
    for outcome, p in expected.items():
        assert abs(counts[outcome] - SAMPLES * p) <= 4 * math.sqrt(SAMPLES * p * (1 - p)), outcome


def test_sampled_casts_hook_a_quarter_a_half_and_a_quarter():
    state = position(f"{THREE_MATCHES} p0.finesse=0")
    cast, drift = state.string_to_action("cast 3"), 14
    assert state.action_to_string(drift) == "drift 3"
    env, drifts_made = started(state), Counter()
    for _ in range(SAMPLES):
        env.reset(options={"state": state})
        env.step(cast)
        drifts = 0
        while env.agent_selection == "player_0":
            env.step(drift)
            drifts += 1
        drifts_made[drifts] += 1
    assert_sampled_from(drifts_made, {0: 1 / 4, 1: 1 / 2, 2: 1 / 4})


HOOKED = f"stage=used {ON_GREEN} cast=3.1"
FEW_TOKENS = "discards=orange*10,grey*10,yellow*10,blue*4,green*9,brown*4"


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("phase=roll dice=1*6", "dice"),
        (f"phase=hatch rounds=1 dice=- tile7=blue*3 {FEW_TOKENS}", "bag"),
        ("phase=fish stage=used cast=3.3 tile3=blue river=3.3:brook/green", "line_points"),
        (f"phase=rock {HOOKED}", "unseen_rocks"),
        (f"phase=restock {HOOKED}", "deck"),
    ],
    ids=["roll", "hatch", "fish", "rock", "deal"],
)
def test_the_environment_draws_with_the_odds_of_chance_outcomes(text, part):
    state = position(text)
    where = state.game.observation_parts[part]
    expected = {play(state, t).observation(0)[where].tobytes(): p for t, p in odds(state).items()}
    assert len(expected) == len(odds(state)) > 1
    env, counts = started(state), Counter()
    for _ in range(SAMPLES):
        env.reset(options={"state": state})
        counts[env.state()[where].tobytes()] += 1
    assert_sampled_from(counts, expected)


def test_neither_a_clone_nor_an_observation_foretells_the_dice():
    state = position(THREE_MATCHES)
    futures = set()
    for seed in range(20):
        env = started(state, seed)
        clone = env.unwrapped.game_state.clone()
        assert (clone, hash(clone), clone.to_text()) == (state, hash(state), state.to_text())
        assert env.observe("player_0")["observation"].tolist() == state.observation(0).tolist()
        step(env, "cast 3")
        futures.add(field(env.unwrapped.game_state, "p0.line") == "-")
    assert futures == {True, False}


def test_searching_a_clone_does_not_disturb_the_dice():
    env = started(position(THREE_MATCHES))
    twin = copy.deepcopy(env)
    play(env.unwrapped.game_state, "cast 3", "strike hit", "fish 2/8")
    assert step_randomly(env, random.Random(0), 60) == step_randomly(twin, random.Random(0), 60)


@pytest.mark.parametrize("players", [2, 4])
def test_an_observation_holds_nothing_that_the_public_position_does_not(players):
    env, rng = freshwater_fly_v1.env(players=players), random.Random(0)
    env.reset(seed=1)
    for _ in range(60):
        step_randomly(env, rng, 3)
        public = env.game.state_from_text(env.unwrapped.game_state.to_text())
        for seat, agent in enumerate(env.agents):
            assert np.array_equal(env.observe(agent)["observation"], public.observation(seat))


def test_the_order_of_the_fish_in_the_file_is_not_the_order_of_a_deck():
    def episode(fish):
        env = freshwater_fly_v1.env(components=box(fish=fish))
        env.reset(seed=0)
        return step_randomly(env, random.Random(0), 100)

    assert episode(STANDIN["fish"]) == episode(STANDIN["fish"][::-1])


def play_out(env, seed):
    """What `last()` paid each agent in all, and the last info."""
    rng, paid = random.Random(seed), Counter()
    env.reset(seed=seed)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, info = env.last()
        paid[agent] += reward
        over = terminated or truncated
        env.step(None if over else rng.choice(np.flatnonzero(observation["action_mask"])))
    return [paid[agent] for agent in env.possible_agents], info


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize(("max_rounds", "ending"), [(1000, "seventh fish"), (8, "round limit")])
def test_score_rewards_add_up_to_the_score_less_the_others_mean(players, max_rounds, ending):
    env = freshwater_fly_v1.env(players=players, max_rounds=max_rounds, reward="score")
    paid, info = play_out(env, seed=3)
    scores = info["scores"]
    assert env.game_state.ending() == ending
    assert len(set(scores)) > 1
    assert paid == pytest.approx([s - (sum(scores) - s) / (players - 1) for s in scores])


def test_a_score_reward_reaches_the_players_who_are_not_moving():
    env = started(position(f"{ON_GREEN} die=6 dice=1*3", players=3, reward="score"))
    step(env, "reel")
    assert env.rewards == {"player_0": 3, "player_1": -1.5, "player_2": -1.5}
    collected = []
    for _ in range(2):
        collected.append((env.agent_selection, env.last()[1]))
        step(env, "take 1")
        assert env.last()[1] == 0
        step(env, "cast 1")
    assert collected == [("player_1", -1.5), ("player_2", -1.5)]
    assert (env.agent_selection, env.last()[1]) == ("player_0", 3)


def test_an_episode_from_a_position_pays_its_lead_at_once():
    env = started(position("p1.landed=brook/green/1/2", reward="score"))
    assert env.last()[1] == -2


def test_by_default_points_pay_nothing_before_the_end():
    assert load().options["reward"] == "win"
    env = started(position(f"{ON_GREEN} die=6"))
    step(env, "reel")
    assert env.unwrapped.game_state.scores() == [3, 0]
    assert env.rewards == {"player_0": 0, "player_1": 0}


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_last_infos_breakdown_adds_up_to_each_score(players):
    _, info = play_out(freshwater_fly_v1.env(players=players, max_rounds=1000), seed=5)
    seats = info["score_breakdown"]
    sums = [sum(part["points"] for part in seat["fish"] + seat["goals"]) for seat in seats]
    assert sums == [seat["score"] for seat in seats] == info["scores"]
    assert max(len(seat["fish"]) for seat in seats) >= 7


def test_the_breakdown_names_each_fish_and_goal():
    text = "dice=- die=1 p0.landed=brown/green/2/3 p0.tokens=blue*3 p0.rocks=A,K"
    env = started(position(text, max_rounds=1))
    step(env, "cast 1")
    mine = env.infos["player_1"]["score_breakdown"][0]
    assert mine["fish"] == [{"species": "brown", "colour": "green", "strength": 2, "points": 3}]
    assert [(goal["source"], goal["times"], goal["points"]) for goal in mine["goals"]] == [
        *[("common", 0, 0)] * 3,
        ("board 1", 3, 3),
        ("board 1", 1, 2),
        ("board 1", 0, 0),
        ("rock K", 1, 1),
    ]
