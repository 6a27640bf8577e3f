"""The values of each part of the observation, and of each constant."""

import numpy as np
import pytest

from tests.fly.scenarios import (
    ON_BLACK,
    STANDIN,
    THREE_MATCHES,
    box,
    load,
    position,
    seen,
    with_rocks,
)
from tests.helpers import DATA, play

# On the sample components: the species are dolly_varden, grayling and rainbow, so that the sorted
# cards are 12 dolly varden, 7 grayling, 20 green rainbows and the yellow rainbow.
KNOWN = (
    "player=2 rounds=1 dice=2,5*2 die=4 momentum=used skills_used=A,C"
    " extra_strikes=1 extra_drifts=2 flipped=2"
    " tile1=blue*2,red tile7=grey discards=orange*3 piles=4,1,3"
    " river=1.2:rainbow/green,6.3:dolly_varden/black"
    " p0.board=4 p0.fly=grey p0.finesse=0 p0.total=6 p0.momentum=2"
    " p0.line=rainbow/yellow/3/9 p0.laps=2 p0.handle=4"
    " p1.board=2 p1.fly=red p1.finesse=3 p1.total=5 p1.rocks=B,X"
    " p1.line=dolly_varden/black/2/5 p1.laps=1 p1.handle=2 p1.drag=1"
    " p2.board=1 p2.rocks=A,C p2.tokens=grey*2,blue p2.landed=grayling/green/0/1,rainbow/green/1/2"
)
SPECIES_DOLLY, SPECIES_RAINBOW, GREEN, BLACK, YELLOW, FIRST_HATCH = 0, 2, 8, 9, 10, 11


def ones(*indices):
    return dict.fromkeys(indices, 1)


def goal(row, kind, points, size=0, needs=None):
    values = {0: kind, 1: points, 2: size, **{3 + item: n for item, n in (needs or {}).items()}}
    return {(*row, index): value for index, value in values.items() if value}


def rows(values):
    return {(row, n): value for row, line in values for n, value in enumerate(line) if value}


# What is not zero, as seat 2 sees it: itself first, then seats 0 and 1.
EXPECTED = {
    "phase": ones(0),
    "to_move": ones(0),
    "rounds_left": {0: 127, 2: 2, 3: 43},  # 299
    "dice": {1: 1, 4: 2},
    "die": ones(3),
    "die_stage": ones(1),
    "momentum_stage": ones(2),
    "skills_used": ones(0, 2),
    "extras": {0: 1, 1: 2},
    "cast_space": {},
    "drifts_left": {},
    "draws_left": {},
    "misses": {},
    "river": ones((1, SPECIES_RAINBOW), (1, GREEN), (17, SPECIES_DOLLY), (17, BLACK)),
    "matches": ones(1),
    "piles": {12: 4, 6: 1, 2: 3},
    "tiles": {(0, 3): 2, (0, 4): 1, (6, 1): 1},
    "tile_sizes": dict.fromkeys(range(7), 4),
    "bag": dict(enumerate([7, 7, 10, 7, 9, 10])),
    "discards": {0: 3},
    "deck": {1: 10, 3: 6, 6: 18},
    "unturned": ones(*range(1, 12), *range(13, 19), *range(20, 39)),
    "unseen_rocks": ones(*range(3, 14)),
    "flipped": ones(1),
    "score": {(0, 0): 5, (0, 3): 5},
    "landed": {0: 2},
    "items": {
        (0, 1): 1,
        (0, 2): 1,
        (0, GREEN): 2,
        (0, FIRST_HATCH + 1): 2,
        (0, FIRST_HATCH + 3): 1,
    },
    "finisher": {},
    "finesse": {0: 1, 2: 3},
    "dice_total": {1: 6, 2: 5},
    "fly": ones((0, 3), (1, 1), (2, 4)),
    "line": ones((1, SPECIES_RAINBOW), (1, YELLOW), (2, SPECIES_DOLLY), (2, BLACK)),
    "line_strength": {1: 3},
    "line_points": {1: 9, 2: 5},
    "laps_left": {1: 2, 2: 1},
    "handle": ones((1, 3), (2, 1)),
    "drag": ones(2),
    "momentum_held": ones((1, 1)),
    "momentum_effect": ones((1, 3)),
    "rocks": ones((0, 0), (0, 2), (2, 1), (2, 23)),
    "board": ones((0, 0), (1, 3), (2, 1)),
    # The constants
    "goals_by_board": {
        **goal((0, 0), kind=1, points=1, needs=ones(FIRST_HATCH + 1, FIRST_HATCH + 5)),
        **goal((1, 0), kind=2, points=6, needs={SPECIES_RAINBOW: 2, BLACK: 1}),
        **goal((2, 0), kind=3, points=4, needs=ones(SPECIES_DOLLY)),
    },
    "momentum_sides": {
        **{(0, 0, 0): 1, (0, 1, 1): 2},
        **{(1, 0, 2): 3, (1, 1, 3): 1},
        **{(2, 0, 4): 1, (2, 1, 5): 1},
        **{(3, 0, 6): 4, (3, 1, 7): 1},
    },
    "seated": ones(0, 1, 2),
    "pays_score": ones(0),
    "rock_spaces": {12: 1, 6: 2, 2: 3},
    "cards": rows(enumerate([(2, 2, 5)] * 12 + [(4, 0, 1)] * 7 + [(7, 1, 2)] * 20 + [(9, 3, 9)])),
    "common_goals": {**goal((0,), kind=4, points=5, size=4), **goal((1,), kind=5, points=2)},
    "rock_goals": goal((23,), kind=1, points=3, needs=ones(YELLOW)),
    "rock_skills": rows(enumerate([(9, 2, 1), (6, 0, 2)] + [(4, 0, 0)] * 12)),
}


