"""What follows from the rest of a position, and what must be true of every position."""

from enum import IntEnum

from fly_envs import components as box
from fly_envs.rules import cast, effects, reel, rounds
from fly_envs.rules.actions import Action
from fly_envs.rules.legal import find_legal_actions, only_action_is
from fly_envs.rules.scoring import rescore_everyone
from fly_envs.rules.state import (
    FACES,
    FIRST_HATCH_ITEM,
    FISH_TO_FINISH,
    MAX_LANDED,
    NONE,
    Die,
    Momentum,
    Phase,
    is_casting,
    is_in_turn,
    is_over,
    total,
)
from kiddfly.authoring import Record, compiled, count_bits


class Problem(IntEnum):
    NONE = 0
    FISH = 1
    TOKENS = 2
    ROCKS = 3
    BOARDS = 4
    MOMENTUM = 5
    REEL = 6
    FINESSE = 7
    DICE = 8
    FINISHER = 9
    ROUNDS = 10
    TURN = 11
    CAST = 12
    NOTHING_TO_DRAW = 13
    AUTOMATIC = 14
    SETUP = 15
    SPENT = 16


PROBLEMS: dict[int, str] = {
    Problem.FISH: "the fish in the river and with the players are more than the components have",
    Problem.TOKENS: "the hatch tokens of a colour do not come to 10",
    Problem.ROCKS: "the rock cards held and those in the piles do not add up",
    Problem.BOARDS: "each player must have a reel board of their own, dealt in seat order",
    Problem.MOMENTUM: "a momentum tile is held twice, or is said to be in use and is not",
    Problem.REEL: "a reel does not fit the fish on its line: see `laps`, `handle` and `drag`",
    Problem.FINESSE: "finesse must be from 0 to 4",
    Problem.DICE: "the dice left, taken and totalled do not fit one round",
    Problem.FINISHER: "the finisher does not fit the fish landed, or the game would be over",
    Problem.ROUNDS: "the round count does not fit max_rounds",
    Problem.TURN: "the die, fly or effects do not fit this phase of a turn",
    Problem.CAST: "the cast does not fit this phase",
    Problem.NOTHING_TO_DRAW: "there is nothing to draw in this phase, or nowhere to put it",
    Problem.AUTOMATIC: "the only legal action is `end` or `stop`, which would have happened",
    Problem.SETUP: "during setup no round has been played and nobody holds anything",
    Problem.SPENT: "`spent` must list one-use skills that are held, with any used in this turn",
}


@compiled
def refresh(state: Record, table: Record) -> None:
    """Work out the decks, the bag, the scores and the legal actions from all else."""
    rounds.gather_cards(state, table)
    for space in range(box.SPACES):
        if state.river[space] != NONE:
            state.deck[state.river[space]] -= 1
    for seat in range(table.anglers):
        _refresh_catch(state, table, state.anglers[seat])
    for colour in range(box.HATCH_COLOURS):
        outside = _tokens_outside_bag(state, table, colour)
        state.bag[colour] = max(table.tokens_per_colour - outside, -1)
    moves = state.rounds - int(is_over(state))
    for position in range(box.HATCH_TILES):
        state.tile_sizes[position] = table.tile_sizes[(position + moves) % box.HATCH_TILES]
    state.dice_left = total(state.dice)
    rescore_everyone(state, table)
    find_legal_actions(state, table)


@compiled
def _refresh_catch(state: Record, table: Record, angler: Record) -> None:
    state.unseen_rocks &= ~angler.rocks
    for item in range(FIRST_HATCH_ITEM):
        angler.items[item] = 0
    for index in range(angler.landed_count):
        card = angler.landed[index]
        reel.count_as_landed(angler, table, card)
        _take_from_deck(state, table, card)
    if angler.line != NONE:
        _take_from_deck(state, table, angler.line)


@compiled
def _take_from_deck(state: Record, table: Record, card: int) -> None:
    state.deck[table.cards[card].face] -= 1
    cast.turn_over(state, table, card)


@compiled
def _tokens_outside_bag(state: Record, table: Record, colour: int) -> int:
    count = int(state.discards[colour])
    for position in range(box.HATCH_TILES):
        count += state.tiles[position, colour]
    for seat in range(len(state.anglers)):  # a loop of fixed length is unrolled
        count += state.anglers[seat].items[FIRST_HATCH_ITEM + colour] * (seat < table.anglers)
    return count


