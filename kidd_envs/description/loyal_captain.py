"""Loyal Captain: how near each group is to being surrounded, and who has the room to move."""

from kidd_envs.deck import SPACES
from kidd_envs.description import common
from kidd_envs.description.common import whole_spaces
from kidd_envs.rules import loyal_captain
from kidd_envs.rules.bitboards import (
    HATCH_SLOTS,
    arrivals_from,
    slots_of,
    space_of,
    spaces_of,
    step_backward,
    step_forward,
)
from kiddfly.authoring import (
    Entities,
    Record,
    compiled,
    count_bits,
    lowest_bit,
    spare_like,
    without_lowest_bit,
)

_TOKEN = [
    "reserve",
    "enemy_reserve",
    "group",  # its group's size
    "alone",
    "liberties",  # empty spaces beside the group
    "no_liberty",
    "last_liberty",
    "open_backs",  # enemies beside the group that have their backs to it
    "closable",  # liberties that an enemy could take without leaving the group's side
    "closable_later",  # those that one could take in two moves
    "in_danger",  # the enemy's next move could surround the group
    "ways_out",  # steps that the group's tokens have
    "liberty_starts",
    "safe_steps",  # those after which the enemy cannot at once shut it in
    "chokes",  # its steps to an enemy group's last liberty
    "blocking_steps",  # its steps to a space that is an enemy token's only way on
]
_BY_SEAT = [
    "placements",
    "safe_placements",
    "no_moves",
    "one_move",
    "endangered",  # tokens
    "territory",  # empty spaces that it can reach and the enemy cannot
    "nearer",  # those that it reaches first, in up to three moves
]
KINDS = [
    Entities("game", 1, 1, [*common.game_features(2), *[f"{name}[2]" for name in _BY_SEAT]]),
    Entities("tokens", 2, SPACES, [*common.TOKEN_FEATURES, *_TOKEN]),
]


@compiled
def _group_of(table: Record, own: int, space: int) -> tuple[int, int]:
    """Its spaces, and the far ends of its paths."""
    group = 1 << space
    while True:
        paths = arrivals_from(table, group)
        joined = own & ~group & spaces_of(paths)
        if not joined:
            return group, paths
        group |= joined


@compiled
def _describe_groups(
    state: Record, table: Record, survey: Record, seat: int, tokens: Record
) -> tuple[int, int]:
    """Returns the number of tokens in danger, and the slots of the groups' last liberties."""
    own = waiting = spaces_of(survey.own)
    endangered = last_liberties = 0
    placements = loyal_captain.steps_and_placements(state, table, 1 - seat) & HATCH_SLOTS
    while waiting:
        group, paths = _group_of(table, own, lowest_bit(waiting))
        waiting ^= group
        liberties, backs = spaces_of(paths & survey.empty), count_bits(paths & survey.enemy)
        attacks = step_forward(table, survey.enemy & ~whole_spaces(paths)) | placements
        later = step_forward(table, (survey.enemy_steps | placements) & survey.empty)
        size, count, closable = count_bits(group), count_bits(liberties), spaces_of(attacks)
        is_last = count == 1 and backs == 0
        in_danger = is_last and liberties & closable != 0
        endangered += size * in_danger
        last_liberties |= liberties * is_last
        ways_out = count_bits(paths & survey.own_steps & survey.empty)
        while group:
            token = tokens[lowest_bit(group)]
            token.group, token.alone, token.open_backs = size, size == 1, backs
            token.liberties, token.no_liberty, token.last_liberty = count, count == 0, count == 1
            token.closable = count_bits(liberties & closable)
            token.closable_later = count_bits(liberties & spaces_of(later))
            token.in_danger, token.ways_out = in_danger, ways_out
            token.liberty_starts = count_bits(slots_of(liberties) & HATCH_SLOTS)
            group = without_lowest_bit(group)
    return endangered, slots_of(last_liberties)


@compiled
def _describe_territory(state: Record, table: Record, observer: int, game: Record) -> None:
    own = loyal_captain.steps_and_placements(state, table, observer)
    other = loyal_captain.steps_and_placements(state, table, 1 - observer)
    empty = ~whole_spaces(state.tokens[0] | state.tokens[1])
    own_first = other_first = 0
    for moves in range(5):
        if moves < 3:
            own_first |= spaces_of(own) & ~spaces_of(other)
            other_first |= spaces_of(other) & ~spaces_of(own)
        own |= step_forward(table, own) & empty
        other |= step_forward(table, other) & empty
    game.nearer[0], game.nearer[1] = count_bits(own_first), count_bits(other_first)
    game.territory[0] = count_bits(spaces_of(own) & ~spaces_of(other))
    game.territory[1] = count_bits(spaces_of(other) & ~spaces_of(own))


@compiled
def describe(state: Record, table: Record, observer: int, view: Record) -> None:
    survey, game = spare_like(common.SURVEYS[0]), view.game[0, 0]
    common.survey_deck(state, table, survey)
    common.describe_game(state, table, survey, game)
    _describe_territory(state, table, observer, game)
    own_last = other_last = 0
    for offset in range(2):
        seat = observer ^ offset
        common.survey_seat(state, table, seat, survey)
        endangered, last = _describe_groups(state, table, survey, seat, view.tokens[offset])
        game.endangered[offset], own_last, other_last = endangered, other_last, last
    for offset in range(2):
        seat, chokes = observer ^ offset, own_last if offset else other_last
        common.survey_seat(state, table, seat, survey)
        common.describe_seat(state, survey, seat, offset, game)
        moves = loyal_captain.steps_and_placements(state, table, seat)
        enemy_moves = loyal_captain.steps_and_placements(state, table, 1 - seat)
        safe = survey.empty & step_backward(table, survey.empty & ~whole_spaces(enemy_moves))
        game.placements[offset] = count_bits(moves & HATCH_SLOTS)
        game.safe_placements[offset] = count_bits(moves & HATCH_SLOTS & safe)
        game.no_moves[offset], game.one_move[offset] = moves == 0, count_bits(moves) == 1
        only_ways, slots = _only_ways(table, survey), survey.own
        while slots:
            slot = lowest_bit(slots)
            token, exits = view.tokens[offset, space_of(slot)], table.exits[slot]
            common.describe_token(table, survey, slot, seat == state.player, token)
            token.reserve, token.enemy_reserve = state.reserve[seat], state.reserve[1 - seat]
            token.safe_steps, token.chokes = count_bits(exits & safe), count_bits(exits & chokes)
            token.blocking_steps = count_bits(exits & only_ways)
            slots = without_lowest_bit(slots)


@compiled
def _only_ways(table: Record, survey: Record) -> int:
    ways, slots = 0, survey.enemy
    while slots:
        steps = table.exits[lowest_bit(slots)] & survey.empty
        ways |= steps * (count_bits(steps) == 1)
        slots = without_lowest_bit(slots)
    return whole_spaces(ways)
