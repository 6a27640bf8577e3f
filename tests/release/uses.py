"""What to do with each kind of object after it has been opened. Each function returns facts."""

import gymnasium
import numpy as np

import kiddfly
from kiddfly import policies
from tests.release import play
from tests.release.facts import digest, named


def itself(value):
    return value


def game(game):
    played = named(kiddfly.rollouts(game, 50, seed=5), "returns decisions truncated ending_counts")
    return {"game": game, "observation_shape": game.observation_shape, "rollouts": played}


def state(state):
    child = state if state.is_terminal() else state.child(state.legal_actions()[0])
    return {
        "game": state.game,
        "state": state,
        "rewards": state.rewards(),
        "returns": state.returns(),
        "ending": state.ending(),
        "child": child,
        "observation": child.observation(0),
    }


def states(states):
    states.apply(states.legal_actions_mask().argmax(axis=1))
    states.sample_chance(1)
    return {"states": states, "observation": states.observe(), **named(states, "pool pool_index")}


def decisions(decisions):
    return named(decisions, "player seed game_index observation action_mask states pool pool_index")


def record(record):
    return {"record": record, "final": record.final_state()}


def deck(deck):
    game = kiddfly.load_game(play.CAPTAIN, deck=deck)
    return {"deck": deck, "name": deck.name, "paths": digest(deck.paths), "in": play.midgames(game)}


def components(box):
    return {"box": box, "name": box.name, "fish": len(box.fish)}


# Environments


def _rendered(env):
    """Only the kind of a frame, since its wording and its look may improve."""
    frame = env.render() if env.render_mode else None
    return [env.render_mode, type(frame).__name__, np.ndim(frame)]


def aec(env):
    shape = env.observation_space(env.possible_agents[0])["observation"].shape
    own = named(env.unwrapped, "game on_illegal possible_agents agents")
    return {**own, "observation_shape": shape, "play": play.step_aec(env, 200)}


def recorded_aec(env):
    before = [env.game_record(), env.game_record(previous=True)]
    rewards = env.game_state.rewards()
    found = {"records": before, "rewards": rewards, **aec(env)}
    return {**found, "later record": env.game_record(), "render": _rendered(env)}


def after_reset(use):
    def reset_and_use(env):
        env.reset(seed=2)
        return use(env)

    return reset_and_use


def batch(envs):
    shown = {name: np.array(a) for name, a in named(envs.observe(), "observation player").items()}
    found = {**named(envs, "game pool num_envs"), "waiting": shown}
    return {**found, "play": play.step_batch(envs, 200), **named(envs, "pool_index")}


def recorded_batch(envs):
    return {**batch(envs), "records": [envs.game_record(1), envs.game_record(2, previous=True)]}


def gym(env):
    inner = env.unwrapped
    return {
        **named(inner, "game pool pool_index opponent_name"),
        "observation_shape": env.observation_space.shape,
        "np_random": inner.np_random.integers(2**30),
        "play": play.step_gym(env, 100),
        "later": named(inner, "pool_index opponent_name"),
        "render": _rendered(env),
    }


def made_gym(env):
    """One from `gymnasium.make`, with `record=True`. Its spec makes another."""
    again = gymnasium.make(env.spec).unwrapped.game
    return {**gym(env), "record": env.unwrapped.game_record(), "again": again}


def vector(envs):
    inner = envs.unwrapped
    return {
        **named(inner, "game pool pool_index opponent_name num_envs max_episode_steps"),
        "observation_shape": envs.observation_space.shape,
        "masks": envs.action_masks(),
        "play": play.step_vector(envs, 60),
        "later": named(inner, "pool_index opponent_name"),
    }


def open_spiel_state(state):
    """It is OpenSpiel's state, so this needs no import."""
    history = np.array(state.history())
    state.apply_action(state.legal_actions()[0])
    return {
        "name": state.get_game().get_type().short_name,
        "history": history,
        "state": state.inner,
        "game": state.get_game().inner,
        "legal": np.array(state.legal_actions()),
    }


def actor(observation, mask):
    """It reads only the mask, which is the same in every version of a game."""
    legal = mask.sum(axis=1)
    last = mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)
    return np.where(legal % 2, mask.argmax(axis=1), last), -np.log(legal), legal / 16


def collector(collector):
    rollouts = [collector.collect(actor, 9), collector.collect(actor, 60)]
    return {"rollouts": rollouts, **named(collector, "opponent_name")}


# Policies


def policy_on(game_id, **options):
    def moves(policy):
        decisions = play.decisions(kiddfly.load_game(game_id, **options))
        return {"moves": np.array(policy(decisions)), **named(policy, "name")}

    return moves


def features_on(game_id):
    def inputs(features):
        return features(play.midgames(kiddfly.load_game(game_id)).observe())

    return inputs


def network(network):
    decisions = play.decisions(network.game)
    found = named(network, "game activation temperature command pooled any_limit")
    found |= {"moves": network(decisions), "probabilities": network.probabilities(decisions)}
    if not (network.game.id.startswith("freshwater") and getattr(network, "pooled", False)):
        found["logits"] = network.logits(decisions.observation)
        if getattr(network, "value_head", None) is not None:
            found["values"] = network.values(decisions.observation)
    return found


def network_on(games, network, guided):
    """For each game, all that a network with a value head and its `guided` search give.

    Freshwater Fly's observation does not show the box, so a pooled network is given whole
    decisions. Its logits show in its probabilities.
    """
    found = []
    for game in games:
        decisions = play.decisions(game)
        if game.options.get("max_rounds") != network.game.options.get("max_rounds"):
            values = None  # the release's `values` did not adjust the countdown, as its play did
        elif hasattr(network, "analyse"):
            values = network.analyse(decisions).values
        else:  # a release, which is writing what is expected
            values = network.values(decisions.observation)
        found.append(
            {
                "moves": network(decisions),
                "probabilities": network.probabilities(decisions),
                "values": values,
                "guided moves": np.array(guided(decisions)),
                "searched values": policies.guided_search(decisions, network, 8, noise=0).values,
            }
        )
    return found


def solution(solution):
    states = [solution.start]
    while len(states) < 12 and not (last := states[-1]).is_terminal():
        states.append(last.child(last.legal_actions()[-1]))
    turns = [state for state in states if state.current_player() >= 0]
    return {
        **named(solution, "game start"),
        "positions": len(solution),
        "returns": [solution.returns(state) for state in states],
        "turns_to_end": [solution.turns_to_end(state) for state in states],
        "action_values": solution.action_values(turns[0]),
        "moves": [solution.policy(policies.Decisions(state, seed=1))[0] for state in turns],
    }


# Results. An interval that is computed afresh may improve, so only its value is a fact.


def arena_result(result):
    """The games, and the figures that follow from them."""
    first, second = result.policies[:2]
    pairing = result.pairing(first, second)
    return {
        **named(result, "game pool pool_index policies protocol anchor versions"),
        "first": result.games[0],
        "games": play.games_of(result),
        "ratings": {name: round(rating.value) for name, rating in result.ratings().items()},
        "pairing": [pairing.share.value, pairing.mean_return.value],
        "by_seat": result.by_seat(first),
    }


def comparison(comparison):
    found = named(comparison, "new old verdict games distinct_games llr elo")
    return {**found, "result": arena_result(comparison.result)}


def rollout_result(result):
    found = {"result": result, "win_shares": result.win_shares()}
    if hasattr(result, "win_rate_by_holding"):
        rates = {name: rate.value for name, rate in result.win_rate_by_holding().items()}
        found |= {"by_holding": rates, "decisions": result.balance().decisions.value}
    return found
