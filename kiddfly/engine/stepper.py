"""The one compiled step under every environment and the arena. `running.episodes` owns its arrays.

A **slot** is a place where one game after another is played. Every array has a row for each slot.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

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
    Workspace,
    plug_in,
)
from kiddfly.engine.memory import copy_past_cache, fill_bytes, finish_copies, prefetch, spare_like
from kiddfly.engine.rules import TERMINAL, Record, record_dtype, rules
from kiddfly.engine.specialise import compiled, compiled_apart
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
_AHEAD = 2  # a slot's memory is asked for this many slots early


class Games(NamedTuple):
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
    bypasses_cache: bool = False


@compiled
def _slot_in(chosen: Any, row: int) -> Any:
    """Unsigned, so that no array is tested for a negative index. That saves 7% of a step."""
    return np.uint32(chosen[row])


@compiled
def _table_of(games: Games, slot: Record) -> Record:
    return games.tables[np.uint32(slot.table)]


@compiled
def _fetch(games: Games, report: Report, index: int, style: Style) -> None:
    prefetch(games.states[index])
    if not style.bypasses_cache:
        prefetch(report.views[index])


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
def _begin(games: Games, index: int, style: Style, command: int) -> None:
    slot = games.slots[index]
    if command == NEW_GAME:
        _draw_game(slot, len(games.tables))
        play.new_game(games.states[index], _table_of(games, slot))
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
def _write_scores(games: Games, report: Report, index: int) -> None:
    fill_bytes(report.scores[index], 0)
    table = _table_of(games, games.slots[index])
    rules.scores(games.states[index], table, report.scores[index])


@compiled_apart
def _settle(games: Games, report: Report, index: int, style: Style, is_over: bool) -> bool:
    """Pay the rewards that are due, and report any ending. Returns whether anyone was paid."""
    state, table = games.states[index], _table_of(games, games.slots[index])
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


def step(
    games: Games, report: Report, style: Style, bot: Workspace, chosen: Integers, commands: Integers
) -> bool:
    """Carry out a command in each chosen slot, and play on until its caller is needed again.

    A command that is an action must be legal. Returns whether anyone was paid.
    """
    draft, was_paid = spare_like(report.views[0]), False
    for row in range(len(chosen)):
        index = _slot_in(chosen, row)
        state, slot, command = games.states[index], games.slots[index], commands[row]
        table, has_ended = _table_of(games, slot), False
        _fetch(games, report, _slot_in(chosen, min(row + _AHEAD, len(chosen) - 1)), style)
        pays = command >= 0 and rules.pays_early(table) if style.restarts else command != LOOK
        _clear(report, index, style)
        while True:
            if command >= 0:
                rules.apply_action(state, table, command)
            elif command == FORFEIT:
                slot.forfeited = True
            elif command != LOOK:
                _begin(games, index, style, command)
                table = _table_of(games, slot)
            slot.chance = play.resolve_chance(state, table, slot.chance)
            player = TERMINAL if slot.forfeited else rules.current_player(state)

            if slot.seat != EVERY_SEAT and player != slot.seat and player != TERMINAL:
                if style.waits_for_opponent:
                    break
                seed, slot.opponents = next_seed(slot.opponents)
                command = play.UNFINISHED
                while command == play.UNFINISHED:
                    command = plug_in.choose(state, table, seed, bot)
                continue
            if not has_ended and (pays or player == TERMINAL):
                was_paid |= _settle(games, report, index, style, player == TERMINAL)
            if not (player == TERMINAL and style.restarts):
                break
            command, has_ended = NEW_GAME, True

        report.players[index] = player
        observer = max(player, 0)
        if slot.seat != EVERY_SEAT:
            observer = slot.seat
            _write_scores(games, report, index)
        view = report.views[index]
        rules.observe(state, table, observer, draft if style.bypasses_cache else view)
        if style.bypasses_cache:
            copy_past_cache(view, draft)
        if player == TERMINAL:
            fill_bytes(report.masks[index], 1)
        else:
            play.write_mask(state, table, report.masks[index])
    if style.bypasses_cache:
        finish_copies()
    return was_paid


def first_illegal(games: Games, chosen: Integers, actions: Integers) -> int:
    """The first row whose action is not legal, or -1."""
    for row in range(len(chosen)):
        index = _slot_in(chosen, row)
        table = _table_of(games, games.slots[index])
        if not play.is_legal(games.states[index], table, actions[row]):
            return row
    return -1


def sample_actions(games: Games, chosen: Integers, actions: Integers) -> None:
    for row in range(len(chosen)):
        index = _slot_in(chosen, row)
        state, slot = games.states[index], games.slots[index]
        table = _table_of(games, slot)
        actions[row], slot.choices = play.random_action(state, table, slot.choices)
