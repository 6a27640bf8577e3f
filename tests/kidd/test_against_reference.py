"""The kernels agree with the plain implementation, step by step, on decks of every shape."""

import itertools
import random

import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from kidd_envs.strategies import decks
from kiddfly.strategies import games
from tests.helpers import play_beside_reference
from tests.reference import new_reference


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


@pytest.mark.parametrize("game_id", ["loyal_captain_v0", "quedah_merchant_v0", "madagascar_v0"])
@settings(max_examples=30)
@given(data=st.data(), seed=st.integers(0, 2**32))
def test_the_kernels_agree_with_the_reference(game_id, data, seed):
    game = data.draw(games(game_id))
    play_beside_reference(game, new_reference(game), random.Random(seed), same_position)


def has_triangle(paths):
    return any(len({*a, *b, *c}) == 3 for a, b, c in itertools.combinations(paths, 3))


def has_adjacent_starts(paths):
    return any(a.isalpha() and b.isalpha() for a, b in paths)


def test_the_generated_decks_have_triangles_and_adjacent_starts():
    quick = settings(max_examples=40, phases=["generate"])
    assert find(
        decks(), lambda d: has_triangle(d.paths) and has_adjacent_starts(d.paths), settings=quick
    )