def not_zero(values):
    found = np.ndenumerate(np.array(values))
    return {index if len(index) > 1 else index[0]: value for index, value in found if value}


@pytest.fixture(scope="module")
def known():
    components = DATA / "formats" / "components_1.toml"
    return position(KNOWN, players=3, components=components, max_rounds=300, reward="score")


@pytest.mark.parametrize("part", [*load().observation_parts, *load().constants])
def test_each_part_has_its_values_in_a_known_position(known, part):
    assert not_zero(seen(known, seat=2)[part]) == EXPECTED[part]


@pytest.mark.parametrize(
    ("seat", "to_move", "finesse"),
    [(0, [0, 0, 1, 0], [0, 3, 1, 0]), (1, [0, 1, 0, 0], [3, 1, 0, 0])],
)
def test_seats_are_counted_from_the_observer(known, seat, to_move, finesse):
    assert (seen(known, seat)["to_move"], seen(known, seat)["finesse"]) == (to_move, finesse)


def test_matches_follow_the_observers_own_fly():
    state = position(f"{THREE_MATCHES} tile2=grey p1.fly=grey")
    assert [not_zero(seen(state, seat)["matches"]) for seat in (0, 1)] == [ones(2, 8), ones(5)]


def test_a_cast_shows_its_space_and_what_is_left_of_it():
    view = seen(play(position(THREE_MATCHES), "cast 3", "strike miss", "drift 3"))
    assert [not_zero(view[part]) for part in ("phase", "cast_space", "die_stage", "die")] == [
        ones(4),
        ones(5),
        ones(3),
        {},
    ]
    assert (view["drifts_left"], view["draws_left"], view["misses"]) == ([1], [2], [1])


def test_a_fishs_back_shows_only_once_it_is_turned_over():
    state = play(position(THREE_MATCHES), "cast 3", "strike hit")
    assert (sum(seen(state)["unturned"]), not_zero(seen(state)["line_points"])) == (48, {})
    view = seen(play(state, "fish 4/11"), seat=1)
    assert (sum(view["unturned"]), not_zero(view["line_points"])) == (47, {1: 11})


def test_a_finished_game_shows_its_finisher_and_nobody_to_move():
    cards = "rainbow/green/1/2," * 2 + "brook/green/1/2," * 3 + "brook/green/2/3,brown/green/2/3"
    view = seen(position(f"phase=finished rounds=9 dice=- finisher=1 p1.landed={cards}"))
    assert [not_zero(view[part]) for part in ("phase", "finisher", "to_move")] == [
        ones(12),
        ones(1),
        {},
    ]


def changed_parts(first, second):
    first, second = seen(first), seen(second)
    return {part for part in first if first[part] != second[part]}


def test_a_reel_board_shows_by_its_number():
    assert changed_parts(position(), position("p0.board=3")) == {"board"}


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        ({"max_rounds": 99}, "rounds_left"),
        ({"reward": "score"}, "pays_score"),
        ({"components": box(common_goals=[])}, "common_goals"),
        ({"components": box(reel_boards=STANDIN["reel_boards"][::-1])}, "goals_by_board"),
        ({"components": box(momentum=STANDIN["momentum"][::-1])}, "momentum_sides"),
        ({"components": box(rock_spaces=STANDIN["rock_spaces"][::-1])}, "rock_spaces"),
        ({"components": box(hatch_tiles=dict.fromkeys("234", (8,) * 7))}, "tile_sizes"),
        ({"components": box(fish=STANDIN["fish"][:-1])}, "cards deck unturned"),
        ({"components": with_rocks(A={"effect": "die_up", "amount": 2})}, "rock_skills"),
        ({"components": with_rocks(K={"goal": "first_to_finish", "points": 1})}, "rock_goals"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_options_and_components_show(options, parts):
    assert changed_parts(position(ON_BLACK), position(ON_BLACK, **options)) == set(parts.split())
