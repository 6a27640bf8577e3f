"""The built-in policies: their names, their choices and their strength."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import kiddfly
from kidd_envs.games import LoyalCaptain
from kiddfly.core.game import gather_states
from kiddfly.engine.kernels import States, Tables, Unsigned
from kiddfly.engine.rules import Rules
from kiddfly.envs.gym import GymEnv
from kiddfly.policies import Decisions, alphabeta_search, load_policy
from kiddfly.search import tree
from kiddfly.search.alphabeta import PROVED
from tests.helpers import midgame, random_game, variant

LOYAL_CAPTAIN = kiddfly.load_game("loyal_captain_v0")
WITHOUT_CHANCE = pytest.mark.parametrize(
    "game", [LOYAL_CAPTAIN, kiddfly.load_game("madagascar_v0")], ids=str
)


def decisions_of(game, seed):
    return [state for state in random_game(game, seed) if state.current_player() >= 0]


def lead(game, first, second, games):
    """The mean return of the seats of `first`. The two take every other seat, in both ways.

    In a one-player game it is half of the difference between them, as it is in a game of two.
    """
    policies = [load_policy(name, game) for name in (first, second)]
    owners = (np.arange(games)[:, None] + np.arange(game.num_players)) % 2
    batch = kiddfly.BatchEnv(game, games, seed=0)
    step, live, returns = batch.reset(), np.ones(games, bool), np.zeros(owners.shape)
    seeds = itertools.count()
    while live.any():
        actions = batch.random_actions()
        for owner, policy in enumerate(policies):
            rows = np.flatnonzero(live & (owners[np.arange(games), step.player] == owner))
            if rows.size:
                actions[rows] = policy(Decisions(batch.states.take(rows), next(seeds)))
        step = batch.step(actions)
        returns[live] += step.rewards[live]
        live &= ~(step.terminated | step.truncated)
    own, others = (returns[owners == owner].mean() for owner in range(2))
    return own if game.return_spec.zero_sum else (own - others) / 2


def check_choices(game, name):
    """Legal, the same however they are batched, and not the same for every seed."""
    states = decisions_of(game, 0)[::3]
    bot, batch = load_policy(name, game), Decisions(gather_states(game, states), 1)
    actions = bot(batch)
    assert batch.action_mask[np.arange(len(batch)), actions].all()
    assert list(batch.states) == states
    alone = [bot(Decisions(s, [seed]))[0] for s, seed in zip(states, batch.seed, strict=True)]
    assert actions.tolist() == alone
    assert actions.tolist() != bot(Decisions(batch.states, 2)).tolist()


# Names


@pytest.mark.parametrize(
    "name", ["mcts", "mcts:", "mcts:0", "mcts:x", "mcts:-1", "mcts:1.5", "mcts:1000001", "mcts:²"]
)
def test_mcts_needs_a_number_of_simulations(name):
    with pytest.raises(kiddfly.InputError, match="from 1 to 1000000, as in mcts:1000"):
        load_policy(name, LOYAL_CAPTAIN)


@pytest.mark.parametrize("name", ["alphabeta", "alphabeta:0", "alphabeta:25", "alphabeta:deep"])
def test_alphabeta_needs_a_depth(name):
    with pytest.raises(kiddfly.InputError, match="depth must be a whole number from 1 to 24"):
        load_policy(name, LOYAL_CAPTAIN)


def test_an_unknown_name_lists_the_known():
    with pytest.raises(kiddfly.InputError, match="a policy is random, greedy, mcts:N"):
        load_policy("gredy", LOYAL_CAPTAIN)


def test_alphabeta_refuses_chance_and_a_third_player(game):
    if game.num_players == 2 and game.id in ("loyal_captain_v0", "madagascar_v0"):
        assert load_policy("alphabeta:3", game).name == "alphabeta:3"
    else:
        with pytest.raises(kiddfly.InputError, match="two players without chance"):
            load_policy("alphabeta:3", game)


# Choices


@pytest.mark.parametrize("name", ["greedy", "mcts:1", "mcts:50"])
def test_a_choice_depends_only_on_position_and_seed(game, name):
    check_choices(game, name)


@WITHOUT_CHANCE
def test_so_does_that_of_alphabeta(game):
    check_choices(game, "alphabeta:4")


@WITHOUT_CHANCE
@pytest.mark.parametrize("name", ["greedy", "mcts:300", "alphabeta:3"])
def test_a_bot_takes_a_win_in_one(game, name):
    ends = [list(random_game(variant(game, max_turns=10_000), seed))[-2:] for seed in range(5)]
    chances = [before for before, end in ends if end.returns()[before.current_player()] == 1]
    assert chances
    for state in chances:
        (action,) = load_policy(name, game)(Decisions(state, 0))
        assert state.child(action).returns()[state.current_player()] == 1


@pytest.mark.parametrize("name", ["greedy", "mcts:20"])
def test_a_compiled_opponent_plays_as_it_does_from_python(name):
    def episode(opponent):
        env, rng = GymEnv(LOYAL_CAPTAIN, opponent=opponent), np.random.default_rng(0)
        seen, over = [env.reset(seed=0)[0].tobytes()], False
        while not over:
            action = rng.choice(np.flatnonzero(env.action_masks()))
            observation, _, terminated, truncated, _ = env.step(action)
            seen.append(observation.tobytes())
            over = terminated or truncated
        return seen

    bot = load_policy(name, LOYAL_CAPTAIN)
    assert episode(name) == episode(lambda batch: bot(batch))


# Strength


def test_greedy_beats_random(game):
    assert lead(game, "greedy", "random", 60) > 0.2


def test_more_simulations_beat_fewer(game):
    assert lead(game, "mcts:100", "mcts:2", 30) > 0.2


def test_bots_play_for_score():
    game = kiddfly.load_game("freshwater_fly_v1", reward="score")
    assert lead(game, "greedy", "random", 10) > 10
    assert lead(game, "mcts:100", "mcts:2", 10) > 5


def test_a_game_with_no_advice_still_gets_the_bots():
    class Unadvised(LoyalCaptain):
        rules = replace(LoyalCaptain.rules, evaluate=Rules.evaluate)

    game = kiddfly.Game(Unadvised, {})
    assert lead(game, "greedy", "random", 400) > 0
    assert lead(game, "mcts:100", "random", 20) > 0.5


# What a search reports


@pytest.mark.parametrize("name", ["random", "greedy", "mcts:50", "alphabeta:3"])
def test_a_search_gives_its_action_with_weights_and_a_value(name):
    batch, bot = midgame(LOYAL_CAPTAIN), load_policy(name, LOYAL_CAPTAIN)
    found, rows = bot.analyse(batch), np.arange(len(batch))
    assert np.array_equal(found.action, bot(batch))
    assert found.action_weights.sum(axis=1) == pytest.approx(1)
    assert not found.action_weights[batch.action_mask == 0].any()
    assert np.array_equal(
        found.action_weights[rows, found.action], found.action_weights.max(axis=1)
    )
    if name == "random":
        assert np.array_equal(found.action_weights > 0, batch.action_mask)
    if name in ("random", "greedy"):
        assert found.values is None
    else:
        assert (np.abs(found.values) <= 1).all()
        assert found.values.sum(axis=1) == pytest.approx(0)


@pytest.mark.parametrize("name", ["greedy", "mcts:300", "alphabeta:1"])
def test_the_value_of_a_win_in_one_is_a_win(name):
    ends = [list(random_game(LOYAL_CAPTAIN, seed))[-2:] for seed in range(10)]
    wins = [last for last, end in ends if end.returns()[last.current_player()] == 1]
    batch = Decisions(gather_states(LOYAL_CAPTAIN, wins), seed=0)
    assert wins
    found = load_policy(name, LOYAL_CAPTAIN).analyse(batch)
    batch.states.apply(found.action)
    assert batch.states.returns()[range(len(wins)), batch.player].tolist() == [1] * len(wins)
    assert name == "greedy" or found.values.tolist() == [[1, -1]] * len(wins)


def descend(leaves: States, tables: Tables, nodes: tree.Nodes, spare: int, seed: Unsigned):
    parent, move, chooser, _ = tree.select(leaves[0], tables[0], seed, nodes, 1.0)
    return tree.expand(nodes, parent, move, chooser, spare)


def test_the_tree_follows_an_evaluator_in_python():
    root, compiled = LOYAL_CAPTAIN.new_initial_state(), LOYAL_CAPTAIN.internal
    for wanted in root.legal_actions()[::7]:
        goal = root.child(wanted).internal.records[0].tokens[0]
        nodes = np.zeros(61, tree.NODE)
        tree.clear(nodes, tree.ROOT)
        for spare in range(1, len(nodes)):
            leaf = root.clone().internal.records
            index = compiled.kernel(descend)(leaf, compiled.tables, nodes, spare, spare)
            value = float(leaf[0].tokens[0] == goal)
            tree.back_up(nodes, index, [value, -value])
        assert nodes[tree.ROOT].visits == 60
        assert nodes[tree.most_visited(nodes)].move == wanted


# Alpha-beta


def minimax(state, depth, seat):
    """With no pruning and no table. The game's evaluation runs as plain Python."""
    values = np.array(state.returns())
    if state.is_terminal():
        return np.sign(values[seat]) * (PROVED + depth)
    if depth == 0:
        definition = state.game.definition
        definition.rules.evaluate(state.internal.records[0], definition.table, values)
        return values[seat]
    best = max if state.current_player() == seat else min
    return best(minimax(state.child(a), depth - 1, seat) for a in state.legal_actions())


