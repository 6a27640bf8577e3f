"""How good a position looks, for the bots. Each `evaluate_` writes the seats' likely returns."""

from typing import Any

from kidd_envs.rules import common, loyal_captain, madagascar, quedah_merchant
from kidd_envs.rules.bitboards import slots_of, step_forward
from kidd_envs.rules.common import Phase
from kiddfly.authoring import Record, compiled, count_bits, lowest_bit, without_lowest_bit

# Weights, in tokens.
_MOVE_WORTH = 0.3
_THREAT_WORTH = 0.5
_EVEN_LEAD = 3.0  # the lead that counts as half a win


@compiled
def _tokens_left(state: Record, seat: int) -> int:
    return count_bits(state.tokens[seat]) + int(state.reserve[seat])


@compiled
def _write_lead(out: Any, lead: float) -> None:
    """Seat 0 expects this return, and seat 1 its opposite."""
    out[0], out[1] = lead, -lead


@compiled
def evaluate_loyal_captain(state: Record, table: Record, out: Any) -> None:
    """Tokens, and moves for them: whoever runs out of either loses."""
    lead = 0.0
    for seat in range(2):
        moves = count_bits(loyal_captain.steps_and_placements(state, table, seat))
        worth = _tokens_left(state, seat) + _MOVE_WORTH * moves
        lead += -worth if seat else worth
    _write_lead(out, lead / (abs(lead) + _EVEN_LEAD))


@compiled
def _hope_of_sweep(table: Record, held: float, lost: float) -> float:
    """Roughly the chance to take all the enemies, with `held` prisoners and `lost` tokens taken.

    Every lost token must first be rescued, by one with a free hand. Each capture of an enemy
    without a prisoner leaves both sides one free hand fewer, so a leader can capture too much.
    """
    share = (held + 1) / (held + lost + 2)
    free_hands = max(table.tokens_each - held - lost, 0.0)
    if table.majority_wins or lost == 0:
        return share
    return float(share * free_hands / (free_hands + lost))


@compiled
def _rolls_that_capture(state: Record, table: Record, seat: int) -> int:
    empty, rolls = common.empty_slots(state), 0
    frontier = state.tokens[seat] & ~slots_of(state.laden)
    for _ in range(quedah_merchant.DIE_FACES):
        frontier = step_forward(table, frontier)
        rolls += frontier & state.tokens[1 - seat] != 0
        frontier &= empty
    return rolls


@compiled
def _quedah_lead(table: Record, own: int, other: int) -> float:
    return _hope_of_sweep(table, own, other) - _hope_of_sweep(table, other, own)


@compiled
def evaluate_quedah_merchant(state: Record, table: Record, out: Any) -> None:
    """Prisoners, with the capture that the next roll may bring."""
    has_moved = state.phase == Phase.PLACE or state.phase == Phase.RESCUE
    mover = 1 - state.player if has_moved else int(state.player)
    own = quedah_merchant.prisoners(state, mover)
    other = quedah_merchant.prisoners(state, 1 - mover)
    lead = _quedah_lead(table, own, other)
    gain = max(_quedah_lead(table, own + 1, other) - lead, 0.0)
    lead += gain * _rolls_that_capture(state, table, mover) / quedah_merchant.DIE_FACES
    _write_lead(out, -lead if mover else lead)


@compiled
def _tower_destinations(state: Record, table: Record, seat: int) -> int:
    reached, towers = 0, state.tokens[seat]
    while towers:
        reached |= madagascar.destinations(state, table, seat, lowest_bit(towers))
        towers = without_lowest_bit(towers)
    return reached


@compiled
def evaluate_madagascar(state: Record, table: Record, out: Any) -> None:
    """Each seat's share of the towers and reserves, less a tower that the mover can take."""
    reached = _tower_destinations(state, table, state.player)
    everyone = 0.0
    for seat in range(table.players):
        is_threatened = seat != state.player and reached & state.tokens[seat] != 0
        out[seat] = _tokens_left(state, seat) - _THREAT_WORTH * is_threatened
        everyone += out[seat]
    for seat in range(table.players):
        out[seat] = (table.players * out[seat] / everyone - 1) / (table.players - 1)
