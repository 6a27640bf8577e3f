"""Random games with every invariant checked after every step.

A game is kept as a **trace**: an action as itself, and a chance outcome as its complement, `~o`.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from kiddfly.compiler.bits import WORD_BITS, count_bits, lowest_bit, without_lowest_bit
from kiddfly.compiler.interpreter import in_numpy
from kiddfly.compiler.memory import copy_into, fill_bytes, same_bytes
from kiddfly.compiler.specialise import compiled, compiled_once
from kiddfly.core.definition import ReturnSpec
from kiddfly.engine import play
from kiddfly.engine.kernels import (
    Bytes,
    Floats,
    IntegerRows,
    Integers,
    States,
    Tables,
    Unsigned,
    Views,
)
from kiddfly.engine.rules import CHANCE, TERMINAL, Record, record_dtype, rules, when
from kiddfly.engine.streams import Stream, draw, episode_streams

FAULTS: dict[int, str] = {}
"""What can be wrong in any game, by a negative code. A game's own `check` gives positive ones."""


def _fault(cause: str) -> int:
    FAULTS[code := -1 - len(FAULTS)] = cause
    return code


STALE = _fault("a cached value differs from what refresh gives")
OBSERVATION = _fault("an observation is outside its space")
_NO_SUCH_PLAYER = _fault("the player to move is not a seat")
_NO_ACTION = _fault("the player to move has no legal action")
_NO_SUCH_ACTION = _fault("a legal action is beyond the number of actions")
_NO_OUTCOME = _fault("chance does not sum to 1: there is nothing to draw")
_NO_SUCH_OUTCOME = _fault("chance does not sum to 1: a ticket gives an unknown outcome")
_RETURNS = _fault("the returns do not sum to 0, and return_spec does not say that they need not")
_RETURN_BOUNDS = _fault("a return is not a finite number within the bounds in return_spec")
_EARLY_RETURNS = _fault("there are returns before the end, but the rules do not say pays_early")
_ENDING = _fault("the game is truncated and yet goes on")

UNIFORM, WEIGHTED = range(2)
DECISIONS = WORD_BITS  # the column of `tallies` after the situations
_ONE_UNIFORM_GAME_IN = 4
_MAX_WEIGHT_BITS = 5
# In a weighted game, an action that reaches nothing rare is drawn again, up to this many times.
_TRIES_FOR_A_RARE_SITUATION = 4
# Rare is once in 2**5 to 2**10 decisions, or less.
_COMMON_BITS, _RARITY_BITS = 5, 6
_STEPS_PER_ONLOOKER = 4  # even, or in a game of alternate moves it would always be the mover
_TOLERANCE = 1e-9
_USED = np.iinfo(np.int64).min

UNWRITTEN = -128  # as an unsigned byte, this is above every bound

PROGRESS = record_dtype(
    ("steps", np.int64),
    ("ending", np.int64),
    ("is_over", np.bool_),
    ("is_truncated", np.bool_),
    ("has_paid", np.bool_),
)


class Scratch(NamedTuple):
    states: States
    """The position, the one before it, and a copy of that on which `spot` may write."""
    views: Views
    view_bytes: Bytes
    highs: Bytes
    returns: Floats
    scores: Integers
    weights: Integers
    memo: IntegerRows
    return_spec: ReturnSpec


class Tracks(NamedTuple):
    """What a game leaves behind."""

    trace: Integers
    progress: Annotated[Any, PROGRESS, 1]
    """It is always current, so that it still tells the step if a bounds check raises."""
    tallies: IntegerRows
    positions: States
    """The first positions of the game, as far as they fit."""


@compiled
def style_of(game_index: int) -> int:
    return UNIFORM if game_index % _ONE_UNIFORM_GAME_IN == 0 else WEIGHTED


@compiled
def _draw_weights(weights: Any, style: int, stream: Stream) -> Stream:
    """Powers of two, in runs: neighbouring actions are mostly of one kind, and so share a fate."""
    run_length, stream = draw(stream, 6)
    weight = 1
    for action in range(len(weights)):
        change, stream = draw(stream, run_length + 1)
        if style == WEIGHTED and change == 0:
            bits, stream = draw(stream, _MAX_WEIGHT_BITS)
            weight = 1 << bits
        weights[action] = weight
    return stream


