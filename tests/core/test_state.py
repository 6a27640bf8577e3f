import copy
import pickle
import random

import numpy as np
import pytest

import kiddfly
from tests.helpers import random_game, run_python, short, variant


def middle(game, seed=0):
    decisions = [state for state in random_game(game, seed) if state.current_player() >= 0]
    return decisions[len(decisions) // 2]


def test_the_record_is_small(game):
    assert game.rules.state_dtype.itemsize <= (512 if "fly" in game.id else 64)


def test_a_clone_is_equal_and_independent(game):
    state = middle(game)
    for twin in (state.clone(), copy.copy(state), copy.deepcopy(state)):
        assert twin == state
        assert hash(twin) == hash(state)
        twin.apply_action(twin.legal_actions()[0])
        assert twin != state
    assert state == middle(game)


def test_two_routes_to_one_position_are_equal():
    start = kiddfly.load_game("loyal_captain_v0").new_initial_state()
    a, b, c = start.legal_actions()[:3]
    assert len({start.child(a).child(b).child(c), start.child(c).child(b).child(a)}) == 1


def test_states_of_games_with_other_options_differ(game):
    assert game.new_initial_state() == variant(game).new_initial_state()
    assert game.new_initial_state() != short(game).new_initial_state()


def test_a_state_survives_pickling(game):
    for state in list(random_game(game, 1))[::23]:
        restored = pickle.loads(pickle.dumps(state))
        assert restored == state
        assert restored.rewards() == state.rewards()


def test_rewards_add_up_to_returns(game):
    states = list(random_game(game, 2))
    assert np.sum([s.rewards() for s in states], axis=0) == pytest.approx(states[-1].returns())
    assert (sum(states[-1].returns()) == pytest.approx(0)) == game.return_spec.zero_sum


def test_a_finished_game_takes_no_action(game):
    *_, last = random_game(game, 0)
    assert last.current_player() == kiddfly.TERMINAL
    assert last.legal_actions() == []
    assert last.chance_outcomes() == []
    assert last.ending() is not None
    with pytest.raises(kiddfly.IllegalActionError, match="the game is over"):
        last.apply_action(0)


def test_whatever_is_not_legal_is_refused(game):
    for state in list(random_game(game, 3))[:-1:37]:
        before, allowed = state.clone(), state.legal_actions()
        for action in set(range(-2, 200)) - set(allowed):
            with pytest.raises(kiddfly.IllegalActionError, match=f"are {allowed[0]} "):
                state.apply_action(action)
        assert state == before


def test_action_text_reads_back_in_any_case_and_spacing(game):
    for state in list(random_game(game, 4))[::11]:
        for action in state.legal_actions():
            assert state.string_to_action(f" {state.action_to_string(action).swapcase()}") == action
    with pytest.raises(kiddfly.IllegalActionError, match="'jump' is not legal here; the legal"):
        game.new_initial_state().string_to_action("jump")


@pytest.mark.parametrize("player", [-1, 4, 0.0, None])
def test_only_a_seat_can_observe(game, player):
    with pytest.raises(kiddfly.InputError, match="player must be"):
        game.new_initial_state().observation(player)


def test_the_parts_tile_the_observation(game):
    observation = middle(game).observation(0)
    pieces = [observation[part] for part in game.observation_parts.values()]
    assert np.array_equal(np.concatenate(pieces), observation)
    shaped = game.split_observation(np.stack([observation, observation]))
    assert all(map(np.array_equal, [part[1].ravel() for part in shaped.values()], pieces))


def test_a_damaged_position_is_refused_or_plays_to_the_end(game):
    """Mix the fields and digits of real positions: whatever loads must be safe to play."""
    rng = random.Random(0)
    texts = [state.to_text().split() for seed in range(3) for state in random_game(game, seed)]
    loaded = 0
    for _ in range(600):
        index = rng.randrange(len(texts))
        words, donor = list(texts[index]), texts[index - rng.randrange(12)]
        spot = rng.randrange(1, min(len(words), len(donor)))
        cut = rng.randrange(len(words[spot]))
        typo = words[spot][:cut] + rng.choice("0123456789,-*:/x") + words[spot][cut + 1 :]
        words[spot] = rng.choice([donor[spot], typo, ""])
        try:
            state = game.state_from_text(" ".join(words))
        except kiddfly.InputError:
            continue
        loaded += 1
        for _ in range(12):
            assert game.state_from_text(state.to_text()) == state
            if not state.is_terminal():
                state.apply_action(rng.choice(state.legal_actions()))
    assert 0 < loaded < 600


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "must begin with loyal_captain_v0"),
        ("madagascar_v0 reserve=7,7", "must begin with loyal_captain_v0"),
        ("loyal_captain_v0 reserve 7,7", "key=value"),
        ("loyal_captain_v0 reserve=7,7 reserve=7,7", "given twice"),
        ("loyal_captain_v0 reserve=7,7 wind=3", "unknown field 'wind'; the fields are p0, p1"),
        ("loyal_captain_v0 reserve=7,7 forfeit=1", "only the player to move"),
        (5, "a State or its text"),
    ],
)
def test_malformed_position_text_says_why(text, complaint):
    with pytest.raises(kiddfly.InputError, match=complaint):
        kiddfly.load_game("loyal_captain_v0").state_from_text(text)


def test_an_unknown_game_or_option_names_the_valid_ones():
    with pytest.raises(ValueError, match=r"unknown game 'chess'.*loyal_captain_v0, madagascar_v0"):
        kiddfly.load_game("chess")
    with pytest.raises(ValueError, match="no option 'turns'; its options are players, deck, max_"):
        kiddfly.load_game("madagascar_v0", turns=3)


@pytest.mark.parametrize(
    ("game_id", "options", "complaint"),
    [
        ("loyal_captain_v0", {"players": 3}, "players must be 2"),
        ("loyal_captain_v0", {"max_turns": 0}, "from 1 to 1000000"),
        ("loyal_captain_v0", {"max_turns": True}, "whole number"),
        ("loyal_captain_v0", {"max_turns": 40.0}, "whole number"),
        ("loyal_captain_v0", {"deck": "galleon"}, "galley, wheel"),
        ("loyal_captain_v0", {"deck": 3}, "galley, wheel"),
        ("quedah_merchant_v0", {"all_laden": "stop"}, "play_on, majority"),
        ("madagascar_v0", {"players": 3, "opening": 3}, "at most 2 with 3 players"),
    ],
)
def test_a_bad_option_value_says_what_is_valid(game_id, options, complaint):
    with pytest.raises(kiddfly.InputError, match=complaint):
        kiddfly.load_game(game_id, **options)


@pytest.mark.slow
def test_nothing_depends_on_the_hash_seed():
    script = """
import kiddfly
for game_id in kiddfly.list_games():
    env = kiddfly.AECEnv(game_id)
    env.reset(seed=5)
    for _ in range(10):
        env.step(env.last()[0]["action_mask"].argmax())
    print(hash(env.game_state), env.game_state, env.state().tolist())
    print(kiddfly.rollouts(game_id, 5).decisions)
"""
    first, second = (run_python("-c", script, PYTHONHASHSEED=seed) for seed in ("1", "2"))
    assert first.returncode == 0, first.stderr
    assert first.stdout == second.stdout


def test_no_game_outlasts_its_declared_bounds(game):
    game = short(game)
    most_decisions, most_events = game.definition.longest_game()
    assert kiddfly.rollouts(game, 2000, seed=0).decisions.max() <= most_decisions
    for seed in range(3):
        assert sum(state.is_chance_node() for state in random_game(game, seed)) <= most_events
