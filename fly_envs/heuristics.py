"""How good a position looks, and which actions are not worth a look, for the bots.

Everything is weighed in points: an angler's **prospects** are those not yet in the score.
"""

import math
from typing import Any

from fly_envs.components import COLUMNS, MAX_FINESSE, REEL_SPACES, ROWS, STRIKE_CARDS
from fly_envs.rules import cast, rounds
from fly_envs.rules.actions import Action, hatch_move, kind_and_choice
from fly_envs.rules.reel import laps_needed, reel_steps, strength_on_line
from fly_envs.rules.state import DRIFTS, NONE, Die, Phase, is_casting, is_in_turn
from fly_envs.rules.turn import finesse_for_resting
from kiddfly.authoring import Record, compiled, compiled_once, count_bits, lowest_bit, nonzero_bits

_TURN = 1.1  # a die yet to be taken
_START = 2.5  # the start player chooses first, and gets one more die
_FINESSE = 1.1
_MOMENTUM = 0.6
_ROCK = 2.6
_TOKEN = 2.1
_LANDED = 3.8  # besides its points: a fish brings sets nearer, and the end
_MATCHING_COLUMN = 0.2
_STEP = 0.5  # of the reel
_STRENGTH = 0.07  # added to each step, for each point of strength
_LAST_STEP = 1.2  # on top of the steps, as even one takes a whole die
_MAX_LOG_ODDS = 30.0
_LEAD_SCALE = 8.0  # a lead of this much multiplies the odds of winning by e


# A fish


@compiled
def _landed_worth(table: Record, card: int) -> float:
    return float(table.cards[card].points + _LANDED)


@compiled
def _hooked_worth(table: Record, card: int, steps_left: int, strength: int) -> float:
    work = _LAST_STEP + steps_left * (_STEP + _STRENGTH * strength)
    return _landed_worth(table, card) - work


@compiled
def _line_worth(angler: Record, table: Record, steps: int) -> float:
    """Of the fish on the line, were the reel turned by so many steps."""
    steps_left = angler.laps_left * REEL_SPACES - angler.handle - steps
    if steps_left <= 0:
        return _landed_worth(table, angler.line)
    return _hooked_worth(table, angler.line, steps_left, strength_on_line(angler, table))


@compiled
def _hit_worth(state: Record, table: Record, space: int) -> float:
    """A fish's back is unseen, so one of the cards that it could be stands for all."""
    card = lowest_bit(state.unturned & table.cards_with_face[state.river[space]])
    steps = laps_needed(table, card) * REEL_SPACES
    beside_rock: bool = table.piles_beside[space] & nonzero_bits(state.piles) != 0
    fish = _hooked_worth(table, card, steps, table.cards[card].strength)
    # Even a poor fish is worth a cast, or a game with no others would never end.
    return max(fish, 0.0) + _TOKEN + _ROCK * beside_rock


# A cast


@compiled
def _best_in_column(state: Record, table: Record, column: int, rows: int) -> float:
    best = 0.0
    for row in range(ROWS):
        space = column * ROWS + row
        if rows >> row & 1 and cast.matches(state, space, state.anglers[state.player].fly):
            best = max(best, _hit_worth(state, table, space))
    return best


@compiled_once
def _cast_worth(
    state: Record, table: Record, column: int, rows: int, draws: int, drifts: int
) -> float:
    """Of a fly in one of these rows with `draws` cards due, taking the best fish of each column."""
    cards_left = in_deck = STRIKE_CARDS - state.cast.misses
    extra, worth = state.turn.extra_strikes, 0.0
    for reached in range(column, max(column - drifts, 0) - 1, -1):
        best = _best_in_column(state, table, reached, rows)
        if best > 0:
            drawn = min(draws + extra, cards_left)
            worth += best * drawn / in_deck
            cards_left, extra = cards_left - drawn, 0
        rows, draws = cast.with_adjacent_rows(rows), cast.DRAWS_AFTER_DRIFT
    return worth


