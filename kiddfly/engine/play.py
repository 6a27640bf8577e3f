"""The steps of play that every kernel shares."""

from typing import Any

from kiddfly.compiler.bits import WORD_BITS, count_bits, nth_bit, write_bits
from kiddfly.compiler.memory import fill_bytes
from kiddfly.compiler.specialise import compiled, compiled_once
from kiddfly.engine.rules import CHANCE, TERMINAL, Record, rules
from kiddfly.engine.streams import Stream, draw

UNFINISHED = -1
"""What a bot's `choose` returns when it has paused, and must be called again to go on."""


@compiled
def new_game(state: Record, table: Record) -> None:
    fill_bytes(state, 0)
    rules.reset(state, table)


@compiled
def has_action(words: Any, action: int) -> bool:
    """`words` are the bitmasks of the legal actions."""
    if not 0 <= action < rules.num_actions:
        return False
    return bool(words[action // WORD_BITS] >> action % WORD_BITS & 1)


@compiled
def is_legal(state: Record, table: Record, action: int) -> bool:
    if rules.current_player(state) < 0:
        return False
    return has_action(rules.legal_actions(state, table), action)


@compiled
def is_possible_move(state: Record, table: Record, move: int) -> bool:
    """A move is an action, or at a chance node an outcome."""
    if rules.current_player(state) != CHANCE:
        return is_legal(state, table, move)
    possible = False
    for ticket in range(rules.count_tickets(state, table)):
        possible |= rules.ticket_outcome(state, table, ticket) == move
    return possible


@compiled
def has_a_way_on(state: Record, table: Record, players: int) -> bool:
    """Whether the game is over, or else chance or a seat has something to play."""
    player = rules.current_player(state)
    if player == CHANCE:
        return rules.count_tickets(state, table) > 0
    found = player == TERMINAL
    for action in range(rules.num_actions if 0 <= player < players else 0):
        found |= is_legal(state, table, action)
    return found


@compiled
def random_action(state: Record, table: Record, stream: Stream) -> tuple[int, Stream]:
    return draw_action(rules.legal_actions(state, table), stream)


@compiled
def draw_action(words: Any, stream: Stream) -> tuple[int, Stream]:
    total = 0
    for index in range(len(words)):
        total += count_bits(words[index])
    rank, stream = draw(stream, total)
    # Written with no early exit, so that it compiles to selects and mispredicts no branch.
    chosen, first_action = words[0], 0
    for index in range(1, len(words)):
        passed = count_bits(chosen)
        beyond = rank >= passed
        rank = rank - passed if beyond else rank
        chosen = words[index] if beyond else chosen
        first_action = index * WORD_BITS if beyond else first_action
    return first_action + nth_bit(chosen, rank), stream


@compiled
def draw_outcome(state: Record, table: Record, stream: Stream) -> tuple[int, Stream]:
    ticket, stream = draw(stream, rules.count_tickets(state, table))
    return rules.ticket_outcome(state, table, ticket), stream


@compiled
def resolve_chance(state: Record, table: Record, stream: Stream) -> Stream:
    """Play chance events until a player is to move or the game is over."""
    while rules.current_player(state) == CHANCE:
        outcome, stream = draw_outcome(state, table, stream)
        rules.apply_outcome(state, table, outcome)
    return stream


@compiled
def write_mask(state: Record, table: Record, mask: Record) -> None:
    if rules.current_player(state) < 0:
        fill_bytes(mask, 0)
    else:
        unpack_mask(rules.legal_actions(state, table), mask)


@compiled
def unpack_mask(words: Any, mask: Record) -> None:
    for index in range(len(words)):
        write_bits(mask.legal[index * WORD_BITS :], words[index])


@compiled_once
def write_description(state: Record, table: Record, seat: int, view: Record) -> None:
    fill_bytes(view, 0)
    rules.describe(state, table, seat, view)


@compiled
def write_returns(state: Record, table: Record, returns: Any) -> None:
    fill_bytes(returns, 0)
    rules.returns(state, table, returns)


@compiled
def pay_rewards(state: Record, table: Record, paid: Any, rewards: Any) -> bool:
    """Write what each seat has earned since it was last paid, and say if anyone has."""
    write_returns(state, table, rewards)
    earned = False
    for seat in range(len(paid)):
        total = rewards[seat]
        earned |= total != paid[seat]
        rewards[seat] = total - paid[seat]
        paid[seat] = total
    return earned
