"""The situations whose coverage the fuzzer reports in solo play."""

from enum import IntEnum
from typing import Any

from fly_envs.components import ROWS
from fly_envs.fuzzing import situations as shared
from fly_envs.fuzzing.situations import Situation
from fly_envs.rules.actions import Outcome
from fly_envs.rules.scoring import standing
from fly_envs.rules.state import FISH_TO_FINISH, Phase
from fly_envs.solo import silent
from fly_envs.solo.silent import PLAYER, SILENT
from kiddfly.authoring import Record, compiled, named, when


class SoloSituation(IntEnum):
    SILENT_HIT_IN_ROW_1 = max(Situation) + 1
    SILENT_HIT_WITH_NO_TOKEN = SILENT_HIT_IN_ROW_1 + 1
    SILENT_CAST_AT_NO_FISH = SILENT_HIT_IN_ROW_1 + 2
    BOTH_LAND_SEVEN = SILENT_HIT_IN_ROW_1 + 3
    PLAYER_WINS = SILENT_HIT_IN_ROW_1 + 4


# No token is drawn after setup, so these mean nothing here.
_OF_THE_BAG = 1 << Situation.BAG_REFILLED | 1 << Situation.TILE_LEFT_SHORT
NAMES = {
    **{bit: name for bit, name in named(Situation).items() if not _OF_THE_BAG >> bit & 1},
    **named(SoloSituation),
}


@compiled
def spot(before: Record, after: Record, table: Record, action: int, memo: Any) -> int:
    seen = shared.spot(before, after, table, action, memo) & ~_OF_THE_BAG
    misses_drawn = 0
    if before.player == SILENT and before.phase == Phase.FISH:
        has_token = silent.tokens_in_reach(before) > 0
        seen |= when(before.cast.space % ROWS == 0, SoloSituation.SILENT_HIT_IN_ROW_1)
        seen |= when(not has_token, SoloSituation.SILENT_HIT_WITH_NO_TOKEN)
    elif before.player == SILENT and action == Outcome.MISS:
        misses_drawn = 1
    without_a_card = after.missed_casts - before.missed_casts > misses_drawn
    seen |= when(without_a_card, SoloSituation.SILENT_CAST_AT_NO_FISH)
    if after.phase == Phase.FINISHED:
        player, rival = after.anglers[PLAYER], after.anglers[SILENT]
        fewer_fish = min(player.landed_count, rival.landed_count)
        seen |= when(fewer_fish >= FISH_TO_FINISH, SoloSituation.BOTH_LAND_SEVEN)
        seen |= when(standing(player) > standing(rival), SoloSituation.PLAYER_WINS)
    return seen