@compiled
def _cast_under_way(state: Record, table: Record) -> float:
    fly = state.cast
    if state.phase == Phase.FISH:
        return _hit_worth(state, table, fly.space)
    if state.phase in (Phase.ROCK, Phase.RESTOCK):
        return _ROCK if state.phase == Phase.ROCK else 0.0
    column, row = divmod(fly.space, ROWS)
    return _cast_worth(state, table, column, 1 << row, fly.draws_left, fly.drifts_left)


# An angler


@compiled
def _die_worth(state: Record, table: Record) -> float:
    """What the die in hand adds when put to its best plain use."""
    angler, turn = state.anglers[state.player], state.turn
    gain = min(MAX_FINESSE - angler.finesse, finesse_for_resting(turn.die))
    rest = _FINESSE * gain * (turn.stage == Die.TAKEN)
    if angler.line == NONE:
        drifts = DRIFTS + turn.extra_drifts
        use = _cast_worth(state, table, turn.die - 1, cast.ALL_ROWS, cast.DRAWS_ON_LANDING, drifts)
    else:
        steps = max(reel_steps(turn.die, strength_on_line(angler, table)), 0)
        use = _line_worth(angler, table, steps) - _line_worth(angler, table, 0)
    return float(max(rest, use))


@compiled
def holdings(state: Record, table: Record, angler: Record) -> float:
    worth = _FINESSE * angler.finesse + _MOMENTUM * (angler.momentum != NONE)
    worth += _ROCK * count_bits(angler.rocks) + _LANDED * angler.landed_count
    if angler.line != NONE:
        worth += _line_worth(angler, table, 0)
    elif angler.fly != NONE:
        for column in range(COLUMNS):
            worth += _MATCHING_COLUMN * (state.tiles[column, angler.fly] > 0)
    return float(worth)


@compiled
def turn_under_way(state: Record, table: Record) -> float:
    """What the mover's cast, or the die in hand, may yet bring."""
    if is_casting(state):
        return _cast_under_way(state, table)
    return _die_worth(state, table) if state.turn.die else 0.0


@compiled
def _prospects(state: Record, table: Record, seat: int) -> float:
    is_mover: bool = seat == state.player
    worth = holdings(state, table, state.anglers[seat])
    if not is_in_turn(state):
        return worth + _START * is_mover
    worth += _TURN * rounds.turns_left(state, table, seat)
    return worth + turn_under_way(state, table) if is_mover else worth


@compiled
def evaluate(state: Record, table: Record, out: Any) -> None:
    """Each seat's likely lead over the others; if only winning pays, its likely return."""
    players, everyone = table.players, 0.0
    for seat in range(players):
        out[seat] = state.anglers[seat].score + _prospects(state, table, seat)
        everyone += out[seat]
    for seat in range(players):
        out[seat] -= (everyone - out[seat]) / (players - 1)
    if not table.pays_score:
        _leads_to_returns(out, players)


@compiled
def _leads_to_returns(out: Any, players: int) -> None:
    odds = 0.0
    for seat in range(players):
        lead_over_mean = out[seat] * (players - 1) / players
        out[seat] = math.exp(min(lead_over_mean / _LEAD_SCALE, _MAX_LOG_ODDS))
        odds += out[seat]
    for seat in range(players):
        out[seat] = (players * out[seat] / odds - 1) / (players - 1)


@compiled
def is_pointless(state: Record, table: Record, action: int) -> bool:
    """Most fly changes and hatch moves are: they bring no new match within the die's reach."""
    kind, choice = kind_and_choice(action)
    reach = range(max(state.turn.die - 1 - DRIFTS, 0), state.turn.die)
    if kind == Action.FINESSE_FLY:
        tokens = 0
        for column in reach:
            tokens += state.tiles[column, choice]
        return tokens == 0
    if kind in (Action.HATCH_UP, Action.HATCH_DOWN):
        _, target, colour = hatch_move(kind, choice)
        is_wanted = colour == state.anglers[state.player].fly and state.tiles[target, colour] == 0
        return not (is_wanted and reach.start <= target < reach.stop)
    return False
