"""Mistakes that someone could well make in the rules, each as a faulty stand-in for one rule.

Most call the rule that they replace, as `right`, and err before or after it. So a bug lasts for as
long as its rule keeps its name and parameters, however the rule is written.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from fly_envs.components import STRIKE_CARDS
from fly_envs.rules import chance, effects, reel, rounds, scoring
from fly_envs.rules import state as fly_state
from kidd_envs import observation
from kidd_envs.rules import bitboards, common, loyal_captain, madagascar, quedah_merchant
from kidd_envs.rules.bitboards import HATCH_SLOTS, slots_at, slots_of, space_of, spaces_of, walk
from kidd_envs.rules.common import Phase
from kiddfly.authoring import Definition, Record, compiled, fill_bytes

Rule = Callable[..., Any]

right: Any = None
"""The rule that the planted bug has replaced."""


class Bug(NamedTuple):
    game: str
    name: str
    target: Rule
    faulty: Rule

    def plant(self) -> None:
        """Replace the rule for the rest of this process. Do it before anything is compiled."""
        global right
        right = self.target
        for namespace, name in self.references():
            namespace[name] = self.faulty

    def references(self) -> list[tuple[dict[str, Any], str]]:
        """Wherever the rule's package names it: in its modules, and in its games' `Rules`."""
        package = self.target.__module__.partition(".")[0]
        modules = [vars(m) for name, m in sys.modules.items() if name.partition(".")[0] == package]
        classes = {item for module in modules for item in module.values() if isinstance(item, type)}
        games = [game for game in classes if issubclass(game, Definition) and "rules" in vars(game)]
        return [
            (namespace, name)
            for namespace in [*modules, *[vars(game.rules) for game in games]]
            for name, value in namespace.items()
            if value is self.target
        ]


BUGS: list[Bug] = []

CAPTAIN, MERCHANT = "loyal_captain_v0", "quedah_merchant_v0"
MADAGASCAR, FLY = "madagascar_v0", "freshwater_fly_v1"


def bug(game: str, name: str, target: Rule) -> Callable[[Rule], None]:
    """List the decorated function as a faulty stand-in for `target`."""
    return lambda faulty: BUGS.append(Bug(game, name, target, compiled(faulty)))


# Loyal Captain


@bug(CAPTAIN, "an enemy's back closes a path too", loyal_captain.surrounded_groups)
def enemies_face_every_way(state: Record, table: Record, seat: int) -> int:
    enemies = state.tokens[1 - seat]
    state.tokens[1 - seat] = slots_of(spaces_of(enemies))
    surrounded = right(state, table, seat)
    state.tokens[1 - seat] = enemies
    return surrounded


@bug(CAPTAIN, "no self-capture", loyal_captain.remove_surrounded_groups)
def spare_the_mover(state: Record, table: Record, seat: int) -> None:
    if seat != state.player:
        right(state, table, seat)


@bug(CAPTAIN, "a group is freed only one token deep", loyal_captain.surrounded_groups)
def free_only_neighbours(state: Record, table: Record, seat: int) -> int:
    own = spaces_of(state.tokens[seat])
    closed = bitboards.step_forward(table, state.tokens[1 - seat]) | HATCH_SLOTS
    shut_in = own & bitboards.spaces_filled_by(closed | bitboards.arrivals_from(table, own))
    return shut_in & ~spaces_of(bitboards.arrivals_from(table, own & ~shut_in))


@bug(CAPTAIN, "the limit comes before a win", loyal_captain.apply_action)
def truncate_a_win(state: Record, table: Record, slot: int) -> None:
    right(state, table, slot)
    if state.turns == table.max_turns:
        common.end_game(state, Phase.TRUNCATED, 0)


@bug(CAPTAIN, "a lookup reads past its table, harmlessly", bitboards.step_forward)
def read_one_slot_more(table: Record, slots: int) -> int:
    return right(table, slots) | table.far_end[len(table.far_end)] >> 7


@bug(CAPTAIN, "the mover is shown a reserve of -1", observation.observe_board)
def show_one_token_fewer(state: Record, table: Record, observer: int, view: Record) -> None:
    right(state, table, observer, view)
    view.reserve[0] -= observer == state.player


# Quedah Merchant


@bug(MERCHANT, "a rescue with no way out", quedah_merchant.open_to_captors)
def open_every_enemy(state: Record, table: Record, seat: int, empty: int) -> int:
    return right(state, table, seat, empty) | state.tokens[1 - seat]


@bug(MERCHANT, "a prisoner is left behind", quedah_merchant.arrive)
def drop_the_prisoner(state: Record, table: Record, slot: int) -> None:
    if state.phase == Phase.MOVE:
        state.laden &= ~(1 << state.picked)
    right(state, table, slot)


@bug(MERCHANT, "a laden token captures", quedah_merchant.destinations)
def overlook_the_prisoner(state: Record, table: Record, seat: int, slot: int, steps: int) -> int:
    laden = state.laden
    state.laden &= ~(1 << space_of(slot))
    ends = right(state, table, seat, slot, steps)
    state.laden = laden
    return ends


@bug(MERCHANT, "the space just left still blocks", quedah_merchant.destinations)
def block_the_origin(state: Record, table: Record, seat: int, slot: int, steps: int) -> int:
    empty = common.empty_slots(state)
    ends = quedah_merchant.open_to_captors(state, table, seat, empty)
    return right(state, table, seat, slot, steps) & walk(table, slot, steps, empty) & ends


@bug(MERCHANT, "an enemy's fresh token prevents placing", quedah_merchant.allowed_placements)
def heed_any_fresh_token(state: Record, table: Record, seat: int) -> int:
    if state.tokens[1 - seat] & HATCH_SLOTS and state.turns >= table.opening_turns:
        return 0
    return right(state, table, seat)


@bug(MERCHANT, "a deadlock goes to the wrong player", quedah_merchant.end_turn)
def swap_the_winner(state: Record, table: Record) -> None:
    right(state, table)
    if state.phase == Phase.DEADLOCK:
        state.player = 1 - state.player


# Madagascar


@compiled
def _reach(state: Record, table: Record, slot: int) -> int:
    """Where a tower could arrive, whoever stands there."""
    space = space_of(slot)
    return walk(table, slot, state.heights[space], common.empty_slots(state) | slots_at(space))


@bug(MADAGASCAR, "a capture from the front", madagascar.destinations)
def capture_from_any_side(state: Record, table: Record, seat: int, slot: int) -> int:
    enemies = slots_of(spaces_of(common.all_tokens(state) & ~state.tokens[seat]))
    return right(state, table, seat, slot) | _reach(state, table, slot) & enemies


@bug(MADAGASCAR, "heights do not add up", madagascar.move_tower)
def keep_the_movers_height(state: Record, slot: int) -> None:
    height = state.heights[state.picked]
    right(state, slot)
    state.heights[space_of(slot)] = height


@bug(MADAGASCAR, "a tower lands on its own side", madagascar.destinations)
def capture_own_towers(state: Record, table: Record, seat: int, slot: int) -> int:
    return right(state, table, seat, slot) | _reach(state, table, slot) & state.tokens[seat]


@bug(MADAGASCAR, "a draw though the mover could go on", madagascar.end_turn)
def refuse_a_second_turn(state: Record, table: Record) -> None:
    mover = state.player
    right(state, table)
    if state.player == mover and not common.is_over(state):
        state.picks = 0
        common.end_game(state, Phase.DRAWN, 0)


@bug(MADAGASCAR, "a flag counts as one", madagascar.destinations)
def shorten_flagged_towers(state: Record, table: Record, seat: int, slot: int) -> int:
    height = state.heights[space_of(slot)]
    state.heights[space_of(slot)] -= 4 * (height > 5)
    ends = right(state, table, seat, slot)
    state.heights[space_of(slot)] = height
    return ends


# Freshwater Fly


@bug(FLY, "a lap is counted twice", reel.turn_reel)
def count_laps_twice(state: Record, table: Record, steps: int) -> None:
    angler = state.anglers[state.player]
    laps_before = angler.laps_left
    right(state, table, steps)
    if angler.line != fly_state.NONE:
        angler.laps_left -= laps_before - angler.laps_left


@bug(FLY, "drag outlasts its fish", reel.land_fish)
def keep_the_drag(state: Record, table: Record) -> None:
    drag = state.anglers[state.player].drag
    right(state, table)
    state.anglers[state.player].drag = drag


@bug(FLY, "discarded tokens are not returned", rounds.advance_hatch_tiles)
def forget_earlier_discards(state: Record) -> None:
    fill_bytes(state.discards, 0)
    right(state)


@bug(FLY, "a tied start goes to the last seat", rounds.next_start_player)
def prefer_the_last_of_equals(state: Record, table: Record) -> int:
    lowest, seat = state.anglers[right(state, table)].dice_total, int(state.player)
    while state.anglers[seat].dice_total != lowest:
        seat = (seat - 1) % table.players
    return seat


@bug(FLY, "strike cards are shuffled back in", chance.count_tickets)
def put_misses_back(state: Record, table: Record) -> int:
    # The fourth card must still hit, or the count of misses would give the bug away.
    if state.phase == fly_state.Phase.STRIKE and state.cast.misses < STRIKE_CARDS - 1:
        return STRIKE_CARDS
    return right(state, table)


@bug(FLY, "a rival keeps a lost goal", scoring.rescore_after)
def rescore_only_the_mover(state: Record, table: Record, items: int) -> None:
    right(state, table, 0)


@bug(FLY, "a tie for most pays nobody", scoring.has_most)
def refuse_a_shared_most(state: Record, table: Record, seat: int, goal: Record) -> bool:
    holders = 0
    for other in range(table.players):
        holders += right(state, table, other, goal)
    return holders == 1 and right(state, table, seat, goal)


@bug(FLY, "a used tile is not flipped", effects.return_momentum)
def flip_the_tile_twice(state: Record) -> None:
    effects.flip_momentum(state)
    right(state)
