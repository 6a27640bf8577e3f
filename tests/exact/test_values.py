"""The solver's values and distances agree with those from elsewhere."""

import json
import random

import numpy as np
import pytest

import kiddfly
from kidd_envs.fuzzing import scrambled_deck
from kiddfly.exact import grade, solve
from kiddfly.policies import alphabeta_search
from tests.exact.solved import CAPTAIN, MADAGASCAR, MERCHANT, endgame, expectimax, small, text_of
from tests.helpers import DATA, random_game, variant
from tests.reference import new_reference
from tests.reference.kidd import Token
from tests.reference.solver import PlainSolution, after, minimax, moves_of

KNOWN = [json.loads(line) for line in (DATA / "exact_values.jsonl").read_text().splitlines()]
slow = pytest.mark.slow


def assert_known_values_agree(solution, count):
    known = [entry for entry in KNOWN if entry["game"] == solution.game.id]
    assert len(known) == count
    for entry in known:
        assert kiddfly.load_game(entry["game"], **entry["options"]) == solution.game
        value = entry["value"]
        assert solution.returns(entry["position"]) == pytest.approx([value, -value], abs=6e-7)
        assert solution.turns_to_end(entry["position"]) == entry.get("turns_to_end")


@slow
@pytest.mark.parametrize(
    ("game_id", "between_turns", "longest"), [(CAPTAIN, 1_451_677, 80), (MADAGASCAR, 1_585_483, 77)]
)
def test_the_two_token_games_are_as_an_independent_solver_found(game_id, between_turns, longest):
    solution = solve(game_id, tokens=2)
    assert_known_values_agree(solution, 61)
    assert solution.returns(solution.start) == [0, 0]
    assert solution.turns_to_end(solution.start) is None
    assert solution.longest_win == longest
    phases = solution.internal.index.states(slice(None))["phase"]
    assert np.isin(phases, [0, 1]).sum() == between_turns


def test_quedah_merchant_with_one_token_is_as_an_independent_solver_found():
    solution = small(MERCHANT)
    assert_known_values_agree(solution, 30)
    assert solution.returns(solution.start)[0] == pytest.approx(0.015568, abs=6e-7)
    assert solution.tolerance == 1e-7


def with_towers(game, heights, rng):
    """A plain game with no reserves, and these heights for each seat's tokens, on random spaces."""
    reference = new_reference(game)
    reference.reserve, reference.turns = [0, 0], 2
    spaces = rng.sample(sorted(reference.neighbours), 3)
    for seat, height in heights:
        space = spaces.pop()
        reference.board[space] = Token(seat, rng.choice(reference.neighbours[space]), height)
    return reference if reference.legal() else with_towers(game, heights, rng)


@pytest.mark.parametrize(
    ("game_id", "seed", "tokens", "heights"),
    [
        (CAPTAIN, 0, 1, []),
        (CAPTAIN, 1, 1, []),
        (MADAGASCAR, 0, 1, []),
        (MADAGASCAR, 1, 2, [(0, 1), (1, 3)]),
        pytest.param(MADAGASCAR, 2, 3, [(0, 4), (1, 2)], marks=slow),
        pytest.param(CAPTAIN, 2, 2, [(0, 1), (0, 1), (1, 1)], marks=slow),
        pytest.param(MERCHANT, 0, 1, [], marks=slow),
        pytest.param(MERCHANT, 1, 1, [], marks=slow),
    ],
)
def test_a_plain_solver_agrees_on_a_generated_deck(game_id, seed, tokens, heights):
    rng = random.Random(seed)
    game = kiddfly.load_game(game_id, deck=scrambled_deck(rng), tokens=tokens)
    start = with_towers(game, heights, rng) if heights else new_reference(game)
    plain, solution = PlainSolution(start), solve(game.state_from_text(text_of(game_id, start)))
    unfinished = [n for n, position in enumerate(plain.games) if position.player is not None]
    decided = [n for n in unfinished if plain.values[n]]
    assert decided or not heights  # a lone token of height 1 is seldom caught
    for number in [0, *rng.sample(unfinished, 100), *rng.sample(decided, min(len(decided), 100))]:
        state = game.state_from_text(text_of(game_id, position := plain.games[number]))
        assert solution.returns(state)[0] == pytest.approx(plain.values[number], abs=1e-7)
        if game_id != MERCHANT:
            assert solution.turns_to_end(state) == plain.turns[number]
        if position.player != "chance":
            sign, successors = 1 - 2 * position.player, plain.successors[number]
            values = dict(
                zip(
                    moves_of(position), [sign * plain.values[n] for n, _ in successors], strict=True
                )
            )
            found = {state.action_to_string(a): v for a, v in solution.action_values(state).items()}
            assert found == pytest.approx(values, abs=1e-7)


