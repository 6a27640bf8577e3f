"""The kernels agree with the plain implementation, step by step, on all sorts of components."""

import copy
import random
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kiddfly
from fly_envs.strategies import components
from tests.helpers import ROOT, play_beside_reference
from tests.reference.fly import FreshwaterFly

STANDIN = tomllib.loads((ROOT / "fly_envs/boxes/standin.toml").read_text())
HATCH = STANDIN["hatch_colours"]


def same_position(state, reference):
    assert state.scores() == reference.scores()
    if state.current_player() < 0:
        return
    seen = state.game.split_observation(state.observation(0))

    def by_colour(tokens):
        return [tokens.count(colour) for colour in HATCH]

    assert seen["tiles"].tolist() == [by_colour(tile.tokens) for tile in reference.tiles]
    assert seen["bag"].tolist() == by_colour(reference.bag)
    assert seen["discards"].tolist() == by_colour(reference.discards)
    assert (seen["deck"].sum(), seen["unturned"].sum()) == (
        len(reference.deck),
        len(reference.unturned),
    )
    for (column, row), cards in reference.rock_piles.items():
        assert seen["piles"][3 * (column - 1) + row - 1] == cards
    for seat, angler in enumerate(reference.anglers):
        assert seen["finesse"][seat] == angler.finesse
        assert seen["dice_total"][seat] == angler.dice_total
        assert seen["items"][seat, -6:].tolist() == by_colour(angler.tokens)
        assert seen["laps_left"][seat] == (angler.line.laps_left if angler.line else 0)
        assert seen["handle"][seat] @ range(1, 6) == (angler.line.handle if angler.line else 0)


def play(box, players, seed, max_rounds=100, watch=lambda reference: None):
    def compare(state, reference):
        same_position(state, reference)
        assert space.contains(state.observation(seed % players))
        watch(reference)

    options = {"players": players, "max_rounds": max_rounds}
    game = kiddfly.load_game("freshwater_fly_v1", components=box, **options)
    space = kiddfly.AECEnv(game).state_space
    play_beside_reference(game, FreshwaterFly(box, **options), random.Random(seed), compare)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_on_the_stand_in_components(players):
    play(STANDIN, players, seed=players)


@settings(max_examples=15)
@given(components(), st.integers(2, 4), st.integers(0, 2**32), st.sampled_from([20, 30, 2]))
def test_on_generated_components(box, players, seed, max_rounds):
    play(box.to_data(), players, seed, max_rounds)


def test_when_the_deck_and_the_bag_run_out_and_two_piles_share_a_space():
    box = copy.deepcopy(STANDIN)
    box["fish"] = box["fish"][:11]
    box["fish"].append({"species": "salmon", "colour": "green", "strength": 0, "points": 1})
    box["hatch_tiles"] = {count: [8] * 7 for count in "234"}
    box["rock_spaces"] = [{"column": c, "row": r} for c, r in [(4, 2), (2, 2), (3, 1)]]
    for goals_of in [*box["reel_boards"]]:
        goals_of["goals"] = goals_of["goals"][:1]
    del box["rocks"]["N"]
    reached = set()

    def watch(reference):
        if not reference.deck and len(reference.river) < 14:
            reached.add("empty spaces")
        if reference.phase == "roll" and len(reference.tiles[-1].tokens) < 8:
            reached.add("a short tile")
        if reference.phase == "rock" and len(reference.piles_in_reach()) > 1:
            reached.add("two piles")

    for seed in range(2):
        play(box, 4, seed, max_rounds=25, watch=watch)
    assert reached == {"empty spaces", "a short tile", "two piles"}