@compiled
def _draw_rare_situations(tallies: Any, stream: Stream) -> tuple[int, Stream]:
    """Those that uniform play has reached less often than a rate drawn for this game."""
    rarity, stream = draw(stream, _RARITY_BITS)
    limit, rare = tallies[UNIFORM, DECISIONS] >> _COMMON_BITS + rarity, 0
    for situation in range(WORD_BITS - 1):
        rare |= int(tallies[UNIFORM, situation] < limit) << situation
    return rare, stream


@compiled
def _weighted_action(
    state: Record, table: Record, weights: Any, stream: Stream
) -> tuple[int, Stream]:
    words, total, chosen = rules.legal_actions(state, table), 0, 0
    for index in range(len(words)):
        word = words[index]
        while word:
            action = index * WORD_BITS + lowest_bit(word)
            total += weights[action]
            ticket, stream = draw(stream, total)
            chosen = action if ticket < weights[action] else chosen
            word = without_lowest_bit(word)
    return chosen, stream


@compiled
def _check_choices(state: Record, table: Record, players: int) -> int:
    player = rules.current_player(state)
    if player == CHANCE:
        tickets = rules.count_tickets(state, table)
        for ticket in range(tickets):
            if not 0 <= rules.ticket_outcome(state, table, ticket) < rules.num_outcomes:
                return _NO_SUCH_OUTCOME
        return 0 if tickets > 0 else _NO_OUTCOME
    if player == TERMINAL:
        return 0
    if not 0 <= player < players:
        return _NO_SUCH_PLAYER
    words, count = rules.legal_actions(state, table), 0
    for index in range(len(words)):
        count += count_bits(words[index])
        width = rules.num_actions - index * WORD_BITS
        if width < WORD_BITS and words[index] >> max(width, 0):
            return _NO_SUCH_ACTION
    return 0 if count else _NO_ACTION


@compiled
def _check_returns(state: Record, table: Record, returns: Any, spec: ReturnSpec) -> int:
    play.write_returns(state, table, returns)
    total = size = beyond = 0.0
    for seat in range(len(returns)):
        total += returns[seat]
        size += abs(returns[seat])
        beyond = max(beyond, spec.low - returns[seat], returns[seat] - spec.high)
    is_over = rules.current_player(state) == TERMINAL
    if not math.isfinite(size) or (is_over and beyond > _TOLERANCE * size):
        return _RETURN_BOUNDS
    if spec.zero_sum and abs(total) > _TOLERANCE * size:
        return _RETURNS
    if not is_over:
        if rules.is_truncated(state):
            return _ENDING
        if size and not rules.pays_early(table):
            return _EARLY_RETURNS
    return 0


@compiled
@in_numpy(lambda values, highs: (values > highs).any())
def _any_exceeds(values: Any, highs: Any) -> bool:
    excess = np.uint8(0)
    for index in range(len(values)):
        excess = np.uint8(excess | np.uint8(max(values[index], highs[index]) ^ highs[index]))
    return bool(excess)


