"""One step of one game, under every environment and the arena. `core.episodes` owns its arrays.

A **slot** is a place where one game after another is played. Every array has a row for each slot.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from kiddfly.compiler.memory import copy_into, fill_bytes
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
from kiddfly.engine.streams import GAME_DRAW, draw, episode_draw, episode_streams, next_seed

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
SlotArray = Annotated[Any, SLOT, 1]
Legal = Annotated[Any, "legal_dtype", 1]

# What a slot can be told to do in place of an action.
NEW_GAME, FROM_POSITION, FORFEIT, LOOK = -1, -2, -3, -4
EVERY_SEAT, RANDOM_SEAT = -1, -2


class Slots(NamedTuple):
    """All that the future depends on."""

    states: States
    slots: SlotArray
    paid: FloatRows
    """The returns that each seat has had as rewards."""
    tables: Tables
    """One for each different game, and not for each slot."""
    legal: Legal
    """The bitmasks of the waiting decision, so that checking and sampling need no rules."""


class Report(NamedTuple):
    """What the last step in each slot showed."""

    views: Views
    masks: Masks
    """Where the game is over it is all ones, so that a masked softmax stays defined."""
    players: Integers
    rewards: FloatRows
    terminated: Flags
    truncated: Flags
    final_states: States
    """Where games restart, the last position of any that has just ended. The rest is undefined."""
    final_places: Integers
    """There, 1 more than that game's place in the pool. Elsewhere it is 0."""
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
        slot.table = episode_draw(slot.seed, slot.game_index, slot.episodes, GAME_DRAW, count)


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
def _obey(games: Slots, index: int, style: Style, command: int) -> None:
    """Carry out a command that is no action."""
    slot = games.slots[index]
    if command == NEW_GAME:
        _draw_game(slot, len(games.tables))
        play.new_game(games.states[index], table_of(games, slot))
    if command == FORFEIT:
        slot.forfeited = True
    elif command != LOOK:
        _begin_episode(slot, games.paid[index], style.seat)


@compiled_apart
def _write_scores(games: Slots, report: Report, index: int) -> None:
    fill_bytes(report.scores[index], 0)
    table = table_of(games, games.slots[index])
    rules.scores(games.states[index], table, report.scores[index])


@compiled_apart
def _settle(games: Slots, report: Report, index: int, style: Style, is_over: bool) -> bool:
    """Pay the rewards that are due, and report any ending. Returns whether anyone was paid."""
    state, slot = games.states[index], games.slots[index]
    paid, rewards = games.paid[index], report.rewards[index]
    was_paid = play.pay_rewards(state, table_of(games, slot), paid, rewards)
    if is_over:
        report.truncated[index] = rules.is_truncated(state)
        report.terminated[index] = not report.truncated[index]
        if style.restarts:
            copy_into(report.final_states[index], state)
            report.final_places[index] = 1 + slot.table
        else:
            _write_scores(games, report, index)
    return was_paid


@compiled_apart
def _opponents_action(state: Record, table: Record, slot: Record, bot: Any) -> int:
    seed, slot.opponents = next_seed(slot.opponents)
    action = play.UNFINISHED
    while action == play.UNFINISHED:
        action = plug_in.choose(state, table, slot.table, seed, bot)
    return action


@compiled
def _show(games: Slots, report: Report, index: int, style: Style, player: int) -> None:
    state, slot, legal = games.states[index], games.slots[index], games.legal[index]
    table, observer = table_of(games, slot), player
    report.players[index] = player
    if player < 0:
        fill_bytes(report.masks[index], player == TERMINAL)
    else:
        words = rules.legal_actions(state, table)
        for word in range(min(len(words), len(legal.words))):
            legal.words[word] = words[word]
        play.unpack_mask(words, report.masks[index])
    if style.seat != EVERY_SEAT:
        observer = slot.seat
        _write_scores(games, report, index)
    rules.observe(state, table, max(observer, 0), report.views[index])


@compiled
def step(games: Slots, report: Report, style: Style, bot: Any, index: int, command: int) -> bool:
    """Carry out a command in one slot, and play on until its caller is needed again.

    A command that is an action must be legal, and the slot's rewards and ending must have been
    cleared. Returns whether anyone was paid.
    """
    state, slot, was_paid, has_ended = games.states[index], games.slots[index], False, False
    table = table_of(games, slot)
    pays = command >= 0 and rules.pays_early(table) if style.restarts else command != LOOK
    fill_bytes(games.legal[index], 0)  # in case a rule raises
    while True:
        if command >= 0:
            rules.apply_action(state, table, command)
        else:
            _obey(games, index, style, command)
            table = table_of(games, slot)
        if rules.num_outcomes:
            slot.chance = play.resolve_chance(state, table, slot.chance)
        player = TERMINAL if slot.forfeited else rules.current_player(state)
        if style.seat != EVERY_SEAT and player != slot.seat and player != TERMINAL:
            if style.waits_for_opponent:
                break
            command = _opponents_action(state, table, slot, bot)
            continue
        if not has_ended and (pays or player == TERMINAL):
            was_paid = _settle(games, report, index, style, player == TERMINAL)
        if not (player == TERMINAL and style.restarts):
            break
        command, has_ended = NEW_GAME, True
    _show(games, report, index, style, player)
    return was_paid
