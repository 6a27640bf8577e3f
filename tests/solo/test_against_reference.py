"""The kernels agree with the plain implementation, step by step, on all sorts of components."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st

from fly_envs.strategies import components
from tests.fly.scenarios import STANDIN
from tests.helpers import play_beside_reference
from tests.reference.fly_solo import FreshwaterFlySolo
from tests.solo.scenarios import load


def play(box, seed, **options):
    game = load(components=box, **options)

    def by_colour(tokens):
        return [tokens.count(colour) for colour in box["hatch_colours"]]

    def compare(state, reference):
        assert state.scores() == reference.scores()
        seen = game.split_observation(state.observation(0))
        assert seen["tiles"].tolist() == [by_colour(tile.tokens) for tile in reference.tiles]
        assert seen["items"][1, -6:].tolist() == by_colour(reference.silent_tokens)
        assert seen["landed"][1] == len(reference.silent_fish)
        assert seen["missed_casts"][0] == min(reference.missed_casts, 127)

    play_beside_reference(game, FreshwaterFlySolo(box, **options), random.Random(seed), compare)


def test_on_the_stand_in_components():
    play(STANDIN, seed=0)


@settings(max_examples=15)
@given(
    components(),
    st.integers(0, 2**32),
    st.integers(0, 9),
    st.sampled_from([100, 100, 2]),
    st.sampled_from(["win", "score"]),
)
def test_on_generated_components(box, seed, miss_points, max_rounds, reward):
    play(box.to_data(), seed, miss_points=miss_points, max_rounds=max_rounds, reward=reward)