@compiled
def check(state: Record, table: Record) -> int:
    return check_pieces(state, table) or check_play(state, table)


@compiled
def check_pieces(state: Record, table: Record) -> int:
    """What the players hold, and whether everything in the box is somewhere."""
    for seat in range(table.players):
        problem = _check_angler(state, table, seat)
        if problem:
            return problem
    return _check_supplies(state, table)


@compiled
def check_play(state: Record, table: Record) -> int:
    """How far the round, and a player's turn in it, have come."""
    return _check_round(state, table) or _check_turn(state, table) or _check_cast(state, table)


@compiled
def fits_finisher(state: Record, seat: int) -> bool:
    has_seven = state.anglers[seat].landed_count >= FISH_TO_FINISH
    return bool(state.finisher != (NONE if has_seven else seat))


@compiled
def _check_angler(state: Record, table: Record, seat: int) -> int:
    angler = state.anglers[seat]
    if not 0 <= angler.finesse <= box.MAX_FINESSE:
        return Problem.FINESSE
    if angler.line == NONE:
        if angler.laps_left | angler.handle | angler.drag:
            return Problem.REEL
    elif not 0 < angler.laps_left <= reel.laps_needed(table, angler.line):
        return Problem.REEL
    elif angler.fly == NONE:
        return Problem.TURN
    if not 0 <= angler.handle < box.REEL_SPACES:
        return Problem.REEL
    if (angler.board != NONE) != (seat < box.BOARDS - count_bits(rounds.free_boards(state, table))):
        return Problem.BOARDS
    if not fits_finisher(state, seat):
        return Problem.FINISHER
    may_yet_hook = state.turn.die != 0 or state.phase in (Phase.DRIFT, Phase.STRIKE, Phase.FISH)
    to_come = state.dice_left + int(may_yet_hook) + int(angler.line != NONE)
    if angler.landed_count + to_come > MAX_LANDED:
        return Problem.FINISHER
    holds = total(angler.items) or angler.rocks or angler.line != NONE or angler.fly != NONE
    if state.phase == Phase.DEAL or state.phase == Phase.BOARD:
        return Problem.SETUP if holds or angler.momentum != NONE or state.rounds else Problem.NONE
    return Problem.BOARDS if angler.board == NONE else Problem.NONE


@compiled
def _check_supplies(state: Record, table: Record) -> int:
    fish = rocks = tiles = all_fish = signs = 0
    for seat in range(table.anglers):
        angler = state.anglers[seat]
        fish += angler.landed_count + int(angler.line != NONE)
        rocks += count_bits(angler.rocks)
        tiles += angler.momentum != NONE
    for face in range(FACES):
        all_fish += count_bits(table.cards_with_face[face])
        signs |= state.deck[face]
    if signs < 0 or fish + count_bits(state.unturned) != all_fish:
        return Problem.FISH
    for colour in range(box.HATCH_COLOURS):
        outside = _tokens_outside_bag(state, table, colour)
        if state.bag[colour] < 0 or state.bag[colour] + outside != table.tokens_per_colour:
            return Problem.TOKENS
    if rocks + total(state.piles) != box.ROCK_PILES * (table.anglers + 1):
        return Problem.ROCKS
    if rocks != count_bits(table.all_rocks ^ state.unseen_rocks):
        return Problem.ROCKS
    may_be_spent = table.one_use_rocks & ~state.unseen_rocks
    is_unlisted = state.turn.skills_used & table.one_use_rocks & ~state.spent_rocks
    if state.spent_rocks & ~may_be_spent or is_unlisted:
        return Problem.SPENT
    if tiles != count_bits(table.all_momentum ^ effects.momentum_on_board(state, table)):
        return Problem.MOMENTUM
    return Problem.NONE


