"""Generated components, and the fixed sets of them."""

import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest

import kiddfly
from fly_envs import component_set, load_components, random_components
from fly_envs.components import Effect, EffectKind, Goal, GoalKind


@pytest.mark.parametrize(
    ("name", "count", "digest"),
    [("train", 1000, "5738cc33e617aad4"), ("test", 200, "f57403b1ff2c8f74")],
)
def test_a_set_never_changes(name, count, digest):
    component_set(name).clear()
    data = [box.to_data() for box in component_set(name)]
    assert len(data) == count
    assert hashlib.sha256(json.dumps(data).encode()).hexdigest()[:16] == digest


@pytest.mark.parametrize("name", [pytest.param("train", marks=pytest.mark.slow), "test"])
def test_each_box_is_what_its_file_would_give(name):
    for box in component_set(name):
        assert load_components(box.to_data()) == box


def test_no_two_boxes_of_the_sets_or_that_ship_have_the_same_fish():
    boxes = [*component_set("train"), *component_set("test"), load_components()]
    assert len({box.fish for box in boxes}) == len(boxes) == 1201


def test_the_boxes_span_the_documented_ranges():
    def seen(values):
        return {value for box in component_set("test") for value in values(box)}

    def kinds(cards, of):
        return {card.kind for card in cards if isinstance(card, of)}

    assert seen(lambda box: [len(box.species)]) == {*range(5, 9)}
    assert seen(lambda box: [len(box.fish)]) == {*range(40, 65)}
    assert seen(lambda box: [fish.strength for fish in box.fish]) == {*range(5)}
    assert seen(lambda box: [len(box.momentum)]) == {*range(4, 8)}
    assert seen(lambda box: [len(box.rocks)]) == {*range(15, 25)}
    assert seen(lambda box: [bool(box.one_use)]) == {False, True}
    assert seen(lambda box: [len(set(box.reel_boards))]) == {4}
    assert seen(lambda box: sum(box.hatch_tiles.values(), ())) == {*range(3, 7)}
    assert len(seen(lambda box: box.rock_spaces)) == 18
    assert seen(lambda box: kinds(sum(box.momentum, ()), Effect)) == {*EffectKind}
    assert seen(lambda box: kinds(box.rocks.values(), Effect)) == {*EffectKind}
    assert seen(lambda box: kinds(box.rocks.values(), Goal)) == {*GoalKind}
    assert seen(lambda box: kinds(box.common_goals, Goal)) == {*GoalKind}
    assert seen(lambda box: kinds(sum(box.reel_boards, ()), Goal)) == {*GoalKind}


@pytest.mark.parametrize(
    "measure",
    [
        lambda box: [fish.strength for fish in box.fish],
        lambda box: [fish.points for fish in box.fish],
        lambda box: [fish.colour == "yellow" for fish in box.fish],
        lambda box: [goal.points for goal in box.common_goals],
        lambda box: [goal.points for goals in box.reel_boards for goal in goals],
    ],
)
def test_the_box_that_ships_is_an_ordinary_one(measure):
    low, high = np.percentile([np.mean(measure(box)) for box in component_set("test")], [10, 90])
    assert low < np.mean(measure(load_components())) < high


def test_greedy_bots_land_a_seventh_fish():
    pool = [kiddfly.load_game("freshwater_fly_v1", components=b) for b in component_set("test")]
    assert kiddfly.rollouts(pool, 200, policy="greedy").truncated.sum() == 0


def test_a_seed_gives_its_own_box():
    assert random_components(np.int64(5)) == component_set("train")[5]
    assert replace(random_components(6), name="random 5") != random_components(5)


@pytest.mark.parametrize("seed", [-1, 1.5, "1", None])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(kiddfly.InputError, match="seed must be"):
        random_components(seed)


@pytest.mark.parametrize("name", ["validation", None, ["test"]])
def test_another_name_is_refused(name):
    with pytest.raises(kiddfly.InputError, match=r"the component set .*train.*test"):
        component_set(name)


def test_a_game_shares_a_box_that_cannot_change_and_checks_a_changed_copy():
    box = random_components(3)
    assert kiddfly.load_game("freshwater_fly_v1", components=box).options["components"] is box
    with pytest.raises(TypeError):
        box.rocks["A"] = Effect(EffectKind.REEL, 99)
    changed = replace(box, rocks=box.rocks | {"A": Effect(EffectKind.REEL, 99)})
    with pytest.raises(kiddfly.DataFileError, match="card A: reel: amount must be"):
        kiddfly.load_game("freshwater_fly_v1", components=changed)
