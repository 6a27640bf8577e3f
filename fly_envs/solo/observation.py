"""All that changes in a solo game, and its options. The components never do, and are left out."""

from fly_envs import observation as shared
from fly_envs.rules.state import is_in_turn
from fly_envs.solo import day
from fly_envs.solo.day import PLAYER, SILENT
from kiddfly.authoring import COUNT_WIDTH, Part, Record, compiled_once, fill_bytes, write_count

MAX_MISS_POINTS = 9
# Only a typed position can go beyond it, and then the player is too far behind for more to matter.
_HIGHEST_COUNT = 128 ** (COUNT_WIDTH - 1) - 1
_SHARED = {part.name: part for part in shared.PARTS}


def _shared(names: str, rows: int | None = None) -> list[Part]:
    """Parts of the game for two to four. Those with a row for each seat get so many `rows`."""
    parts = [_SHARED[name] for name in names.split()]
    return parts if rows is None else [p._replace(shape=(rows, *p.shape[1:])) for p in parts]


PARTS = [
    # The turn
    *_shared("phase"),
    *_shared("to_move", day.ANGLERS),
    *_shared("rounds_left"),
    Part("dice_to_take", (1,), day.TURNS, "dice the player has yet to take this round"),
    *_shared("dice die die_stage momentum_stage skills_used extras"),
    *_shared("cast_space drifts_left draws_left misses"),
    # The table
    *_shared("river matches piles tiles tile_sizes deck unturned unseen_rocks flipped"),
    # The player, and then the Silent Angler
    *_shared("score landed items finisher", day.ANGLERS),
    Part("missed_casts", (COUNT_WIDTH,), 127, "count of the Angler's missed casts"),
    # The player
    *_shared("finesse fly line line_strength line_points laps_left handle drag", 1),
    *_shared("momentum_held momentum_effect rocks board", 1),
    # The options
    Part("miss_points", (1,), MAX_MISS_POINTS, "the Angler's points for a missed cast"),
    Part("pays_score", (1,), 1, '1 with `reward="score"`'),
]


@compiled_once
def observe(state: Record, table: Record, observer: int, view: Record) -> None:
    fill_bytes(view, 0)
    shared.observe_turn(state, table, view)
    if state.player == PLAYER and is_in_turn(state):
        view.dice_to_take[0] = day.dice_to_take(state, table)
    shared.observe_river(state, table, state.anglers[PLAYER].fly, view)
    for seat in (PLAYER, SILENT):
        shared.observe_standing(state, seat, seat, view)
        write_count(view.score[seat], min(state.anglers[seat].score, _HIGHEST_COUNT))
    write_count(view.missed_casts, min(state.missed_casts, _HIGHEST_COUNT))
    shared.observe_tackle(state, table, state.anglers[PLAYER], PLAYER, view)
    view.miss_points[0], view.pays_score[0] = table.miss_points, table.pays_score
    if day.is_taking_token(state):
        view.cast_space[state.cast.space] = 1
