"""What the fuzzer needs: scrambled decks to play on, and the situations that it counts."""

import random
from contextlib import suppress
from enum import IntEnum
from typing import Any

from kidd_envs.deck import PATHS, STARTS, Deck, load_deck
from kidd_envs.rules import common, loyal_captain
from kidd_envs.rules.bitboards import space_of, walk
from kidd_envs.rules.common import Phase
from kidd_envs.rules.quedah_merchant import is_laden
from kiddfly.authoring import InputError, Record, compiled, count_bits, lowest_bit, when


def scrambled_deck(rng: random.Random) -> Deck:
    """A valid deck of any shape: it may have triangles, crossings and adjacent starts.

    Swapping the ends of two paths keeps each space's count, and can lead to any valid deck.
    """
    deck = load_deck(rng.choice(["galley", "wheel"]))
    for _ in range(rng.randrange(40)):
        paths, first, second = list(deck.paths), rng.randrange(PATHS), rng.randrange(PATHS)
        (a, b), (c, d) = paths[first], paths[second][:: rng.choice([1, -1])]
        paths[first], paths[second] = (a, d), (c, b)
        with suppress(InputError):
            deck = load_deck({"name": "scrambled", "paths": list(map("-".join, paths))})
    return deck


# The situations, spotted from before and after a step


class LoyalCaptain(IntEnum):
    LONE_TOKEN_CAPTURED = 0
    SEVERAL_TOKENS_CAPTURED = 1
    FOUR_OR_MORE_CAPTURED = 2
    CAPTURE_BY_PLACING = 3
    SELF_CAPTURE = 4
    SELF_CAPTURE_OF_A_GROUP = 5
    BOTH_SIDES_SURROUNDED = 6
    STEP_ONTO_A_START = 7
    WIN_ON_THE_LAST_TURN = 8


class QuedahMerchant(IntEnum):
    CAPTURE = 0
    RESCUE = 1
    RESCUE_CHAIN_OF_2 = 2
    RESCUE_CHAIN_OF_3 = 3
    FREED_TOKEN_CAPTURES = 4
    RESCUE_BARRED_BY_A_DEAD_END = 5
    MOVE_BACK_TO_ITS_ORIGIN = 6
    PLACING_BARRED_BY_A_FRESH_TOKEN = 7
    PASS = 8
    ALL_TOKENS_PAIRED = 9


class Madagascar(IntEnum):
    CAPTURE = 0
    TALLER_TOWER_CAPTURED = 1
    FLAG_RAISED = 2
    TOWER_OF_11_MOVES = 3
    TOWER_LOOPS_OVER_ITS_ORIGIN = 4
    TOWER_ENDS_ON_ITS_ORIGIN = 5
    PLAYER_PASSED_OVER = 6
    PLAY_GOES_ON_WITHOUT_A_PLAYER = 7


@compiled
def spot_loyal_captain(before: Record, after: Record, table: Record, slot: int, memo: Any) -> int:
    mover, placing = before.player, common.is_placement(slot)
    taken = count_bits(before.tokens[1 - mover] & ~after.tokens[1 - mover])
    lost = count_bits(before.tokens[mover]) + placing - count_bits(after.tokens[mover])
    is_last_turn, both = after.turns == table.max_turns, False
    if placing and taken:
        before.tokens[mover] |= 1 << slot
        both = loyal_captain.surrounded_groups(before, table, mover) != 0
    return (
        when(taken == 1, LoyalCaptain.LONE_TOKEN_CAPTURED)
        | when(taken > 1, LoyalCaptain.SEVERAL_TOKENS_CAPTURED)
        | when(taken > 3, LoyalCaptain.FOUR_OR_MORE_CAPTURED)
        | when(placing & (taken > 0), LoyalCaptain.CAPTURE_BY_PLACING)
        | when(lost > 0, LoyalCaptain.SELF_CAPTURE)
        | when(lost > 1, LoyalCaptain.SELF_CAPTURE_OF_A_GROUP)
        | when(both, LoyalCaptain.BOTH_SIDES_SURROUNDED)
        | when(space_of(slot) < STARTS and not placing, LoyalCaptain.STEP_ONTO_A_START)
        | when(is_last_turn & (after.phase == Phase.WON), LoyalCaptain.WIN_ON_THE_LAST_TURN)
    )


@compiled
def spot_quedah_merchant(before: Record, after: Record, table: Record, slot: int, memo: Any) -> int:
    mover, enemies = before.player, before.tokens[1 - before.player]
    if before.phase == Phase.ROLL:
        return when(after.turns > before.turns, QuedahMerchant.PASS)
    if before.phase == Phase.PICK:
        start = lowest_bit(common.picked_token(after))
        reached = walk(table, start, after.roll, common.empty_slots(after))
        barred = reached & enemies & ~after.arrivals and not is_laden(after, after.picked)
        return when(barred, QuedahMerchant.RESCUE_BARRED_BY_A_DEAD_END)
    if before.phase == Phase.PLACE:
        return 0
    captures = enemies >> slot & 1
    rescues = memo[0] = memo[0] + 1 if after.phase == Phase.RESCUE else 0
    could_place = common.placements(after, mover, common.empty_slots(after)) != 0
    all_paired = count_bits(after.laden) == table.tokens_each
    did_not_place = could_place & (after.phase == Phase.ROLL)
    return (
        when(captures, QuedahMerchant.CAPTURE)
        | when(rescues == 1, QuedahMerchant.RESCUE)
        | when(rescues == 2, QuedahMerchant.RESCUE_CHAIN_OF_2)
        | when(rescues == 3, QuedahMerchant.RESCUE_CHAIN_OF_3)
        | when(captures & (before.phase == Phase.RESCUE), QuedahMerchant.FREED_TOKEN_CAPTURES)
        | when(space_of(slot) == before.picked, QuedahMerchant.MOVE_BACK_TO_ITS_ORIGIN)
        | when(did_not_place, QuedahMerchant.PLACING_BARRED_BY_A_FRESH_TOKEN)
        | when(captures & all_paired, QuedahMerchant.ALL_TOKENS_PAIRED)
    )


@compiled
def spot_madagascar(before: Record, after: Record, table: Record, slot: int, memo: Any) -> int:
    if common.is_pick(slot):
        return 0
    goes_on, seen = not common.is_over(after), 0
    if before.phase == Phase.MOVE:
        height, at_origin = before.heights[before.picked], space_of(slot) == before.picked
        under = 0 if at_origin else before.heights[space_of(slot)]
        start = lowest_bit(common.picked_token(before))
        has_other_route = walk(table, start, height, common.empty_slots(before)) >> slot & 1
        seen = (
            when(under > 0, Madagascar.CAPTURE)
            | when(under > height, Madagascar.TALLER_TOWER_CAPTURED)
            | when(max(height, under) < 6 <= height + under, Madagascar.FLAG_RAISED)
            | when(height >= 11, Madagascar.TOWER_OF_11_MOVES)
            | when(not has_other_route, Madagascar.TOWER_LOOPS_OVER_ITS_ORIGIN)
            | when(at_origin, Madagascar.TOWER_ENDS_ON_ITS_ORIGIN)
        )
    following = (before.player + 1) % table.players
    has_nothing = not after.tokens[following] | after.reserve[following]
    return (
        seen
        | when(goes_on & (after.player != following), Madagascar.PLAYER_PASSED_OVER)
        | when(goes_on & has_nothing, Madagascar.PLAY_GOES_ON_WITHOUT_A_PLAYER)
    )
