"""The deck as a graph: the index arrays that graph networks take, and its symmetries."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from kidd_envs.deck import SPACES, STARTS, Deck
from kidd_envs.rules.bitboards import HATCH, SLOTS, exits, space_behind
from kiddfly.authoring import Rules, Symmetry

NO_EDGE = -1


def graph_of(deck: Deck) -> dict[str, ArrayLike]:
    """An edge is a path in one direction. A token stands in the slot of the edge it came by."""
    behind = {slot: space_behind(deck, slot) for slot in range(SLOTS)}
    edge_slot = [slot for slot in range(SLOTS) if behind[slot] is not None]
    slot_edge = np.full(SLOTS, NO_EDGE)
    slot_edge[edge_slot] = range(len(edge_slot))
    edges = [(space, slot % SPACES) for slot, space in behind.items() if space is not None]
    steps = [(slot, arrival) for slot, arrivals in enumerate(exits(deck)) for arrival in arrivals]
    return {
        "edge_index": np.transpose(edges).copy(),
        "edge_slot": edge_slot,
        "slot_edge": slot_edge,
        "slot_space": np.arange(SLOTS) % SPACES,
        "step_index": np.transpose(steps).copy(),
        "is_start": np.arange(SPACES) < STARTS,
    }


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
