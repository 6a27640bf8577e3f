"""One step of one game, under every environment and the arena. `core.episodes` owns its arrays.

A **slot** is a place where one game after another is played. Every array has a row for each slot.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from kiddfly.compiler.memory import fill_bytes
from kiddfly.compiler.specialise import compiled, compiled_apart
from kiddfly.engine import play
from kiddfly.engine.kernels import (
    Flags,
    FloatRows,
    IntegerRows,
    Integers,
    Masks,
    States,
    Tables,
    Views,
    plug_in,
)
from kiddfly.engine.rules import TERMINAL, Record, record_dtype, rules
from kiddfly.engine.streams import draw, drawn_place, episode_streams, next_seed

SLOT = record_dtype(
    ("seed", np.uint64),  # these three decide an episode's streams
    ("game_index", np.int64),
    ("episodes", np.int64),  # begun so far
    ("chance", np.uint64),
    ("choices", np.uint64),
    ("opponents", np.uint64),
    ("table", np.int32),  # its game's place in the pool
    ("seat", np.int16),  # the one that the caller plays, or EVERY_SEAT
    ("forfeited", np.bool_),
)

# What a slot can be told to do in place of an action.
NEW_GAME, FROM_POSITION, FORFEIT, LOOK = -1, -2, -3, -4
EVERY_SEAT, RANDOM_SEAT = -1, -2


class Slots(NamedTuple):
    """All that the future depends on."""

    states: States
    slots: Annotated[Any, SLOT, 1]
    paid: FloatRows
    """The returns that each seat has had as rewards."""
    tables: Tables
    """One for each different game, and not for each slot."""


class Report(NamedTuple):
    """What the last step in each slot showed."""

    views: Views
    masks: Masks
    """Where the game is over it is all ones, so that a masked softmax stays defined."""
    players: Integers
    rewards: FloatRows
    terminated: Flags
    truncated: Flags
    final_views: Views
    """Where games restart, a row for each seat of each slot: zeros, unless a game just ended."""
    scores: IntegerRows
    """Where games do not restart. Against an opponent, they are also written before the end."""


class Style(NamedTuple):
    """How the interfaces differ."""

    restarts: bool = False
    """A game that ends is followed at once by the next. Such a batch pays only after an action."""
    seat: int = EVERY_SEAT
    """The caller's. The others belong to the opponent, a bot that moves inside the step."""
    waits_for_opponent: bool = False
    """The step stops at the opponent's decisions too, so that Python can make them."""


@compiled
def table_of(games: Slots, slot: Record) -> Record:
    return games.tables[np.uint32(slot.table)]


@compiled
def _draw_game(slot: Record, count: int) -> None:
    if count > 1:
        slot.table = drawn_place(slot.seed, slot.game_index, slot.episodes, count)


@compiled
def _begin_episode(slot: Record, paid: Any, seat: int) -> None:
    streams = episode_streams(slot.seed, slot.game_index, slot.episodes)
    slot.chance, slot.choices, slot.opponents = streams
    slot.episodes += 1
    slot.seat, slot.forfeited = seat, False
    if seat != EVERY_SEAT:
        drawn, slot.opponents = draw(slot.opponents, len(paid))
        slot.seat = drawn if seat == RANDOM_SEAT else seat
    fill_bytes(paid, 0)


@compiled_apart
def _begin(games: Slots, index: int, style: Style, command: int) -> None:
    slot = games.slots[index]
    if command == NEW_GAME:
        _draw_game(slot, len(games.tables))
        play.new_game(games.states[index], table_of(games, slot))
    _begin_episode(slot, games.paid[index], style.seat)


@compiled
def _clear(report: Report, index: int, style: Style) -> None:
    """Wipe out what an earlier step left in this row."""
    for seat in range(report.rewards.shape[1]):
        report.rewards[index, seat] = 0
    if report.terminated[index] | report.truncated[index]:
        _clear_ending(report, index, style)


@compiled_apart
def _clear_ending(report: Report, index: int, style: Style) -> None:
    report.terminated[index] = report.truncated[index] = False
    seats = report.rewards.shape[1]
    for seat in range(seats if style.restarts else 0):
        fill_bytes(report.final_views[index * seats + seat], 0)


@compiled_apart
def _write_scores(games: Slots, report: Report, index: int) -> None:
    fill_bytes(report.scores[index], 0)
    table = table_of(games, games.slots[index])
    rules.scores(games.states[index], table, report.scores[index])


@compiled_apart
def _settle(games: Slots, report: Report, index: int, style: Style, is_over: bool) -> bool:
    """Pay the rewards that are due, and report any ending. Returns whether anyone was paid."""
    state, table = games.states[index], table_of(games, games.slots[index])
    was_paid = play.pay_rewards(state, table, games.paid[index], report.rewards[index])
    if not is_over:
        return was_paid
    report.truncated[index] = rules.is_truncated(state)
    report.terminated[index] = not report.truncated[index]
    seats = report.rewards.shape[1]
    if style.restarts:
        for seat in range(seats):
            rules.observe(state, table, seat, report.final_views[index * seats + seat])
    else:
        _write_scores(games, report, index)
    return was_paid


@compiled
def _opponents_action(state: Record, table: Record, slot: Record, bot: Any) -> int:
    seed, slot.opponents = next_seed(slot.opponents)
    action = play.UNFINISHED
    while action == play.UNFINISHED:
        action = plug_in.choose(state, table, seed, bot)
    return action


@compiled
def _show(games: Slots, report: Report, index: int, table: Record, player: int) -> None:
    state, seat, observer = games.states[index], games.slots[index].seat, max(player, 0)
    report.players[index] = player
    if seat != EVERY_SEAT:
        observer = seat
        _write_scores(games, report, index)
    rules.observe(state, table, observer, report.views[index])
    if player == TERMINAL:
        fill_bytes(report.masks[index], 1)
    else:
        play.write_mask(state, table, report.masks[index])


@compiled
def step(games: Slots, report: Report, style: Style, bot: Any, index: int, command: int) -> bool:
    """Carry out a command in one slot, and play on until its caller is needed again.

    A command that is an action must be legal. Returns whether anyone was paid.
    """
    state, slot, was_paid, has_ended = games.states[index], games.slots[index], False, False
    table = table_of(games, slot)
    pays = command >= 0 and rules.pays_early(table) if style.restarts else command != LOOK
    _clear(report, index, style)
    while True:
        if command >= 0:
            rules.apply_action(state, table, command)
        elif command == FORFEIT:
            slot.forfeited = True
        elif command != LOOK:
            _begin(games, index, style, command)
            table = table_of(games, slot)
        slot.chance = play.resolve_chance(state, table, slot.chance)
        player = TERMINAL if slot.forfeited else rules.current_player(state)
        if slot.seat != EVERY_SEAT and player != slot.seat and player != TERMINAL:
            if style.waits_for_opponent:
                break
            command = _opponents_action(state, table, slot, bot)
            continue
        if not has_ended and (pays or player == TERMINAL):
            was_paid = _settle(games, report, index, style, player == TERMINAL)
        if not (player == TERMINAL and style.restarts):
            break
        command, has_ended = NEW_GAME, True
    _show(games, report, index, table, player)
    return was_paid
