"""Setting up, and what happens between rounds."""

from fly_envs import components as box
from fly_envs.rules.scoring import rescore, rescore_everyone
from fly_envs.rules.state import FACES, NONE, Die, Phase, is_over, total
from kiddfly.authoring import (
    Record,
    compiled,
    compiled_once,
    copy_into,
    count_bits,
    fill_bytes,
    lowest_bit,
    when,
)

WAITING_TILE = box.HATCH_TILES - 1


@compiled
def gather_cards(state: Record, table: Record) -> None:
    """Put every fish and rock card in its deck."""
    state.unturned = 0
    for face in range(FACES):
        state.deck[face] = count_bits(table.cards_with_face[face])
        state.unturned |= table.cards_with_face[face]
    state.unseen_rocks = table.all_rocks


@compiled_once
def reset(state: Record, table: Record) -> None:
    gather_cards(state, table)
    fill_bytes(state.river, NONE)
    fill_bytes(state.bag, table.tokens_per_colour)
    copy_into(state.tile_sizes, table.tile_sizes)
    for pile in range(box.ROCK_PILES):
        state.piles[pile] = table.anglers + 1
    for seat in range(len(state.anglers)):
        angler = state.anglers[seat]
        angler.board = angler.fly = angler.momentum = angler.line = NONE
        angler.finesse = seat < table.players
    state.finisher = NONE
    state.phase = Phase.DEAL
    rescore_everyone(state, table)  # in a variant, a goal may be met with nothing


@compiled
def undealt_spaces(state: Record, table: Record) -> int:
    spaces = 0
    for space in range(box.SPACES):
        spaces |= when((state.river[space] == NONE) & (table.is_rock[space] == 0), space)
    return spaces


@compiled
def free_boards(state: Record, table: Record) -> int:
    boards = (1 << box.BOARDS) - 1
    for seat in range(table.players):
        if state.anglers[seat].board != NONE:
            boards &= ~(1 << state.anglers[seat].board)
    return boards


@compiled
def tile_to_fill(state: Record) -> int:
    """In setup any tile that is short; afterwards only the one that has just gone to wait."""
    for position in range(0 if state.rounds == 0 else WAITING_TILE, box.HATCH_TILES):
        if total(state.tiles[position]) < state.tile_sizes[position]:
            return position
    return NONE


@compiled
def call_for_hatch(state: Record) -> None:
    """Draw a token if one is needed and to be had, and otherwise go on to the dice."""
    needed = tile_to_fill(state) != NONE
    if needed and not total(state.bag):
        copy_into(state.bag, state.discards)
        fill_bytes(state.discards, 0)
    state.phase = Phase.HATCH if needed and total(state.bag) else Phase.ROLL


@compiled
def deal_fish(state: Record, table: Record, face: int) -> None:
    spaces = undealt_spaces(state, table)
    state.deck[face] -= 1
    state.river[lowest_bit(spaces)] = face
    if count_bits(spaces) == 1:
        state.phase = Phase.BOARD


@compiled
def deal_board(state: Record, table: Record, board: int) -> None:
    seat = box.BOARDS - count_bits(free_boards(state, table))
    state.anglers[seat].board = board
    rescore(state, table, seat)
    if seat == table.players - 1:
        call_for_hatch(state)


@compiled
def add_hatch_token(state: Record, colour: int) -> None:
    state.bag[colour] -= 1
    state.tiles[tile_to_fill(state), colour] += 1
    call_for_hatch(state)


@compiled
def begin_turn(state: Record) -> None:
    """Ruling: a player's first choice of fly is compulsory, and comes before all else."""
    state.phase = Phase.FLY if state.anglers[state.player].fly == NONE else Phase.TURN


@compiled
def dice_to_roll(state: Record, table: Record) -> int:
    return int(table.dice_per_round[state.tile_sizes[WAITING_TILE]])


@compiled
def add_die(state: Record, table: Record, face: int) -> None:
    state.dice[face] += 1
    state.dice_left += 1
    if state.dice_left == dice_to_roll(state, table):
        begin_turn(state)


@compiled
def next_seat(table: Record, seat: int) -> int:
    return 0 if seat + 1 == table.players else seat + 1


@compiled
def turns_left(state: Record, table: Record, seat: int) -> int:
    """The dice that the seat has yet to take in this round."""
    first = state.player + (state.turn.stage != Die.UNTAKEN)
    wait = (seat - first) % table.players
    return int((state.dice_left - wait + table.players - 1) // table.players)


@compiled
def next_start_player(state: Record, table: Record) -> int:
    """The lowest dice total; among equals, the first had play gone on."""
    seat = lowest = next_seat(table, state.player)
    for _ in range(table.players - 1):
        seat = next_seat(table, seat)
        if state.anglers[seat].dice_total < state.anglers[lowest].dice_total:
            lowest = seat
    return lowest


@compiled
def move_tiles_down(state: Record) -> None:
    """The first tile goes to wait, with whatever is on it."""
    for position in range(WAITING_TILE):
        sizes, lower, upper = state.tile_sizes, state.tiles[position], state.tiles[position + 1]
        sizes[position], sizes[position + 1] = sizes[position + 1], sizes[position]
        for colour in range(box.HATCH_COLOURS):
            lower[colour], upper[colour] = upper[colour], lower[colour]


@compiled
def advance_hatch_tiles(state: Record) -> None:
    for colour in range(box.HATCH_COLOURS):
        state.discards[colour] += state.tiles[0, colour]
    fill_bytes(state.tiles[0], 0)
    move_tiles_down(state)


@compiled
def count_round(state: Record, table: Record) -> None:
    """Add a round to those played, which may end the game.

    Ruling: after `max_rounds` rounds a game is truncated before the tiles move, with no winner. An
    ending in that round comes first.
    """
    state.rounds += 1
    if state.finisher != NONE or state.rounds == table.max_rounds:
        state.phase = Phase.TRUNCATED if state.finisher == NONE else Phase.FINISHED
        state.player = 0


@compiled_once
def end_round(state: Record, table: Record) -> None:
    """End the game, or set up the next round."""
    state.player = next_start_player(state, table)
    for seat in range(table.players):
        state.anglers[seat].dice_total = 0
    count_round(state, table)
    if not is_over(state):
        advance_hatch_tiles(state)
        call_for_hatch(state)