@compiled
def _check_round(state: Record, table: Record) -> int:
    phase, stage = state.phase, state.turn.stage
    rounds_left = table.max_rounds - state.rounds
    if rounds_left < int(not is_over(state)) or (phase == Phase.TRUNCATED and rounds_left):
        return Problem.ROUNDS
    if is_over(state) and (state.rounds == 0 or state.player != 0):
        return Problem.ROUNDS
    if not is_in_turn(state) and (state.finisher != NONE) != (phase == Phase.FINISHED):
        return Problem.FINISHER
    pips, dice = 0, rounds.dice_to_roll(state, table)
    for seat in range(table.players):
        pips += state.anglers[seat].dice_total
    if is_in_turn(state):
        spent = dice - state.dice_left - int(state.turn.die != 0)
        has_a_die = state.dice_left > 0 or stage != Die.UNTAKEN
        fits = has_a_die and spent >= int(stage == Die.USED) and pips <= spent * box.DIE_FACES
    else:
        fits = pips == 0 and state.dice_left < (dice if phase == Phase.ROLL else 1)
    if not fits:
        return Problem.DICE
    if phase == Phase.DEAL:
        can_draw = 0 < count_bits(rounds.undealt_spaces(state, table)) <= total(state.deck)
        can_draw &= state.anglers[0].board == NONE
    elif phase == Phase.BOARD:
        can_draw = state.anglers[table.players - 1].board == NONE
    else:
        can_draw = phase != Phase.HATCH or (
            total(state.bag) > 0 and rounds.tile_to_fill(state) >= 0
        )
    return Problem.NONE if can_draw else Problem.NOTHING_TO_DRAW


@compiled
def _check_turn(state: Record, table: Record) -> int:
    angler, turn, phase = state.anglers[state.player], state.turn, state.phase
    extras = turn.extra_strikes | turn.extra_drifts
    has_begun = turn.stage | turn.momentum | turn.skills_used | extras
    has_die = turn.stage == Die.TAKEN or turn.stage == Die.COMMITTED
    if has_die != (turn.die != 0) or not 0 <= turn.die <= box.DIE_FACES:
        return Problem.TURN
    if (turn.used_die != 0) != (turn.stage == Die.USED and bool(effects.may_change_die(True))):
        return Problem.TURN
    if table.players > 1 and angler.dice_total < turn.used_die:
        return Problem.DICE
    if not is_in_turn(state):
        return Problem.TURN if has_begun else Problem.NONE
    if angler.fly == NONE and (has_begun or phase != Phase.FLY):
        return Problem.TURN
    if turn.skills_used & ~(angler.rocks & table.skill_rocks):
        return Problem.TURN
    if turn.stage == Die.COMMITTED and (phase != Phase.TURN or angler.line != NONE):
        return Problem.TURN
    if extras and (angler.line != NONE or not (has_die or is_casting(state))):
        return Problem.TURN
    if phase == Phase.FLY and angler.line != NONE:
        return Problem.TURN
    if phase == Phase.MOMENTUM and angler.handle != reel.MOMENTUM_SPACE:
        return Problem.REEL
    is_choosing = phase == Phase.FLY or phase == Phase.MOMENTUM
    if turn.momentum == Momentum.RESOLVING and not (is_choosing and angler.momentum != NONE):
        return Problem.MOMENTUM
    if only_action_is(state, Action.END) or only_action_is(state, Action.STOP):
        return Problem.AUTOMATIC
    return Problem.NONE


@compiled
def _check_cast(state: Record, table: Record) -> int:
    fly, phase = state.cast, state.phase
    progress = fly.drifts_left | fly.draws_left | fly.misses
    if not is_casting(state):
        return Problem.CAST if progress | fly.space else Problem.NONE
    has_fish = state.anglers[state.player].line != NONE
    is_hooked = phase in (Phase.ROCK, Phase.RESTOCK)
    if state.turn.stage != Die.USED or state.turn.extra_drifts or has_fish != is_hooked:
        return Problem.CAST
    if phase == Phase.DRIFT:
        fits = fly.draws_left == 0 and not (state.turn.extra_strikes and cast.fly_matches(state))
    elif phase == Phase.STRIKE:
        fits = fly.draws_left > 0 and cast.fly_matches(state) and not state.turn.extra_strikes
    elif phase == Phase.FISH:
        fits = not (progress or state.turn.extra_strikes) and cast.fly_matches(state)
    else:
        fits = not progress and state.river[fly.space] == NONE and not table.is_rock[fly.space]
        supply = cast.piles_in_reach(state, table) if phase == Phase.ROCK else total(state.deck)
        if not supply:
            return Problem.NOTHING_TO_DRAW
    return Problem.NONE if fits and fly.misses < box.STRIKE_CARDS else Problem.CAST
