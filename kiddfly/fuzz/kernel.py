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

Words = Annotated[Any, np.uint64, 1]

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
NAMELESS_ENDING = _fault("the ending has no name")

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
_TOP_BITS = np.uint64(0x8080808080808080)

UNWRITTEN = -128  # as an unsigned byte, this is above every bound

MEMO_LENGTH = 8

PLAY = record_dtype(
    ("index", np.int64),  # which game of the seed's
    ("limit", np.int64),  # on its steps
    ("steps", np.int64),  # a branch begins with some
    ("style", np.int64),
    ("ending", np.int64),
    ("is_begun", np.bool_),
    ("is_over", np.bool_),
    ("is_truncated", np.bool_),
    ("has_paid", np.bool_),
    ("has_winner", np.bool_),
)
"""A game to play, and how far it has come. That is always current, in case a rule raises."""
Plays = Annotated[Any, PLAY, 1]


class Scratch(NamedTuple):
    state: States
    spare: States
    """The position before the step."""
    before: States
    """A copy of that, on which `spot` may write."""
    views: Views
    view_words: Words
    margins: Words
    """For each byte of the view, how far its bound is below 127."""
    returns: Floats
    scores: Integers
    weights: Integers
    memo: IntegerRows
    endings: Integers
    table_bytes: Bytes
    true_table_bytes: Bytes
    earlier_tallies: IntegerRows
    """As they were when the last game began."""
    return_spec: ReturnSpec


class Log(NamedTuple):
    """Positions, as far as they fit, each with the memo that `spot` had there."""

    positions: States
    memos: IntegerRows


class Tracks(NamedTuple):
    """What the games go by, and what they leave behind."""

    trace: Integers
    """The last game's."""
    tallies: IntegerRows
    """They say which situations are rare."""
    counts: IntegerRows
    """What is added to. For games that count, it is the tallies."""
    log: Log
    trunk: Log
    """The game that branches start from."""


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
    """`returns` holds zeros, and does again if the game goes on. Most steps leave it untouched."""
    rules.returns(state, table, returns)
    is_over, is_paid = rules.current_player(state) == TERMINAL, False
    for seat in range(len(returns)):
        if returns[seat] != 0:
            is_paid = True
            break
    if not (is_over or is_paid):
        return _ENDING if rules.is_truncated(state) else 0
    total = size = beyond = 0.0
    for seat in range(len(returns)):
        total += returns[seat]
        size += abs(returns[seat])
        beyond = max(beyond, spec.low - returns[seat], returns[seat] - spec.high)
    if not math.isfinite(size) or (is_over and beyond > _TOLERANCE * size):
        return _RETURN_BOUNDS
    if spec.zero_sum and abs(total) > _TOLERANCE * size:
        return _RETURNS
    if not is_over:
        if rules.is_truncated(state):
            return _ENDING
        if not rules.pays_early(table):
            return _EARLY_RETURNS
        fill_bytes(returns, 0)
    return 0


@compiled
@in_numpy(lambda words, margins: ((words | words + margins) & _TOP_BITS).any())
def _any_exceeds(words: Any, margins: Any) -> bool:
    """Eight bytes at a time: one that is out of bounds has its top bit set, or gets it."""
    sums = np.uint64(0)
    for index in range(len(words)):
        sums |= words[index] | words[index] + margins[index]
    return bool(sums & _TOP_BITS)


@compiled
@in_numpy(lambda first, second: (first != second).any())
def _any_differs(first: Any, second: Any) -> bool:
    differences = np.uint8(0)
    for index in range(len(first)):
        differences = np.uint8(differences | first[index] ^ second[index])
    return bool(differences)


