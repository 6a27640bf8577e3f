"""Goals, scores and returns."""

from typing import Any

from fly_envs.components import (
    HATCH_COLOURS,
    MAX_GOALS,
    MAX_TIMES_MET,
    AddedKind,
    Components,
    Goal,
    GoalKind,
)
from fly_envs.rules.state import (
    BLACK,
    FIRST_COLOUR_ITEM,
    FIRST_HATCH_ITEM,
    GREEN,
    MAX_LANDED,
    NONE,
    YELLOW,
    Phase,
)
from fly_envs.rules.table import FIRST_BOARD_GOAL, FIRST_ROCK_GOAL
from kiddfly.authoring import (
    Record,
    compiled,
    compiled_once,
    lowest_bit,
    nonzero_bits,
    without_lowest_bit,
)

TIE_BREAKS = (YELLOW, BLACK, GREEN)
TIE_BREAK_BASE = 256  # more than any count of fish
_ONE_LIST = (1 << MAX_GOALS) - 1


@compiled
def goals_held(angler: Record, table: Record) -> int:
    """The bitmask of the common goals, and those on the angler's board and rock cards."""
    first_on_board = FIRST_BOARD_GOAL + angler.board * MAX_GOALS
    on_board = 0 if angler.board == NONE else _ONE_LIST << first_on_board
    on_rocks = angler.rocks << FIRST_ROCK_GOAL
    return int((_ONE_LIST | on_board | on_rocks) & table.all_goals)


@compiled
def items_counted(angler: Record, goal: Record) -> int:
    """Ruling: an item listed twice in `each` or `most` counts twice."""
    count, listed = 0, nonzero_bits(goal.needs)
    while listed:
        item = lowest_bit(listed)
        count += angler.items[item] * goal.needs[item]
        listed = without_lowest_bit(listed)
    return count


@compiled
def complete_sets(angler: Record, goal: Record) -> int:
    listed = nonzero_bits(goal.needs)
    if listed & ~nonzero_bits(angler.items):
        return 0
    sets = MAX_LANDED
    while listed:
        item = lowest_bit(listed)
        sets = min(sets, angler.items[item] // goal.needs[item])
        listed = without_lowest_bit(listed)
    return sets


@compiled
def best_rivals_count(state: Record, table: Record, seat: int, goal: Record) -> int:
    best = 0
    for other in range(table.anglers):
        if other != seat:
            best = max(best, items_counted(state.anglers[other], goal))
    return best


@compiled
def meets_most(own: int, best_rival: int) -> bool:
    """Whether a count meets a `most` goal: if it is above 0 and no rival's is higher."""
    return own > 0 and own >= best_rival


@compiled
def has_most(state: Record, table: Record, seat: int, goal: Record) -> bool:
    own = items_counted(state.anglers[seat], goal)
    return bool(meets_most(own, best_rivals_count(state, table, seat, goal)))


@compiled
def usable_tokens(angler: Record, sets: int) -> int:
    """Those that could go into so many sets of different colours."""
    usable = 0
    for colour in range(HATCH_COLOURS):
        usable += min(angler.items[FIRST_HATCH_ITEM + colour], sets)
    return usable


@compiled
def different_hatch_sets(angler: Record, size: int) -> int:
    """n sets can be made exactly when there are n * size tokens, counting at most n of a colour."""
    sets = 0
    while usable_tokens(angler, sets + 1) >= (sets + 1) * size:
        sets += 1
    return sets


@compiled
def times_met(state: Record, table: Record, seat: int, goal: Record) -> int:
    angler = state.anglers[seat]
    if goal.kind == GoalKind.EACH:
        return items_counted(angler, goal)
    if goal.kind == GoalKind.SET:
        return complete_sets(angler, goal)
    if goal.kind == GoalKind.MOST:
        return int(has_most(state, table, seat, goal))
    if goal.kind == GoalKind.DIFFERENT_HATCH:
        return different_hatch_sets(angler, goal.size)
    return int(state.finisher == seat)


@compiled_once
def rescore(state: Record, table: Record, seat: int) -> None:
    """Ruling: an item can serve several goals, so each goal is counted afresh."""
    angler, is_silent = state.anglers[seat], seat >= table.players
    score = state.missed_casts * table.miss_points if is_silent else 0
    for index in range(angler.landed_count):
        score += table.cards[angler.landed[index]].points
    goals = goals_held(angler, table)
    while goals:
        goal = table.goals[lowest_bit(goals)]
        score += goal.points * times_met(state, table, seat, goal)
        goals = without_lowest_bit(goals)
    angler.score = score


@compiled
def rescore_everyone(state: Record, table: Record) -> None:
    for seat in range(table.anglers):
        rescore(state, table, seat)


@compiled
def gain_item(angler: Record, item: int) -> int:
    """Returns the item as a bitmask, for `rescore_after`."""
    angler.items[item] += 1
    return 1 << item


@compiled
def rescore_after(state: Record, table: Record, items: int) -> None:
    """The player has gained these items, which may take a `most` goal from another."""
    for seat in range(table.anglers):
        if seat == state.player or items & table.contested_items:
            rescore(state, table, seat)


@compiled
def standing(angler: Record) -> int:
    """The score and then the tie-breaks, as one number: each count of fish is a digit."""
    rank = int(angler.score)
    for colour in TIE_BREAKS:
        rank = rank * TIE_BREAK_BASE + int(angler.items[FIRST_COLOUR_ITEM + colour])
    return rank


@compiled
def pays_score(table: Record) -> bool:
    return bool(table.pays_score)


@compiled_once
def returns(state: Record, table: Record, out: Any) -> None:
    players = table.players
    if table.pays_score:
        everyone = 0
        for seat in range(players):
            everyone += state.anglers[seat].score
        for seat in range(players):
            own = state.anglers[seat].score
            out[seat] = own - (everyone - own) / (players - 1)
    elif state.phase == Phase.FINISHED:
        best = winners = 0
        for seat in range(players):
            best = max(best, standing(state.anglers[seat]))
        for seat in range(players):
            winners += standing(state.anglers[seat]) == best
        for seat in range(players):
            share = players / winners if standing(state.anglers[seat]) == best else 0.0
            out[seat] = (share - 1) / (players - 1)


@compiled
def scores(state: Record, table: Record, out: Any) -> None:
    for seat in range(table.anglers):
        out[seat] = state.anglers[seat].score


def highest_score(components: Components) -> int:
    """A bound, far from tight, on what anyone's fish and goals can pay. It is at least 1."""

    def most_paid(goal: Goal) -> int:
        if isinstance(goal.kind, AddedKind):
            return goal.points * MAX_TIMES_MET
        is_met_once = goal.kind in (GoalKind.MOST, GoalKind.FIRST_TO_FINISH)
        return goal.points * (1 if is_met_once else MAX_LANDED * max(len(goal.of), 1))

    fish = sum(sorted(card.points for card in components.fish)[-MAX_LANDED:])
    on_rocks = [card for card in components.rocks.values() if isinstance(card, Goal)]
    on_board = max(sum(map(most_paid, goals)) for goals in components.reel_boards)
    return max(fish + sum(map(most_paid, [*components.common_goals, *on_rocks])) + on_board, 1)
