"""Chance, as a draw of one among equally likely tickets: a ticket for each card, token or face."""

from fly_envs.components import DIE_FACES, STRIKE_CARDS
from fly_envs.rules import cast, rounds
from fly_envs.rules.actions import Outcome
from fly_envs.rules.state import Phase, player_decides, total
from fly_envs.rules.turn import carry_on
from kiddfly.authoring import Record, compiled, count_bits, nth_bit


@compiled
def possible_backs(state: Record, table: Record) -> int:
    return int(state.unturned & table.cards_with_face[state.river[state.cast.space]])


@compiled
def holder_of(counts: Record, ticket: int) -> int:
    """Which kind has the ticket, if each kind in turn holds as many as its count."""
    kind = 0
    for index in range(len(counts)):
        ticket -= counts[index]
        kind += ticket >= 0
    return kind


@compiled
def count_tickets(state: Record, table: Record) -> int:
    if state.phase == Phase.ROLL:
        return DIE_FACES
    if state.phase == Phase.HATCH:
        return total(state.bag)
    if state.phase == Phase.STRIKE:
        return STRIKE_CARDS - int(state.cast.misses)
    if state.phase == Phase.FISH:
        return count_bits(possible_backs(state, table))
    if state.phase == Phase.ROCK:
        return count_bits(state.unseen_rocks)
    if state.phase == Phase.BOARD:
        return count_bits(rounds.free_boards(state, table))
    return total(state.deck)


@compiled
def ticket_outcome(state: Record, table: Record, ticket: int) -> int:
    if state.phase == Phase.ROLL:
        return Outcome.ROLL + ticket
    if state.phase == Phase.HATCH:
        return Outcome.HATCH + holder_of(state.bag, ticket)
    if state.phase == Phase.STRIKE:
        return Outcome.HIT if ticket == 0 else Outcome.MISS
    if state.phase == Phase.FISH:
        return Outcome.FISH + int(table.first_alike[nth_bit(possible_backs(state, table), ticket)])
    if state.phase == Phase.ROCK:
        return Outcome.ROCK + nth_bit(state.unseen_rocks, ticket)
    if state.phase == Phase.BOARD:
        return Outcome.BOARD + nth_bit(rounds.free_boards(state, table), ticket)
    return Outcome.DEAL + holder_of(state.deck, ticket)


@compiled
def apply_outcome(state: Record, table: Record, outcome: int) -> None:
    if state.phase == Phase.ROLL:
        rounds.add_die(state, table, outcome - Outcome.ROLL)
    elif state.phase == Phase.HATCH:
        rounds.add_hatch_token(state, outcome - Outcome.HATCH)
    elif outcome == Outcome.MISS:
        cast.miss(state)
    elif outcome == Outcome.HIT:
        cast.hit(state)
    elif state.phase == Phase.FISH:
        cast.hook_fish(state, table, outcome - Outcome.FISH)
    elif state.phase == Phase.ROCK:
        cast.take_rock(state, table, outcome - Outcome.ROCK)
    elif state.phase == Phase.RESTOCK:
        cast.restock(state, outcome - Outcome.DEAL)
    elif state.phase == Phase.DEAL:
        rounds.deal_fish(state, table, outcome - Outcome.DEAL)
    else:
        rounds.deal_board(state, table, outcome - Outcome.BOARD)
    if player_decides(state):
        carry_on(state, table)
