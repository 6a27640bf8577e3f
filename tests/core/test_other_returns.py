"""A third party's game works everywhere with one player, or with returns that do not sum to 0."""

import dataclasses
import math
from typing import ClassVar

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import kiddfly
from kiddfly import authoring as kit
from kiddfly.arena import arena, compare
from kiddfly.arena.openings import book
from kiddfly.authoring import ReturnSpec, compiled
from kiddfly.fuzz import fuzz
from kiddfly.policies import load_policy
from kiddfly.training import Collector

TURNS = 4
KEEP, GIVE = range(2)


@compiled
def reset(state, table):
    """The record arrives zeroed."""


@compiled
def current_player(state):
    return kit.TERMINAL if state.turn == TURNS else int(state.player)


@compiled
def legal_actions(state, table):
    return (0b11,)


@compiled
def apply_action(state, table, action):
    if action == KEEP:
        state.debt[state.player] -= 2
    else:
        for seat in range(table.players):
            state.debt[seat] -= 1
    state.turn += 1
    state.player = state.turn % table.players


@compiled
def observe(state, table, observer, view):
    view.turn[0] = state.turn
    for offset in range(2):
        view.paid[offset] = -state.debt[(observer + offset) % table.players]


@compiled
def returns(state, table, out):
    for seat in range(table.players if state.turn == TURNS else 0):
        out[seat] = -10 - state.debt[seat]


@compiled
def check(state, table):
    return 0 if state.player == state.turn % table.players else 1


class Debts(kit.Definition):
    """Each seat owes 10. On each of four turns, pay off 2 of your own or 1 of everyone's."""

    title = "Debts"
    valid_options: ClassVar = {"players": kit.IntegerOption(2, 1, 2)}
    rules = kit.Rules(
        name="debts_v0",
        state_dtype=kit.record_dtype(
            ("debt", np.int8, (2,)), ("turn", np.int8), ("player", np.int8)
        ),
        table_dtype=kit.record_dtype(("players", np.int64)),
        observation=[kit.Part("turn", (1,), TURNS, ""), kit.Part("paid", (2,), 2 * TURNS, "")],
        num_actions=2,
        reset=reset,
        current_player=current_player,
        legal_actions=legal_actions,
        apply_action=apply_action,
        observe=observe,
        returns=returns,
        check=check,
        problems={1: "seats take turns"},
    )

    def return_spec(self):
        return ReturnSpec(zero_sum=False, low=-10, high=-2)

    def fill_table(self, table):
        table.players = self.num_players

    def action_texts(self):
        return ["keep", "give"]

    def write_position(self, state):
        return {"turn": str(state.turn), "p0": str(-state.debt[0]), "p1": str(-state.debt[1])}

    def read_position(self, fields, state):
        state.turn = kit.read_number("turn", fields["turn"], 0, TURNS)
        state.player = state.turn % self.num_players
        state.debt = [-kit.read_number(key, fields[key], 0, 2 * TURNS) for key in ("p0", "p1")]


def declaring(spec, players=2):
    return kiddfly.Game(
        type("Other", (Debts,), {"return_spec": lambda _: spec}), {"players": players}
    )


@pytest.fixture(params=[1, 2], ids=["alone", "general-sum"])
def debts(request, monkeypatch):
    monkeypatch.setitem(kiddfly.core.registry._definitions, "debts_v0", Debts)
    return kiddfly.load_game("debts_v0", players=request.param)


@pytest.mark.parametrize(
    ("spec", "players", "complaint"),
    [
        (ReturnSpec(True), 1, "cannot be zero-sum"),
        (ReturnSpec(True, 0, 1), 2, "cannot be zero-sum"),
        (ReturnSpec(False, 1, 1), 2, "low bound below the high"),
        (ReturnSpec(False, math.nan), 2, "low bound below the high"),
        (ReturnSpec(False, "0", "1"), 2, "low bound below the high"),
        ((False, 0, 1), 2, "must give a ReturnSpec"),
    ],
)
def test_a_declaration_that_cannot_hold_is_refused(spec, players, complaint):
    with pytest.raises(kiddfly.InputError, match=complaint):
        declaring(spec, players)


def test_a_class_can_have_one_player_with_no_option_and_no_declaration():
    plain = {"valid_options": {}, "num_players": 1, "return_spec": kit.Definition.return_spec}
    game = kiddfly.Game(type("Alone", (Debts,), plain), {})
    assert (game.num_players, game.return_spec) == (1, (False, -math.inf, math.inf))


def test_alphabeta_refuses_a_game_that_is_not_zero_sum():
    with pytest.raises(kiddfly.InputError, match="only zero-sum games"):
        load_policy("alphabeta:2", kiddfly.Game(Debts, {}))


@compiled
def no_number(state, table, out):
    out[0] = np.nan


@pytest.mark.slow
def test_the_fuzzer_holds_a_game_to_what_it_declares(debts):
    def complaint(game):
        return fuzz(game, 100).failure.message

    assert fuzz(debts, 100).failure is None
    assert "within the bounds" in complaint(
        declaring(ReturnSpec(False, -10, -5), debts.num_players)
    )
    assert "within the bounds" in complaint(declaring(ReturnSpec(False, -5, 0), debts.num_players))
    assert "do not sum to 0" in complaint(declaring(ReturnSpec(True)))
    broken = type(
        "Broken", (Debts,), {"rules": dataclasses.replace(Debts.rules, returns=no_number)}
    )
    assert "not a finite number" in complaint(kiddfly.Game(broken, debts.options))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_environments_pass_their_libraries_checks(debts):
    api_test(kiddfly.AECEnv(debts), num_cycles=20)
    check_env(kiddfly.GymEnv(debts), skip_render_check=True)


@pytest.mark.slow
def test_a_forfeit_is_no_way_out_of_a_low_return_and_pays_nobody_else(debts):
    env = kiddfly.AECEnv(debts, on_illegal="forfeit", record=True)
    env.reset(seed=0)
    env.step(7)
    expected = [-10, 0][: debts.num_players]
    assert list(env.rewards.values()) == env.game_record().final_state().returns() == expected


@pytest.mark.slow
def test_batches_and_the_collector_pay_each_seat_its_own_return(debts):
    def give(observation, mask):
        return np.full(len(mask), GIVE), np.zeros(len(mask)), np.zeros(len(mask))

    rollout = Collector(kiddfly.BatchEnv(debts, 3, seed=0), gae_lambda=1).collect(give, TURNS)
    assert rollout.value_target.tolist() == [-6] * 3 * TURNS
    assert kiddfly.rollouts(debts, 2000).returns.mean() == pytest.approx(
        {1: -4, 2: -6}[debts.num_players], abs=0.1
    )


@pytest.mark.slow
def test_search_maximises_its_own_return_and_the_arena_shows_it(debts, tmp_path):
    def generous(batch):
        return np.full(len(batch), GIVE)

    assert len(set(book(debts, 0))) > 5
    assert compare(debts, "mcts:200", generous, max_games=400).verdict != "not stronger"
    result = arena(
        debts, [generous, "mcts:200"], 10, random_opening=0, out=tmp_path / "games.jsonl"
    )
    means = [result.mean_return(name) for name in result.policies]
    selfish_play = {1: [-6, -2], 2: [-8, -4]}[debts.num_players]
    assert [mean.value for mean in means] == pytest.approx(selfish_play, abs=0.3)
    assert all(-10 <= mean.low < mean.high <= -2 for mean in means)
    assert type(result).load(tmp_path / "games.jsonl").summary() == result.summary()
