"""The kernels agree with the plain implementation, step by step, on all sorts of components."""

import copy
import random
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kiddfly
from tests.helpers import ROOT, play_beside_reference
from tests.reference.fly import FreshwaterFly

STANDIN = tomllib.loads((ROOT / "fly_envs/boxes/standin.toml").read_text())
HATCH = STANDIN["hatch_colours"]
FISH_COLOURS = ["green", "black", "yellow"]
SPACES = [{"column": column, "row": row} for column in range(1, 7) for row in range(1, 4)]


def entry(**fields):
    return st.fixed_dictionaries(fields)


def effects(**more):
    amounts = ["finesse", "die_up", "die_down", "reel", "extra_strike", "extra_drift"]
    return entry(effect=st.sampled_from(["die_flip", "change_fly", "drag"]), **more) | entry(
        effect=st.sampled_from(amounts), amount=st.integers(1, 6) | st.just(15), **more
    )


def goals(species):
    items = [f"species:{name}" for name in species]
    items += [f"fish:{name}" for name in FISH_COLOURS] + [f"hatch:{name}" for name in HATCH]
    points, of = st.integers(0, 99), st.lists(st.sampled_from(items), min_size=1, max_size=4)
    return st.one_of(
        entry(goal=st.sampled_from(["each", "set", "most"]), of=of, points=points),
        entry(goal=st.just("different_hatch"), size=st.integers(1, 6), points=points),
        entry(goal=st.just("first_to_finish"), points=points),
    )


@st.composite
def components(draw):
    def some(strategy, low, high, **more):
        return draw(st.lists(strategy, min_size=low, max_size=high, **more))

    card = entry(
        species=st.sampled_from("abcdefgh"),
        colour=st.sampled_from(FISH_COLOURS),
        strength=st.integers(0, 4),
        points=st.integers(0, 3),
    )
    deck_size = draw(st.sampled_from([15, 17, 25, 64]))
    fish = some(card, deck_size, deck_size)
    goal = goals(sorted({card["species"] for card in fish}))
    rocks = some(effects(cost=st.integers(0, 4)) | goal, 15, 24)
    return {
        "hatch_colours": HATCH,
        "rock_spaces": some(st.sampled_from(SPACES), 3, 3, unique_by=str),
        "hatch_tiles": dict.fromkeys("234", some(st.integers(1, 8) | st.just(8), 7, 7)),
        "fish": fish,
        "momentum": some(entry(a=effects(), b=effects()), 4, 7),
        "common_goals": some(goal, 0, 6),
        "reel_boards": [{"goals": some(goal, 0, 6)} for _ in range(4)],
        "rocks": dict(zip("XWVUTSRQPONMLKJIHGFEDCBA", rocks, strict=False)),
    }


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
    game = kiddfly.load_game("freshwater_fly_v0", components=box, **options)
    space = kiddfly.AECEnv(game).state_space
    play_beside_reference(game, FreshwaterFly(box, **options), random.Random(seed), compare)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_on_the_stand_in_components(players):
    play(STANDIN, players, seed=players)


@settings(max_examples=15)
@given(components(), st.integers(2, 4), st.integers(0, 2**32), st.sampled_from([20, 30, 2]))
def test_on_generated_components(box, players, seed, max_rounds):
    play(box, players, seed, max_rounds)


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
