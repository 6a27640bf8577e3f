"""The guided search, in which a model gives each leaf its values and its priors.

A move is followed by all that no player has a say in: chance, and actions that are forced. Where
that includes chance, the move's node has a child for each run of outcomes that has come up.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from kiddfly.compiler.bits import scale
from kiddfly.compiler.memory import copy_into, fill_bytes, prefetch
from kiddfly.compiler.specialise import compiled, compiled_once
from kiddfly.core.decisions import Decisions
from kiddfly.core.game import Game, Pool, StateBatch
from kiddfly.engine import play
from kiddfly.engine.kernels import (
    Flags,
    FloatRows,
    Integers,
    Seeds,
    SingleRows,
    States,
    Tables,
    Workspace,
    kernel,
    plug_in,
)
from kiddfly.engine.lookahead import NONE, next_legal
from kiddfly.engine.rules import CHANCE, TERMINAL, Record, record_dtype, rules
from kiddfly.engine.streams import Stream, branch, draw, draw_gumbel
from kiddfly.errors import InputError
from kiddfly.models.interface import UNJUDGED, Model, ObservationModel
from kiddfly.search import gumbel
from kiddfly.search.gumbel import NOTE, Settings, Tree
from kiddfly.search.tree import GOLDEN_FRACTION, NODE, ROOT, back_up, clear, expand
from kiddfly.support.arrays import rotated, take_records
from kiddfly.support.interrupts import checkpoint

PROGRESS = record_dtype(
    ("visits", np.int64),  # so far; the first is to the root itself
    ("used", np.int64),  # nodes
    ("leaf", np.int64),
    ("legal", np.int64),  # actions at the root
    ("is_waiting", np.bool_),  # for Python to evaluate the leaf
)

_LONGEST_FORCED_RUN = 16  # as a game may go on for ever with no choice
_LEAST_LOGIT = -600.0  # below the highest, so that no prior is 0
_SIMULATIONS_BETWEEN_PAUSES = 10_000
_MAX_NODES = 40_000_000  # they are reserved, and only those that are used take memory
_NOISE, _DICE = 0, 1  # the branches of a seed


class Roots(NamedTuple):
    states: States
    tables: Tables
    places: Integers
    seeds: Seeds


class Forest(NamedTuple):
    """One tree that serves all the roots, or one for each if they wait for a model in Python."""

    nodes: Annotated[Any, NODE, 2]
    notes: Annotated[Any, NOTE, 2]
    returns: Annotated[Any, np.float64, 3]
    first_moves: Annotated[Any, np.int32, 2]
    """The child of the root that each simulation took."""
    progress: Annotated[Any, PROGRESS, 1]
    leaves: States
    outputs: SingleRows
    """What the model says of the leaf: its logits and then its values."""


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
def _play_on(state: Record, table: Record, action: int, history: Stream, visits: int) -> Stream:
    """Play the action and all that follows by itself. Returns the history with its outcomes.

    A node's visits step round by the golden ratio, which gives each run of outcomes nearly its
    exact share. They start where its history says, so that rival actions meet the same dice.
    """
    fraction, stream = history + np.uint64(visits) * GOLDEN_FRACTION, branch(history, -1 - visits)
    for _ in range(_LONGEST_FORCED_RUN):
        rules.apply_action(state, table, action)
        while rules.current_player(state) == CHANCE:
            tickets = rules.count_tickets(state, table)
            outcome = rules.ticket_outcome(state, table, scale(fraction, tickets))
            rules.apply_outcome(state, table, outcome)
            # The next event gets the fraction's place within this ticket, with new low digits.
            digit, stream = draw(stream, tickets)
            fraction = fraction * np.uint64(tickets) + np.uint64(digit)
            history = branch(history, outcome)
        if rules.current_player(state) == TERMINAL:
            break
        action = next_legal(state, table, NONE)
        if next_legal(state, table, action) != NONE:
            break
    return history


@compiled
def _descend(
    state: Record,
    table: Record,
    tree: Tree,
    index: int,
    history: Stream,
    progress: Record,
    settings: Settings,
) -> int:
    """From a child of the root, play down to a node that is new or proved."""
    nodes, notes, _ = tree
    while notes[index].proof == NONE:
        before = history
        history = _play_on(state, table, nodes[index].move, history, nodes[index].visits)
        if history != before:
            child = nodes[index].child
            while child != NONE and notes[child].history != history:
                child = nodes[child].sibling
            index = _add_node(tree, index, 0, CHANCE, progress) if child == NONE else child
            notes[index].history = history
        if nodes[index].visits == 0 or notes[index].proof != NONE:
            break
        index = gumbel.select_below_root(tree, index, settings)
    return index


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
        if outputs[action] == UNJUDGED and progress.used > first:  # a node needs one child
            tree.notes[leaf].is_partial = True
        else:
            child = _add_node(tree, leaf, action, mover, progress)
            tree.notes[child].prior_logit = outputs[action]
        action, highest = next_legal(state, table, action), max(highest, outputs[action])
    for note in tree.notes[first : progress.used]:
        note.prior_logit = max(_LEAST_LOGIT, note.prior_logit - highest)
        note.prior = math.exp(note.prior_logit)
        total += note.prior
    for note in tree.notes[first : progress.used]:
        note.prior /= total


@compiled
def _add_noise(tree: Tree, legal: int, seed: Stream, noise: float) -> None:
    """One Gumbel draw for each action, which lasts for the whole of this search."""
    stream = branch(seed, _NOISE)
    for child in range(1, 1 + legal):
        number, stream = draw_gumbel(stream)
        tree.notes[child].prior_logit += noise * number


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


@compiled
def _prefetch_tree(forest: Forest, own: int) -> None:
    """Trees that take turns leave the cache. A turn reads the root's children and adds as many."""
    progress = forest.progress[own]
    for first in (ROOT, progress.used):
        for index in range(first, min(first + 1 + progress.legal, forest.nodes.shape[1])):
            prefetch(forest.nodes[own, index])
            prefetch(forest.notes[own, index])


