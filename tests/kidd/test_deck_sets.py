import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest

import kiddfly
from kidd_envs import deck_set, load_deck, random_deck
from kidd_envs.deck import DECK_OPTION, SPACES


def invariant(deck):
    """The numbers of walks between spaces, without their order, so no relabelling changes it."""
    joined = np.zeros((SPACES, SPACES), np.int64)
    for space, others in enumerate(deck.neighbours):
        joined[space, list(others)] = 1
    walks = np.stack([np.linalg.matrix_power(joined, steps) for steps in range(1, 9)], axis=-1)
    return str(sorted(map(sorted, walks.tolist())))


@pytest.mark.parametrize(
    ("name", "count", "digest"),
    [
        pytest.param("train", 1000, "dd8b4be03ffaf703", marks=pytest.mark.slow),
        ("test", 200, "978f0364a8079706"),
    ],
)
def test_a_set_never_changes(name, count, digest):
    deck_set(name).clear()
    graphs = [[deck.name, deck.paths] for deck in deck_set(name)]
    assert len(graphs) == count
    assert hashlib.sha256(json.dumps(graphs).encode()).hexdigest()[:16] == digest


def test_a_game_checks_a_deck_that_was_changed_or_made_by_hand():
    deck = random_deck(3)
    assert kiddfly.load_game("loyal_captain_v0", deck=deck).options["deck"] is deck
    with pytest.raises(kiddfly.DataFileError, match="deck: it has 23 paths"):
        kiddfly.load_game("loyal_captain_v0", deck=replace(deck, neighbours=without_a_path(deck)))
    with pytest.raises(kiddfly.DataFileError, match="unknown key 'paths'"):
        kiddfly.load_game("freshwater_fly_v1", components=deck)


def without_a_path(deck):
    return (deck.neighbours[0][1:], *deck.neighbours[1:])


def test_generated_decks_are_just_what_their_files_would_give():
    assert all(load_deck(deck.to_data()) == deck for deck in deck_set("train"))


def test_the_invariant_is_blind_to_the_names_of_spaces():
    deck, rng = random_deck(0), np.random.default_rng(0)
    names = dict(zip(deck.spaces, rng.permutation(deck.spaces), strict=True))
    renamed = load_deck({"paths": [f"{names[a]}-{names[b]}" for a, b in deck.paths]})
    assert renamed.neighbours != deck.neighbours
    assert invariant(renamed) == invariant(deck) != invariant(random_deck(1))


@pytest.mark.slow
def test_no_two_decks_of_the_sets_or_that_ship_have_the_same_graph():
    decks = [*deck_set("train"), *deck_set("test"), *map(load_deck, DECK_OPTION.shipped())]
    assert len(set(map(invariant, decks))) == len(decks) == 1202


@pytest.mark.parametrize("name", ["validation", None, ["test"]])
def test_another_name_is_refused(name):
    with pytest.raises(kiddfly.InputError, match=r"the deck set .*train.*test"):
        deck_set(name)
