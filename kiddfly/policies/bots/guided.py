"""The kernel of the guided search, in which a model judges each leaf and gives it priors.

A move is followed by all that no player has a say in: chance, and actions that are forced. Where
that includes chance, the move's node has a child for each run of outcomes that has come up.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from kiddfly.engine import play
from kiddfly.engine.bits import scale
from kiddfly.engine.kernels import Flags, FloatRows, Integers, Seeds, States, Tables, Views
from kiddfly.engine.memory import copy_into, fill_bytes
from kiddfly.engine.rules import CHANCE, TERMINAL, Record, record_dtype, rules
from kiddfly.engine.specialise import compiled, compiled_once
from kiddfly.engine.streams import Stream, branch, draw
from kiddfly.policies.bots import dense, gumbel
from kiddfly.policies.bots.gumbel import NOTE, Settings, Tree
from kiddfly.policies.bots.lookahead import NONE, next_legal
from kiddfly.policies.bots.tree import GOLDEN_FRACTION, NODE, ROOT, back_up, clear, expand
from kiddfly.policies.countdown import retime

PROGRESS = record_dtype(
    ("visits", np.int64),  # so far; the first is to the root itself
    ("used", np.int64),  # nodes
    ("leaf", np.int64),
    ("legal", np.int64),  # actions at the root
    ("is_waiting", np.bool_),  # for Python to judge the leaf
)

_LONGEST_FORCED_RUN = 16  # as a game may go on for ever with no choice
_LEAST_LOGIT = -600.0  # below the highest, so that no prior is 0
_SIMULATIONS_BETWEEN_PAUSES = 10_000
_NOISE, _DICE = 0, 1  # the branches of a seed


class Roots(NamedTuple):
    states: States
    tables: Tables
    places: Integers
    seeds: Seeds


class Forest(NamedTuple):
    """A tree for each root if Python judges the leaves, and otherwise one that serves them all."""

    nodes: Annotated[Any, NODE, 2]
    notes: Annotated[Any, NOTE, 2]
    returns: Annotated[Any, np.float64, 3]
    first_moves: Annotated[Any, np.int32, 2]
    """The child of the root that each simulation took."""
    progress: Annotated[Any, PROGRESS, 1]
    leaves: States
    outputs: Annotated[Any, np.float32, 2]
    """What the model says of the leaf: its logits and then its values."""


class Judge(NamedTuple):
    """A network, and what it needs to run."""

    stack: dense.Stack
    scratch: dense.Scratch
    views: Views
    observation: Annotated[Any, np.int8, 1]
    """The bytes of the one view."""
    countdown: int
    """Where the count to the limit is in those, if it is to be retimed, or else NONE."""
    usual_limit: int
    limits: Integers


class Found(NamedTuple):
    action: Integers
    action_weights: FloatRows
    values: FloatRows
    proved: Flags


@compiled
def _add_node(tree: Tree, parent: int, move: int, chooser: int, progress: Record) -> int:
    index = expand(tree.nodes, parent, move, chooser, progress.used)
    fill_bytes(tree.notes[index], 0)
    tree.notes[index].proof = NONE
    progress.used += 1
    return index


@compiled_once
def _play_on(state: Record, table: Record, action: int, luck: Stream, visits: int) -> Stream:
    """Play the action and all that follows it by itself. Returns the luck with its outcomes added.

    A node's visits step round by the golden ratio, which gives each run of outcomes nearly its
    exact share. They start where its luck says, so that rival actions meet the same dice.
    """
    fraction, stream = luck + np.uint64(visits) * GOLDEN_FRACTION, branch(luck, -1 - visits)
    for _ in range(_LONGEST_FORCED_RUN):
        rules.apply_action(state, table, action)
        while rules.current_player(state) == CHANCE:
            tickets = rules.count_tickets(state, table)
            outcome = rules.ticket_outcome(state, table, scale(fraction, tickets))
            rules.apply_outcome(state, table, outcome)
            # The next event gets the fraction's place within this ticket, with new low digits.
            digit, stream = draw(stream, tickets)
            fraction, luck = fraction * np.uint64(tickets) + np.uint64(digit), branch(luck, outcome)
        if rules.current_player(state) == TERMINAL:
            break
        action = next_legal(state, table, NONE)
        if next_legal(state, table, action) != NONE:
            break
    return luck


@compiled
def _descend(
    state: Record,
    table: Record,
    tree: Tree,
    index: int,
    luck: Stream,
    progress: Record,
    settings: Settings,
) -> int:
    """From a child of the root, play down to a node that is new or proved."""
    nodes, notes, _ = tree
    while notes[index].proof == NONE:
        before, luck = luck, _play_on(state, table, nodes[index].move, luck, nodes[index].visits)
        if luck != before:
            child = nodes[index].child
            while child != NONE and notes[child].luck != luck:
                child = nodes[child].sibling
            index = _add_node(tree, index, 0, CHANCE, progress) if child == NONE else child
            notes[index].luck = luck
        if nodes[index].visits == 0 or notes[index].proof != NONE:
            break
        index = gumbel.select_below_root(tree, index, settings)
    return index


@compiled
def _judge(state: Record, table: Record, place: int, judge: Judge) -> None:
    rules.observe(state, table, rules.current_player(state), judge.views[0])
    if judge.countdown != NONE:
        retime(judge.observation[judge.countdown :], judge.limits[place], judge.usual_limit)
    dense.run(judge.stack, judge.observation, judge.scratch)


@compiled_once
def _grow(
    state: Record, table: Record, tree: Tree, outputs: Any, progress: Record, settings: Settings
) -> None:
    """Take in what the model says of the leaf: its returns, and a child for each legal action."""
    leaf, mover, first = progress.leaf, rules.current_player(state), progress.used
    returns = tree.returns[progress.visits]
    for offset in range(len(returns)):
        seat = mover + offset - len(returns) * (mover + offset >= len(returns))
        likely = returns[seat] + outputs[rules.num_actions + offset]
        returns[seat] = min(max(likely, settings.low), settings.high)
    tree.notes[leaf].estimate = returns[mover]

    action, highest, total = next_legal(state, table, NONE), -np.inf, 0.0
    while action != NONE:
        tree.notes[_add_node(tree, leaf, action, mover, progress)].keenness = outputs[action]
        action, highest = next_legal(state, table, action), max(highest, outputs[action])
    for note in tree.notes[first : progress.used]:
        note.keenness = max(_LEAST_LOGIT, note.keenness - highest)
        note.prior = math.exp(note.keenness)
        total += note.prior
    for note in tree.notes[first : progress.used]:
        note.prior /= total


@compiled
def _add_noise(tree: Tree, legal: int, seed: Stream, noise: float) -> None:
    """One Gumbel draw for each action, which lasts for the whole of this search."""
    stream = branch(seed, _NOISE)
    for child in range(1, 1 + legal):
        number, stream = draw(stream, 2**52)
        tree.notes[child].keenness -= noise * math.log(-math.log((number + 0.5) / 2**52))


@compiled_once
def _conclude(tree: Tree, first_moves: Any, settings: Settings, found: Found, row: int) -> None:
    """Report the choice, and add the returns that it leads to, counted from its chooser."""
    nodes, notes, returns = tree
    best = gumbel.best_at_root(tree, settings.simulations, settings)
    found.action[row], found.proved[row] = nodes[best].move, notes[ROOT].proof != NONE
    total, _ = gumbel.improve(tree, ROOT, settings)
    child = nodes[ROOT].child
    while child != NONE:
        found.action_weights[row, nodes[child].move] = notes[child].weight / total
        child = nodes[child].sibling

    seats = returns.shape[1]
    for offset in range(seats):
        seat = (nodes[best].chooser + offset) % seats
        likely = returns[max(notes[best].proof, 0), seat]  # with no visits, the model's own
        if nodes[best].visits and notes[best].proof == NONE:
            likely = 0.0
            for visit in range(1, nodes[ROOT].visits):
                likely += returns[visit, seat] * (first_moves[visit] == best)
            likely /= nodes[best].visits
        found.values[row, offset] += likely


def advance(
    roots: Roots, forest: Forest, judge: Judge, settings: Settings, found: Found, first: int
) -> int:
    """Take each search to its end, or until it waits for Python to judge a leaf.

    It pauses now and then for Ctrl-C, and returns the row from which to go on.
    """
    asks_python, effort = len(judge.stack.widths) == 0, 0
    for row in range(first, len(roots.states)):
        own, place, seed = row if asks_python else 0, roots.places[row], roots.seeds[row]
        tree = Tree(forest.nodes[own], forest.notes[own], forest.returns[own])
        progress, state, table = forest.progress[own], forest.leaves[own], roots.tables[place]
        while found.action[row] == NONE:
            visit, effort = progress.visits, effort + 1
            if effort > _SIMULATIONS_BETWEEN_PAUSES:
                return row
            if not progress.is_waiting:
                copy_into(state, roots.states[row])
                if visit == 0:
                    clear(tree.nodes, ROOT)
                    tree.notes[ROOT].proof, progress.used, progress.leaf = NONE, 1, ROOT
                else:
                    child = gumbel.select_at_root(tree, visit - 1, progress.legal, settings)
                    forest.first_moves[own, visit], luck = child, branch(seed, _DICE)
                    progress.leaf = _descend(state, table, tree, child, luck, progress, settings)
                play.write_returns(state, table, tree.returns[visit])

            proof = tree.notes[progress.leaf].proof
            if proof != NONE:
                copy_into(tree.returns[visit], tree.returns[proof])
            elif rules.current_player(state) == TERMINAL:
                gumbel.settle(tree, progress.leaf, visit, 0, settings)
            else:
                if asks_python:
                    progress.is_waiting = not progress.is_waiting
                    if progress.is_waiting:
                        break
                else:
                    _judge(state, table, place, judge)
                outputs = forest.outputs[own] if asks_python else judge.scratch.sums
                _grow(state, table, tree, outputs, progress, settings)
            back_up(tree.nodes, progress.leaf, tree.returns[visit])
            gumbel.revise(tree, progress.leaf, settings)

            progress.visits += 1
            if visit == 0:
                progress.legal = progress.used - 1
                _add_noise(tree, progress.legal, seed, settings.noise)
            is_skipped = progress.legal == 1 and settings.skips_forced
            if visit == settings.simulations or tree.notes[ROOT].proof != NONE or is_skipped:
                _conclude(tree, forest.first_moves[own], settings, found, row)
                progress.visits = 0
    return len(roots.states)