def advance(
    roots: Roots, forest: Forest, model: Workspace, settings: Settings, found: Found, first: int
) -> int:
    """Take each search to its end, or until it waits for Python to evaluate a leaf.

    It pauses now and then for Ctrl-C, and returns the row from which to go on.
    """
    effort = 0
    for row in range(first, len(roots.states)):
        own, place, seed = min(row, len(forest.leaves) - 1), roots.places[row], roots.seeds[row]
        tree = Tree(forest.nodes[own], forest.notes[own], forest.returns[own])
        progress, state, table = forest.progress[own], forest.leaves[own], roots.tables[place]
        if own + 1 < len(forest.leaves):
            _prefetch_tree(forest, own + 1)
        while found.action[row] == NONE:
            visit, effort = progress.visits, effort + 1
            if effort > _SIMULATIONS_BETWEEN_PAUSES:
                return row
            if not progress.is_waiting:
                copy_into(state, roots.states[row])
                if visit == 0:
                    clear(tree.nodes, ROOT)
                    fill_bytes(tree.notes[ROOT], 0)
                    tree.notes[ROOT].proof, progress.used, progress.leaf = NONE, 1, ROOT
                else:
                    child = gumbel.select_at_root(tree, visit - 1, progress.legal, settings)
                    forest.first_moves[own, visit], history = child, branch(seed, _DICE)
                    progress.leaf = _descend(state, table, tree, child, history, progress, settings)
                play.write_returns(state, table, tree.returns[visit])

            proof = tree.notes[progress.leaf].proof
            if proof != NONE:
                copy_into(tree.returns[visit], tree.returns[proof])
            elif rules.current_player(state) == TERMINAL:
                gumbel.settle(tree, progress.leaf, visit, 0, settings)
            else:
                outputs = forest.outputs[own]
                if not (
                    progress.is_waiting or plug_in.evaluate(state, table, place, model, outputs)
                ):
                    progress.is_waiting = True
                    break
                progress.is_waiting = False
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


def _new_forest(game: Game, wanted: int, simulations: int) -> Forest:
    """With as many of the `wanted` trees as memory allows."""
    actions, seats, visits = game.num_distinct_actions(), game.num_players, 1 + simulations
    nodes = visits * (1 + actions)
    if nodes > _MAX_NODES:
        most = _MAX_NODES // (1 + actions) - 1
        raise InputError(f"with {actions:,} actions, a search has at most {most:,} simulations")
    trees = max(min(wanted, _MAX_NODES // nodes), 1)
    return Forest(
        nodes=np.empty((trees, nodes), NODE),
        notes=np.empty((trees, nodes), NOTE),
        returns=np.empty((trees, visits, seats)),
        first_moves=np.empty((trees, visits), np.int32),
        progress=np.zeros(trees, PROGRESS),
        leaves=np.zeros(trees, game.rules.state_dtype),
        outputs=np.empty((trees, actions + seats), np.float32),
    )


def search(decisions: Decisions, pool: Pool, model: Model, settings: Settings) -> Found:
    """`pool` has the games of the `decisions`, with the rewards that the model's values count."""
    game, count, places = pool[0], len(decisions), decisions.pool_index
    states, seeds = StateBatch(pool, decisions.records, places), decisions.checked_seeds()
    found = Found(
        action=np.full(count, NONE, np.int64),
        action_weights=np.zeros((count, game.num_distinct_actions())),
        values=0 - rotated(states.returns(), states.current_player()),  # the search adds the rest
        proved=np.zeros(count, np.bool_),
    )
    module, work = model.plug_in(pool)
    forest = _new_forest(game, 1 if model.is_compiled else count, settings.simulations)
    run = kernel(game.rules, advance, threads=True, plug_in=module)
    together = max(count, 1) if model.is_compiled else len(forest.leaves)
    for first in range(0, count, together):
        rows = slice(first, first + together)
        roots = Roots(states.records[rows], pool.tables, places[rows], seeds[rows])
        answers = Found(*[column[rows] for column in found])
        while (answers.action == NONE).any():
            row = 0
            while row < len(roots.states):
                checkpoint()
                row = run(roots, forest, work, settings, answers, row)
            if (waiting := np.flatnonzero(forest.progress["is_waiting"])).size:
                places_now = roots.places[waiting]
                leaves = StateBatch(pool, take_records(forest.leaves, waiting), places_now)
                if isinstance(model, ObservationModel):  # which needs no seeds
                    seen = model.extended(leaves.observe(), leaves)
                    forest.outputs[waiting] = model.read(seen, pool, places_now)
                    continue
                own_seeds = branch(roots.seeds[waiting], 2 + forest.progress["visits"][waiting])
                asked = Decisions(leaves, own_seeds, decisions.game_index[rows][waiting])
                forest.outputs[waiting] = model.predict(asked)
    return found