@slow
def test_madagascar_under_a_turn_limit_is_as_minimax_finds():
    rng, values = random.Random(0), set()
    for limit in [3, 4, 5, 6, 8, 9] * 4:
        game = kiddfly.load_game(MADAGASCAR, tokens=3, max_turns=limit)
        reference, known = with_towers(game, [(0, 2), (1, 4)], rng), {}
        solution = solve(state := game.state_from_text(text_of(MADAGASCAR, reference)))
        while reference.player is not None:
            assert solution.returns(state)[0] == minimax(reference, known)
            values.add(minimax(reference, known))
            move = rng.choice(reference.legal())
            reference, state = after(reference, move), state.child(state.string_to_action(move))
    assert values == {-1, 0, 1}


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_a_limit_may_come_in_madagascars_opening(limit):
    solution = solve(MADAGASCAR, tokens=1, max_turns=limit)
    assert set(solution.action_values(solution.start).values()) == {0}


def decided_positions(solution, games):
    for seed in range(games):
        rng, state = random.Random(seed), solution.start
        for _ in range(30):
            if state.is_terminal():
                break
            if solution.turns_to_end(state):
                yield state
            state = state.child(rng.choice(state.legal_actions()))


def at_turn(state, turns, game=None):
    words = [word for word in state.to_text().split() if not word.startswith("turns=")]
    return (game or state.game).state_from_text(" ".join([*words, f"turns={turns}"]))


def test_a_win_is_a_draw_if_the_limit_comes_one_turn_sooner():
    solution = endgame()
    states = list(decided_positions(solution, 3))
    assert max(map(solution.turns_to_end, states)) > 10
    for state in states:
        turns, value = solution.turns_to_end(state), solution.returns(state)
        for game in (state.game, variant(state.game, max_turns=90)):
            in_time = at_turn(state, game.options["max_turns"] - turns, game)
            assert (solution.returns(in_time), solution.turns_to_end(in_time)) == (value, turns)
            if turns > 1:
                late = at_turn(state, game.options["max_turns"] - turns + 1, game)
                assert (solution.returns(late), solution.turns_to_end(late)) == ([0, 0], None)
                assert max(solution.action_values(late).values()) == 0


def test_alphabeta_proves_a_short_win_at_just_that_depth():
    solution = endgame()
    short = [state for state in decided_positions(solution, 6) if solution.turns_to_end(state) < 11]
    assert len(short) > 20
    for state in short:
        turns, value = solution.turns_to_end(state), solution.returns(state)[state.current_player()]
        assert alphabeta_search(state, turns)[1:] == (value, True)
        assert turns == 1 or not alphabeta_search(state, turns - 1).proved


def test_a_madagascar_endgame_of_three_towers_is_solved_from_the_full_game():
    game = kiddfly.load_game(MADAGASCAR)
    solution = solve(game.state_from_text(f"{MADAGASCAR} p0=4>5*2,11>10*5 p1=6>7*7 reserve=0,0"))
    short = [state for state in decided_positions(solution, 6) if solution.turns_to_end(state) < 5]
    assert len(short) > 10
    for state in short:
        value = solution.returns(state)[state.current_player()]
        assert alphabeta_search(state, 2 * solution.turns_to_end(state))[1:] == (value, True)
    with pytest.raises(kiddfly.InputError, match=r"does not have the position .* reserve=7,7"):
        solution.returns(game.new_initial_state())