@compiled
def _check_observations(
    state: Record, table: Record, step: int, players: int, view: Record, words: Any, margins: Any
) -> int:
    """All that environments hand out: the mover's, and everyone's at the end. Others in turn."""
    player = rules.current_player(state)
    seats = (1 << players) - 1 if player == TERMINAL else when(player >= 0, max(player, 0))
    seats |= when(step % _STEPS_PER_ONLOOKER == 0, step // _STEPS_PER_ONLOOKER % players)
    while seats:
        fill_bytes(view, UNWRITTEN)
        rules.observe(state, table, lowest_bit(seats), view)
        if _any_exceeds(words, margins):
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
def _take_hint(state: Record, table: Record, hints: Any, first: int) -> tuple[int, int]:
    """The first unused hint that can be played here, or _USED, and where the unused ones begin."""
    while first < len(hints) and hints[first] == _USED:
        first += 1
    is_chance = rules.current_player(state) == CHANCE
    for index in range(first, len(hints)):
        hint: int = hints[index]
        if hint == _USED or (hint < 0) != is_chance:
            continue
        if play.is_possible_move(state, table, max(hint, ~hint)):
            hints[index] = _USED
            return hint, first
    return _USED, first


@compiled
def _copy_memo(target: Any, source: Any) -> None:
    for index in range(MEMO_LENGTH):  # `copy_into` would not know how short it is
        target[index] = source[index]


@compiled
def _play_step(
    states: tuple[Record, Record, Record],
    table: Record,
    memo: Any,
    given: int,
    weights: Any,
    sought: int,
    choices: Stream,
    trace: Any,
    steps: int,
) -> tuple[int, Stream]:
    """Play the `given` step, or with _USED a random action. Returns the situations that it shows.

    The step goes into the `trace` first, in case a rule raises.
    """
    state, spare, before = states
    step, first, latest, situations = given, _USED, _USED, 0
    tries = _TRIES_FOR_A_RARE_SITUATION if sought and given == _USED else 1
    copy_into(spare, state)
    _copy_memo(memo[1], memo[0])
    for tried in range(tries):
        if given == _USED:
            step, choices = _weighted_action(spare, table, weights, choices)
        # An action that has missed would miss again, but the last one drawn must be played.
        if step == latest or (step == first and tried < tries - 1):
            continue
        if tried:
            copy_into(state, spare)
            _copy_memo(memo[0], memo[1])
        else:
            first = step
        trace[steps] = latest = step
        copy_into(before, spare)
        if step < 0:
            rules.apply_outcome(state, table, ~step)
        else:
            rules.apply_action(state, table, step)
        situations = rules.spot(before, state, table, max(step, ~step), memo[0])
        if situations & sought:
            break
    return situations, choices


@compiled
def _note_ending(
    state: Record, table: Record, returns: Any, scores: Any, endings: Any, game: Record
) -> int:
    fill_bytes(scores, 0)
    rules.scores(state, table, scores)  # for the sake of any mistake in it
    game.is_over, game.is_truncated = True, rules.is_truncated(state)
    game.ending = rules.ending(state, table)
    for seat in range(len(returns)):
        game.has_paid |= returns[seat] != 0
        game.has_winner |= returns[seat] != returns[0]
    for index in range(len(endings)):
        if endings[index] == game.ending:
            return 0
    return NAMELESS_ENDING


def play_checked(
    games: Plays, tables: Tables, scratch: Scratch, tracks: Tracks, hints: Integers, seed: Unsigned
) -> int:
    """Play the games in turn, each to its end or its limit. Returns the fault that stops them.

    They follow `hints` as far as those can be played, which is how a failure is replayed and
    shrunk. They also stop once the table has changed, or one that is no branch meets its limit.
    """
    state, spare, table, view = scratch.state[0], scratch.spare[0], tables[0], scratch.views[0]
    returns, weights, memo = scratch.returns, scratch.weights, scratch.memo
    words, margins, players = scratch.view_words, scratch.margins, len(returns)
    trace, tallies, counts, log, trunk = tracks
    states, row, first_hint = (state, spare, scratch.before[0]), 0, 0
    for index in range(len(games)):
        game = games[index]
        game.is_begun = True
        game.style = UNIFORM if game.index % _ONE_UNIFORM_GAME_IN == 0 else WEIGHTED
        chance, choices, _ = episode_streams(seed, game.index, 0)
        choices = _draw_weights(weights, game.style, choices)
        rare, choices = _draw_rare_situations(tallies, choices)
        sought = rare if game.style == WEIGHTED else 0
        copy_into(scratch.earlier_tallies, tallies)
        fill_bytes(returns, 0)
        fill_bytes(memo, 0)
        if game.steps:
            copy_into(state, trunk.positions[game.steps])
            _copy_memo(memo[0], trunk.memos[game.steps])
        else:
            play.new_game(state, table)

        while True:
            player, steps = rules.current_player(state), game.steps
            fault = (
                _check_state(state, spare, table)
                or _check_choices(state, table, players)
                or _check_returns(state, table, returns, scratch.return_spec)
                or _check_observations(state, table, steps, players, view, words, margins)
            )
            if row < len(log.positions):
                copy_into(log.positions[row], state)
                _copy_memo(log.memos[row], memo[0])
                row += 1
            if fault or player == TERMINAL or steps == game.limit:
                break
            step, first_hint = _take_hint(state, table, hints, first_hint)
            game.steps += 1
            if step == _USED and player == CHANCE:
                outcome, chance = play.draw_outcome(state, table, chance)
                step = ~outcome
            situations, choices = _play_step(
                states, table, memo, step, weights, sought, choices, trace, steps
            )
            counts[game.style, DECISIONS] += player != CHANCE
            while situations:
                counts[game.style, lowest_bit(situations)] += 1
                situations = without_lowest_bit(situations)

        if player == TERMINAL and not fault:
            fault = _note_ending(state, table, returns, scratch.scores, scratch.endings, game)
        is_cut_short = not (game.is_over or len(trunk.positions))
        if fault or is_cut_short or _any_differs(scratch.table_bytes, scratch.true_table_bytes):
            return fault
    return 0


@compiled
def _read(values: Any, index: int) -> int:
    value: int = values[index]
    return value


def probe_bounds(values: Integers, index: int) -> int:
    """Reads through a callee, as the rules do, to find out if bounds are being checked."""
    return _read(values, index)
