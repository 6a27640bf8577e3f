"""How a guided search chooses among a node's children, and what it proves about them.

The rules are those of "Policy improvement by planning with Gumbel" (Danihelka and others, 2022).
Each node of the `tree` has a note here, in the same row of a second array.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from kiddfly.compiler.specialise import compiled, compiled_once
from kiddfly.engine.kernels import FloatRows
from kiddfly.engine.lookahead import NONE
from kiddfly.engine.rules import CHANCE, record_dtype
from kiddfly.search.tree import ROOT, Nodes

NOTE = record_dtype(
    ("prior", np.float64),
    ("prior_logit", np.float64),  # under the root, with its Gumbel noise
    ("estimate", np.float64),  # the model's, of the return of the player to move here
    ("value", np.float64),  # the chooser's mean return, or the certain one
    ("bonus", np.float64),  # what that adds to the logit, as `_appraise` last found it
    ("weight", np.float64),  # in the improved policy, as `improve` last found it
    ("history", np.uint64),  # under chance: a hash of the outcomes since the root
    ("proof", np.int32),  # the simulation whose returns are certain from here, or NONE
    ("distance", np.int16),  # from here to the end of that simulation
    ("rank", np.int8),
    ("is_partial", np.bool_),  # some legal actions have no child, so no loss is proved here
)
# A rank says whether a node is proved to give its chooser the least or the most that there is.
LOST, OPEN, WON = -1, 0, 1

_FIRST_VISITS = 50  # values count as though the most visited child had this many more


class Tree(NamedTuple):
    nodes: Nodes
    notes: Annotated[Any, NOTE, 1]
    returns: FloatRows
    """What each simulation found, by seat."""


class Settings(NamedTuple):
    simulations: int
    considered: int
    """The most actions that the root tries."""
    noise: float
    value_scale: float
    least_spread: float
    """Values that lie closer together than this are not stretched to fill the scale."""
    low: float
    high: float
    """No return is below `low` or above `high`."""
    skips_forced: bool
    """Whether a root with one legal action gets no simulations."""


@compiled_once
def _appraise(tree: Tree, parent: int, settings: Settings) -> tuple[float, int, int]:
    """Give the visited children their bonuses, of which the highest is 0.

    Returns the bonus of the others, the children's visits and their highest rank.
    """
    nodes, notes, _ = tree
    visits, most_visits, top_rank, has_unvisited = 0, 0, LOST, False
    tried, weighted, lowest, highest = 0.0, 0.0, np.inf, -np.inf
    child = nodes[parent].child
    while child != NONE:
        note, count = notes[child], int(nodes[child].visits)
        top_rank = max(top_rank, int(note.rank))
        if count:
            visits, most_visits = visits + count, max(most_visits, count)
            tried, weighted = tried + note.prior, weighted + note.prior * note.value
            lowest, highest = min(lowest, note.value), max(highest, note.value)
        else:
            has_unvisited = True
        child = nodes[child].sibling
    if visits == 0:
        return 0.0, 0, top_rank
    # An action that was not tried is worth a mix of the model's estimate and those that were.
    guess = (notes[parent].estimate + visits * weighted / tried) / (1 + visits)
    if has_unvisited:
        lowest, highest = min(lowest, guess), max(highest, guess)
    stretch = settings.value_scale * (_FIRST_VISITS + most_visits)
    stretch /= max(highest - lowest, settings.least_spread)
    child = nodes[parent].child
    while child != NONE:
        value = notes[child].value if nodes[child].visits else guess
        notes[child].bonus = stretch * (value - highest)
        child = nodes[child].sibling
    return stretch * (guess - highest), visits, top_rank


@compiled_once
def improve(tree: Tree, parent: int, settings: Settings) -> tuple[float, int]:
    """Give the children their weights in the improved policy. Returns their sum and visits."""
    nodes, notes, _ = tree
    untried_bonus, visits, top_rank = _appraise(tree, parent, settings)
    untried_factor, total = math.exp(min(untried_bonus, 0.0)), 0.0
    child = nodes[parent].child
    while child != NONE:
        note = notes[child]
        factor = math.exp(note.bonus) if nodes[child].visits else untried_factor
        note.weight = note.prior * factor if note.rank == top_rank else 0.0
        total += note.weight
        child = nodes[child].sibling
    return total, visits


@compiled
def select_below_root(tree: Tree, parent: int, settings: Settings) -> int:
    """The child whose share of the visits is furthest below its share of the improved policy."""
    nodes, notes, _ = tree
    total, visits = improve(tree, parent, settings)
    weight_of_a_visit, widest = total / (1 + visits), -np.inf
    child = best = int(nodes[parent].child)
    while child != NONE:
        gap = notes[child].weight - weight_of_a_visit * nodes[child].visits
        if gap >= widest:
            best, widest = child, gap
        child = nodes[child].sibling
    return best


@compiled
def _visits_due(done: int, considered: int, simulations: int) -> int:
    """Sequential halving: how many visits the action that is next in turn has had.

    Each phase has an equal part of the simulations, and leaves the better half for the next.
    """
    phases, visits = max(math.ceil(math.log2(considered)), 1), 0
    while True:
        rounds = max(simulations // (phases * considered), 1)
        if done < rounds * considered:
            return visits + done // considered
        done, visits = done - rounds * considered, visits + rounds
        considered = max(considered // 2, 2)


@compiled_once
def best_at_root(tree: Tree, most_visits: int, settings: Settings) -> int:
    """The best of the most visited children, among those with no more than `most_visits`.

    A proof comes before all else: the quickest win, and when all is lost the slowest loss.
    """
    nodes, notes, _ = tree
    _appraise(tree, ROOT, settings)
    child = best = int(nodes[ROOT].child)
    highest = (LOST - 1, False, 0, 0, 0.0)
    while child != NONE:
        note, visits = notes[child], int(nodes[child].visits)
        rank, is_due = int(note.rank), visits <= most_visits
        merit = (rank, is_due, -rank * note.distance, visits, note.prior_logit + note.bonus)
        if merit >= highest:
            best, highest = child, merit
        child = nodes[child].sibling
    return best


@compiled
def select_at_root(tree: Tree, done: int, legal: int, settings: Settings) -> int:
    due = _visits_due(done, min(legal, settings.considered), settings.simulations)
    return best_at_root(tree, due, settings)


@compiled
def settle(tree: Tree, index: int, proof: int, distance: int, settings: Settings) -> None:
    """Record that play from this node gives the returns that simulation `proof` found."""
    note, chooser = tree.notes[index], tree.nodes[index].chooser
    note.proof, note.distance = proof, distance
    if index != ROOT and chooser != CHANCE:
        note.value = tree.returns[proof, chooser]
        note.rank = int(note.value >= settings.high) - int(note.value <= settings.low)


@compiled
def _deciding_child(tree: Tree, parent: int) -> int:
    """The child that perfect play is proved to take, or NONE.

    A player whose best choices differ only for the others may take any, so that proves nothing.
    """
    nodes, notes, returns = tree
    child, best, is_open, is_tied = int(nodes[parent].child), NONE, notes[parent].is_partial, False
    while child != NONE:
        note = notes[child]
        if note.proof == NONE:
            is_open = True
        elif best == NONE or note.value > notes[best].value:
            best, is_tied = child, False
        elif note.value == notes[best].value:
            for seat in range(returns.shape[1]):
                is_tied |= returns[note.proof, seat] != returns[notes[best].proof, seat]
            if note.rank * (notes[best].distance - note.distance) > 0:
                best = child
        child = nodes[child].sibling
    child = NONE if is_open else int(nodes[parent].child)
    while child != NONE:  # once all are known, any but the best is as good as lost
        notes[child].rank = LOST if notes[child].value < notes[best].value else notes[child].rank
        child = nodes[child].sibling
    is_certain = best != NONE and (notes[best].rank == WON or not is_open)
    return best if is_certain and not is_tied else NONE


@compiled_once
def revise(tree: Tree, index: int, settings: Settings) -> None:
    """After a back-up from this leaf: renew the values above it, and pass on what it proves."""
    nodes, notes, _ = tree
    while index != ROOT:
        node = nodes[index]
        if notes[index].proof == NONE:
            notes[index].value = node.total / node.visits
        elif node.chooser != CHANCE:
            best = _deciding_child(tree, node.parent)
            if best != NONE:
                settle(tree, node.parent, notes[best].proof, notes[best].distance + 1, settings)
        index = node.parent