@compiled
def _check_observations(
    state: Record, table: Record, step: int, players: int, view: Record, values: Any, highs: Any
) -> int:
    """All that environments hand out: the mover's, and everyone's at the end. Others in turn."""
    player = rules.current_player(state)
    seats = (1 << players) - 1 if player == TERMINAL else when(player >= 0, max(player, 0))
    seats |= when(step % _STEPS_PER_ONLOOKER == 0, step // _STEPS_PER_ONLOOKER % players)
    while seats:
        fill_bytes(view, UNWRITTEN)
        rules.observe(state, table, lowest_bit(seats), view)
        if _any_exceeds(values, highs):
            return OBSERVATION
        seats = without_lowest_bit(seats)
    return 0


@compiled_once
def _check_state(state: Record, spare: Record, table: Record) -> int:
    problem = rules.check(state, table)
    if problem:
        return problem
    copy_into(spare, state)
    rules.refresh(spare, table)
    return 0 if same_bytes(spare, state) else STALE


@compiled
def _take_hint(state: Record, table: Record, hints: Any, first: int) -> int:
    """The first unused hint that can be played here, or _USED if there is none."""
    is_chance = rules.current_player(state) == CHANCE
    for index in range(first, len(hints)):
        hint: int = hints[index]
        if hint == _USED or (hint < 0) != is_chance:
            continue
        if play.is_possible_move(state, table, max(hint, ~hint)):
            hints[index] = _USED
            return hint
    return _USED


@compiled
def _play_step(
    start: Record, state: Record, before: Record, table: Record, step: int, memo: Any
) -> int:
    """Leave in `state` what the step makes of `start`, and return the situations that it shows."""
    copy_into(state, start)
    copy_into(before, start)  # `spot` may write on its copy
    if step < 0:
        rules.apply_outcome(state, table, ~step)
    else:
        rules.apply_action(state, table, step)
    return rules.spot(before, state, table, max(step, ~step), memo)


@compiled
def _note_ending(state: Record, table: Record, returns: Any, scores: Any, done: Record) -> None:
    fill_bytes(scores, 0)
    rules.scores(state, table, scores)  # for the sake of any mistake in it
    done.is_over, done.is_truncated = True, rules.is_truncated(state)
    done.ending = rules.ending(state, table)
    for seat in range(len(returns)):
        done.has_paid |= returns[seat] != 0


def play_checked(
    tables: Tables, scratch: Scratch, tracks: Tracks, hints: Integers, seed: Unsigned, index: int
) -> int:
    """Play game `index` until it ends, breaks an invariant or fills `trace`. Returns any fault.

    It follows `hints` as far as they can be played, which is how a failure is replayed and shrunk.
    """
    states, views, values, highs, returns, scores, weights, memo, return_spec = scratch
    trace, progress, tallies, positions = tracks
    state, spare, table, done = states[0], states[1], tables[0], progress[0]
    chance, choices, _ = episode_streams(seed, index, 0)
    style, first_hint = style_of(index), 0
    choices = _draw_weights(weights, style, choices)
    sought, choices = _draw_rare_situations(tallies, choices)
    tries = _TRIES_FOR_A_RARE_SITUATION if style == WEIGHTED and sought else 1
    fill_bytes(memo, 0)
    fill_bytes(done, 0)
    play.new_game(state, table)
    while True:
        player = rules.current_player(state)
        fault = (
            _check_state(state, spare, table)
            or _check_choices(state, table, len(returns))
            or _check_returns(state, table, returns, return_spec)
            or _check_observations(state, table, done.steps, len(returns), views[0], values, highs)
        )
        if done.steps < len(positions):
            copy_into(positions[done.steps], state)
        if player == TERMINAL and not fault:
            _note_ending(state, table, returns, scores, done)
        if fault or player == TERMINAL or done.steps == len(trace):
            return fault

        while first_hint < len(hints) and hints[first_hint] == _USED:
            first_hint += 1
        hint = _take_hint(state, table, hints, first_hint)
        copy_into(spare, state)
        copy_into(memo[1], memo[0])
        done.steps += 1
        for _ in range(tries if hint == _USED and player != CHANCE else 1):
            step = hint
            if hint == _USED and player == CHANCE:
                outcome, chance = play.draw_outcome(spare, table, chance)
                step = ~outcome
            elif hint == _USED:
                step, choices = _weighted_action(spare, table, weights, choices)
            trace[done.steps - 1] = step
            copy_into(memo[0], memo[1])
            situations = _play_step(spare, state, states[2], table, step, memo[0])
            if situations & sought:
                break
        tallies[style, DECISIONS] += player != CHANCE
        while situations:
            tallies[style, lowest_bit(situations)] += 1
            situations = without_lowest_bit(situations)


@compiled
def _read(values: Any, index: int) -> int:
    value: int = values[index]
    return value


def probe_bounds(values: Integers, index: int) -> int:
    """Reads through a callee, as the rules do, to find out if bounds are being checked."""
    return _read(values, index)
