"""The kernels agree with the plain implementation, step by step, on decks of every shape."""

import itertools
import random

import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

import kiddfly
from kidd_envs import load_deck
from tests.helpers import play_beside_reference
from tests.reference import kidd as plain


def is_valid(paths):
    try:
        load_deck({"paths": ["-".join(path) for path in paths]})
    except kiddfly.DataFileError:
        return False
    return True


@st.composite
def decks(draw):
    """Swapping the ends of two paths keeps every space's count, and can reach any deck."""
    paths = list(load_deck(draw(st.sampled_from(["galley", "wheel"]))).paths)
    swap = st.tuples(st.integers(0, 23), st.integers(0, 23), st.booleans())
    for first, second, flip in draw(st.lists(swap, min_size=8, max_size=60)):
        (a, b), (c, d) = paths[first], paths[second][:: -1 if flip else 1]
        swapped = list(paths)
        swapped[first], swapped[second] = (a, d), (c, b)
        if is_valid(swapped):
            paths = swapped
    return paths


def same_position(state, reference):
    fields = dict(word.split("=") for word in state.to_text().split()[1:])
    for seat, reserve in enumerate(reference.reserve):
        expected = set()
        for space, token in reference.board.items():
            height = token.height + token.laden
            text = f"+{space}" if token.back is None else f"{token.back}>{space}"
            if token.owner == seat:
                expected.add(text + (f"*{height}" if height > 1 else ""))
        assert set(fields[f"p{seat}"].split(",")) - {"-"} == expected
        assert int(fields["reserve"].split(",")[seat]) == reserve
    assert int(fields["turns"]) == reference.turns


LIMITS = st.just(400) | st.integers(1, 120)
GAMES = {
    "loyal_captain_v0": (plain.LoyalCaptain, st.fixed_dictionaries({"max_turns": LIMITS})),
    "quedah_merchant_v0": (
        plain.QuedahMerchant,
        st.fixed_dictionaries(
            {
                "max_turns": LIMITS,
                "opening": st.integers(1, 3),
                "all_laden": st.sampled_from(["play_on", "majority"]),
            }
        ),
    ),
    "madagascar_v0": (
        plain.Madagascar,
        st.fixed_dictionaries(
            {"max_turns": LIMITS, "opening": st.integers(1, 3), "players": st.integers(2, 3)}
        ).filter(lambda options: options["opening"] * options["players"] <= 6),
    ),
}


@pytest.mark.parametrize("game_id", GAMES)
@settings(max_examples=40)
@given(paths=decks(), data=st.data(), seed=st.integers(0, 2**32))
def test_the_kernels_agree_with_the_reference(game_id, paths, data, seed):
    reference, options = GAMES[game_id][0], data.draw(GAMES[game_id][1])
    game = kiddfly.load_game(game_id, deck={"paths": list(map("-".join, paths))}, **options)
    play_beside_reference(game, reference(paths, **options), random.Random(seed), same_position)


def has_triangle(paths):
    return any(len({*a, *b, *c}) == 3 for a, b, c in itertools.combinations(paths, 3))


def has_adjacent_starts(paths):
    return any(a.isalpha() and b.isalpha() for a, b in paths)


def test_the_generated_decks_have_triangles_and_adjacent_starts():
    quick = settings(max_examples=40, phases=["generate"])
    assert find(decks(), lambda p: has_triangle(p) and has_adjacent_starts(p), settings=quick)