def test_the_full_game_is_solved_when_few_turns_are_left():
    *earlier, last = random_game(kiddfly.load_game(CAPTAIN), seed=1)
    state = at_turn(earlier[-5], 395)
    solution = solve(state, max_positions=100_000)
    found = alphabeta_search(state, 5)
    assert solution.returns(state)[state.current_player()] == found.value * found.proved
    assert solution.returns(last) == last.returns()
    with pytest.raises(kiddfly.InputError, match="the solution is for"):
        solution.returns(at_turn(state, 395, variant(state.game, max_turns=401)))


def test_quedah_merchant_has_turns_to_the_end_only_where_the_dice_cannot_help():
    solution, position = small(MERCHANT), f"{MERCHANT} p0=1>4 p1=5>6 reserve=0,0 turns=399"
    assert solution.turns_to_end(position) is None
    assert solution.turns_to_end(f"{position} phase=pick roll=2") == 1
    early = position.replace("399", "9")
    assert solution.returns(position)[0] == pytest.approx(1 / 3)  # one roll in three, and no later
    assert solution.returns(early)[0] == pytest.approx(0.506129, abs=1e-6)
    with pytest.raises(kiddfly.InputError, match="chance comes next"):
        solution.action_values(position)


@pytest.mark.parametrize("limit", [1, 2, 3, 7, 18, 35])
def test_with_dice_the_values_under_a_limit_are_those_of_solving_each_turn_apart(
    limit, monkeypatch
):
    game = kiddfly.load_game(MERCHANT, tokens=1, max_turns=limit)
    solutions = [solve(game), small(MERCHANT)]  # the second was solved under another limit
    with monkeypatch.context() as patch:
        patch.setattr("kiddfly.exact.value_iteration.order_within_turns", lambda graph: None)
        apart = solve(game)
    assert not apart.internal.abstraction.ignores_counter
    for state in [state for seed in range(6) for state in random_game(game, seed)]:
        for solution in solutions:
            assert solution.returns(state) == pytest.approx(apart.returns(state), abs=1e-7)
            if state.current_player() >= 0:
                exact = apart.action_values(state)
                assert solution.action_values(state) == pytest.approx(exact, abs=1e-7)


def test_layers_that_do_not_fit_in_memory_are_made_again(monkeypatch):
    def values(solution):
        text = f"{MERCHANT} p0=1>4 p1=5>6 reserve=0,0 turns="
        return [solution.returns(f"{text}{turns}") for turns in (9, 399, 350, 380, 290, 398)]

    roomy = values(small(MERCHANT))
    monkeypatch.setattr("kiddfly.exact.value_iteration.memory_at_hand", lambda: 0)
    cramped = solve(MERCHANT, tokens=1)
    assert values(cramped) == roomy
    with pytest.raises(kiddfly.InputError, match="GB of free memory"):
        list(map(values, [cramped] * 20))


def test_every_blunder_near_the_limit_gives_something_away():
    game = kiddfly.load_game(MERCHANT, tokens=1, max_turns=3)

    blunders = grade(game, "random", positions=200, blunders=10)["random"].blunders
    assert len(blunders) == 10
    for blunder in blunders:
        state = game.state_from_text(blunder.position)
        lost = expectimax(state) - expectimax(state.child(state.string_to_action(blunder.played)))
        assert abs(lost) == pytest.approx(blunder.regret)


def test_quedah_merchant_is_solved_on_a_deck_where_a_player_can_stall():
    deck = scrambled_deck(random.Random(21))
    solution = solve(MERCHANT, deck=deck, tokens=1)
    values = solution.action_values(solution.start).values()
    assert solution.returns(solution.start)[0] == pytest.approx(max(values), abs=1e-7)
    assert (solution.tolerance, solution.respects_limit) == (1e-7, True)


@pytest.mark.parametrize("game_id", [CAPTAIN, MERCHANT, MADAGASCAR])
def test_the_turn_limit_pays_nothing_as_promised(game_id):
    tablebase = small(game_id).internal
    assert tablebase.abstraction.limit_is_only_a_draw(tablebase.index.states(slice(None)))
