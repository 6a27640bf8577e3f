"""The baseline plays on any box, and does not care how that is written down."""

import random
import re
from itertools import pairwise

import numpy as np
import pytest

import kiddfly
from kiddfly.core.game import gather_states
from kiddfly.fuzz.run import varied_game
from kiddfly.policies import load_policy
from tests.entities import decisions_in, random_entity_network, whole_games
from tests.helpers import random_game, variant

pytestmark = pytest.mark.filterwarnings("error")


def shuffled(items, rng):
    return rng.sample(list(items), len(items))


def renumbered_deck(deck, rng):
    """The same deck under other names, and a function that translates an action's text."""
    names = dict(zip(deck.spaces, shuffled(deck.spaces, rng), strict=True))
    paths = ["-".join(shuffled([names[a], names[b]], rng)) for a, b in deck.paths]
    data = {"name": "renumbered", "paths": shuffled(paths, rng)}
    return data, lambda text: re.sub(r"^(?!roll)\w+|(?<=[+>@])\w+", lambda m: names[m[0]], text)


def reordered_components(components, rng):
    def new_order(old, new):
        return dict(zip(old, shuffled(new, rng), strict=True))

    data = components.to_data()
    species = new_order(components.species, [f"kind_{n}" for n in range(len(components.species))])
    hatch = new_order(data["hatch_colours"], [f"shade_{letter}" for letter in "abcdef"])
    rocks = new_order(data["rocks"], data["rocks"])
    tiles, boards = (shuffled(range(len(data[key])), rng) for key in ("momentum", "reel_boards"))
    items = {f"species:{old}": f"species:{new}" for old, new in species.items()}
    items |= {f"hatch:{old}": f"hatch:{new}" for old, new in hatch.items()}

    def card(old):
        of = shuffled([items.get(item, item) for item in old.get("of", [])], rng)
        return old | ({"of": of} if of else {})

    def goals(old):
        return shuffled([*map(card, old)], rng)

    data |= {
        "hatch_colours": sorted(hatch.values()),
        "rock_spaces": shuffled(data["rock_spaces"], rng),
        "fish": shuffled([f | {"species": species[f["species"]]} for f in data["fish"]], rng),
        "momentum": [data["momentum"][old] for old in tiles],
        "common_goals": goals(data["common_goals"]),
        "reel_boards": [{"goals": goals(data["reel_boards"][old]["goals"])} for old in boards],
        "rocks": {rocks[old]: card(data["rocks"][old]) for old in shuffled(rocks, rng)},
    }
    words = {
        r"(?<=^deal )\w+": species,
        r"(?<=^rock )\w$|(?<=^skill )\w$": rocks,
        r"(?<=^momentum take )\d+": {str(old + 1): str(new + 1) for new, old in enumerate(tiles)},
        r"(?<=^board )\d": {str(old + 1): str(new + 1) for new, old in enumerate(boards)},
        rf"(?<= )({'|'.join(hatch)})(?= |$)": hatch,
    }

    def translate(text):
        for pattern, names in words.items():
            text = re.sub(pattern, lambda found, names=names: names[found[0]], text)
        return text

    return data, translate


@pytest.mark.parametrize("is_scrambled", [False, True], ids=["shipped", "scrambled"])
def test_a_box_is_judged_alike_however_it_is_numbered(game, is_scrambled):
    rng, is_deck = random.Random(game.num_players), "deck" in game.options
    option, rewrite = ("deck", renumbered_deck) if is_deck else ("components", reordered_components)
    if is_scrambled:
        game = variant(game, **{option: game.definition.valid_options[option].draw(rng)})
    game = variant(game, **({"max_turns": 80} if is_deck else {"max_rounds": 12}))
    data, translate = rewrite(game.options[option], rng)
    other = variant(game, **{option: data})

    history, images, actions = list(random_game(game, 0)), [other.new_initial_state()], []
    for state, after in pairwise(history):
        texts = {each: translate(state.action_to_string(each)) for each in state.legal_actions()}
        twins = {each: images[-1].string_to_action(text) for each, text in texts.items()}
        images.append(images[-1].child(next(twins[a] for a in twins if state.child(a) == after)))
        actions += [] if state.is_chance_node() else [twins]
    assert images[-1].returns() == history[-1].returns()
    assert any(list(twins) != list(twins.values()) for twins in actions)

    own, mirrored = (decisions_in(gather_states(each[0].game, each)) for each in (history, images))
    baseline = load_policy("baseline", other).replace(temperature=1)
    for network in (baseline, random_entity_network(game)):
        found, image = network.analyse(own), network.analyse(mirrored)
        assert image.values == pytest.approx(found.values, abs=1e-4)
        for row, twins in enumerate(actions):
            weights = found.action_weights[row, list(twins)]
            assert image.action_weights[row, [*twins.values()]] == pytest.approx(weights, abs=1e-3)


def assert_plays(game, games=1):
    """`describe` runs with bounds checks, so it goes first."""
    states = whole_games(game, games)
    for seat in range(game.num_players):
        for entities in states.describe(player=seat).values():
            assert not entities[entities[..., 0] != 1].any()
    decisions = decisions_in(states)
    found = load_policy("baseline", game).analyse(decisions)
    assert decisions.action_mask[np.arange(len(decisions)), found.action].all()
    assert np.isfinite(found.values).all()


@pytest.mark.slow
def test_the_baseline_plays_any_box_with_any_options(game):
    rng, limit = random.Random(0), game.definition.turn_counter().limit
    for length in [1] + [25 if "rounds" in limit else 150] * 11:
        fixed = {"players": game.num_players, limit: length}
        assert_plays(varied_game(type(game.definition), fixed, rng))


def test_the_baseline_plays_a_pool_as_it_plays_each_game():
    pool = [kiddfly.load_game("loyal_captain_v0", deck=d, tokens=3) for d in ("galley", "wheel")]
    histories = [list(random_game(game, 0))[:-1] for game in pool]
    together = decisions_in(gather_states(pool, histories[0] + histories[1]))
    apart = [
        load_policy("baseline", game).analyse(decisions_in(gather_states(game, history))).values
        for game, history in zip(pool, histories, strict=True)
    ]
    assert np.array_equal(load_policy("baseline", pool).analyse(together).values, np.vstack(apart))