@WITHOUT_CHANCE
@pytest.mark.parametrize("depth", [1, 2, 3, 4, 5])
def test_alphabeta_agrees_with_minimax(game, depth):
    states = decisions_of(game, depth)
    for state in states[4 :: len(states) // 3] + states[-6:]:
        seat, found = state.current_player(), alphabeta_search(state, depth)
        values = {a: minimax(state.child(a), depth - 1, seat) for a in state.legal_actions()}
        best = max(values.values())
        assert values[found.action] == pytest.approx(best, rel=0, abs=1e-9)
        assert found.proved == (abs(best) >= PROVED)
        assert found.value == pytest.approx(np.sign(best) if found.proved else best)


@WITHOUT_CHANCE
def test_a_proved_win_is_won_whatever_the_replies(game):
    def wins(state, seat, depth):
        if state.is_terminal() or depth == 0:
            return state.returns()[seat] == 1
        is_ours = state.current_player() == seat
        actions = [alphabeta_search(state, depth).action] if is_ours else state.legal_actions()
        return all(wins(state.child(action), seat, depth - 1) for action in actions)

    late = [state for seed in range(4) for state in decisions_of(game, seed)[-12:]]
    won = [state for state in late if alphabeta_search(state, 8)[1:] == (1, True)]
    assert won
    assert all(wins(state, state.current_player(), 8) for state in won)


def test_alphabeta_search_checks_its_input():
    *_, end = random_game(LOYAL_CAPTAIN, 0)
    with pytest.raises(kiddfly.InputError, match="no player is to move"):
        alphabeta_search(end, 3)
    with pytest.raises(kiddfly.InputError, match="depth must be"):
        alphabeta_search(LOYAL_CAPTAIN.new_initial_state(), 0)
    with pytest.raises(kiddfly.InputError, match="must be a State"):
        alphabeta_search("start", 3)
