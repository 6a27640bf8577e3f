"""A deck's symmetries, as permutations of observations and actions."""

import math
from collections.abc import Iterator

import numpy as np

from kidd_envs.deck import SPACES, Deck
from kidd_envs.rules.bitboards import HATCH, SLOTS, space_behind
from kiddfly.authoring import Rules, Symmetry


def relabellings(deck: Deck) -> Iterator[list[int]]:
    """Each map from spaces to spaces that keeps every path."""
    joined = [set(others) for others in deck.neighbours]
    # In this order each space is next to an earlier one, which leaves it at most three images.
    order = [0]
    for space in order:
        order += sorted(joined[space] - set(order))

    def extend(image: dict[int, int]) -> Iterator[list[int]]:
        if len(image) == SPACES:
            yield [image[space] for space in range(SPACES)]
            return
        space = order[len(image)]
        needed = {image[other] for other in joined[space] if other in image}
        for target in sorted(set(range(SPACES)) - set(image.values())):
            if len(joined[target]) == len(joined[space]) and needed <= joined[target]:
                yield from extend({**image, space: target})

    return extend({})


def symmetries_of(deck: Deck, rules: Rules) -> list[Symmetry]:
    images = (image for image in relabellings(deck) if image != list(range(SPACES)))
    return [_permutations(deck, rules, image) for image in images]


def _permutations(deck: Deck, rules: Rules, image: list[int]) -> Symmetry:
    def moved(slot: int) -> int:
        space, behind = image[slot % SPACES], space_behind(deck, slot)
        back = HATCH if behind is None else deck.neighbours[space].index(image[behind])
        return back * SPACES + space

    slots = np.array([moved(slot) for slot in range(SLOTS)])
    pieces, start = [], 0
    for part in rules.observation:
        indices = start + np.arange(math.prod(part.shape)).reshape(part.shape)
        start += indices.size
        # The deck is its own image, so the part that describes it stays as it is.
        if part.name != "deck" and part.shape[-1] in (SLOTS, SPACES):
            indices = indices[..., slots if part.shape[-1] == SLOTS else image]
        pieces.append(indices.ravel())
    actions = np.concatenate([slots, SLOTS + np.array(image)])[: rules.num_actions]
    return Symmetry(np.concatenate(pieces), actions)
