"""Random components that vary as a printed box might, and fixed sets of them.

Published figures rest on every number here and on the order of the draws, so none of it changes.
A new set needs a new name.
"""

import bisect
import itertools
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TypeVar

from fly_envs import components as box
from fly_envs.components import Components, Effect, EffectKind, Fish, Goal, GoalKind
from fly_envs.loader import COMPONENTS_OPTION, MIN_ROCKS, in_order
from kiddfly.authoring import one_of, whole_number

_Item = TypeVar("_Item")

# The test seeds lie far off, so that a longer range for training does not run into them.
SEEDS = {"train": range(1000), "test": range(1_000_000, 1_000_200)}

_SPECIES = ("rainbow", "brook", "brown", "cutthroat", "dolly_varden", "grayling", "salmon", "char")
_HATCH_COLOURS = ("orange", "grey", "yellow", "blue", "green", "brown")
_FEWEST_OF_A_SPECIES, _STRONGEST = 3, 4
_CATCH = 6  # about how many fish, and how many tokens, a player ends with

# For each kind, its amounts, each with the finesse that it usually costs as a skill.
_USUAL_COSTS = {
    EffectKind.FINESSE: {1: 0, 2: 1},
    EffectKind.DIE_UP: {1: 0, 2: 1, 3: 1},
    EffectKind.DIE_DOWN: {1: 0, 2: 0, 3: 1},
    EffectKind.DIE_FLIP: {0: 1},
    EffectKind.CHANGE_FLY: {0: 1},
    EffectKind.DRAG: {0: 2},
    EffectKind.REEL: {1: 1, 2: 2, 3: 2},
    EffectKind.EXTRA_STRIKE: {1: 0, 2: 1},
    EffectKind.EXTRA_DRIFT: {1: 0, 2: 1},
}


def component_set(name: str) -> list[Components]:
    """Return a fixed set of generated components, for measuring how well a policy generalises.

    `name` is "train" for 1,000 boxes, or "test" for 200 others. They are stand-ins from
    `random_components`, not the publisher's, and they never change. No two are alike, within a set
    or across the two sets, and none is the box that ships.
    """
    return list(_boxes(one_of("the component set", name, SEEDS)))


@cache
def _boxes(name: str) -> tuple[Components, ...]:
    return tuple(map(random_components, SEEDS[name]))


def random_components(seed: int) -> Components:
    """Generate a playable box, with its own fish, effects, goals, rock spaces and hatch tiles.

    `seed` is a non-negative integer. The same seed always gives the same components.
    """
    seed = whole_number("seed", seed, 0)
    draw = _Draws(seed)
    scale = draw.between(0.7, 1.5)  # of all points, where the box that ships has about 1
    fish = _fish(draw, scale)
    goals = _Goals(draw, fish, scale * draw.between(0.7, 1.4))
    places = [divmod(space, box.ROWS) for space in draw.some(range(box.SPACES), box.ROCK_PILES)]
    rocks, one_use = _rocks(draw, goals)
    components = Components(
        name=f"random {seed}",
        hatch_colours=_HATCH_COLOURS,
        rock_spaces=tuple((column + 1, row + 1) for column, row in places),
        hatch_tiles=_hatch_tiles(draw),
        fish=in_order(fish),
        momentum=_momentum(draw),
        common_goals=goals.common(),
        reel_boards=goals.boards(),
        rocks=rocks,
        one_use=one_use,
    )
    return COMPONENTS_OPTION.vouched(components)


class _Draws:
    """Of all a generator's methods, only `random` is promised to stay the same."""

    def __init__(self, seed: int) -> None:
        self._uniform = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        return self._uniform() < probability

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self._uniform()

    def integer(self, low: int, high: int) -> int:
        return low + int(self._uniform() * (high - low + 1))

    def one(self, items: Sequence[_Item]) -> _Item:
        return items[int(self._uniform() * len(items))]

    def weighted(self, tickets: Mapping[_Item, int]) -> _Item:
        ends = list(itertools.accumulate(tickets.values()))
        return list(tickets)[bisect.bisect(ends, int(self._uniform() * ends[-1]))]

    def some(self, items: Sequence[_Item], count: int) -> list[_Item]:
        """No item comes again until all have come."""
        left: list[_Item] = []
        chosen = []
        for _ in range(count):
            left = left or list(items)
            chosen.append(left.pop(int(self._uniform() * len(left))))
        return chosen


def _fish(draw: _Draws, scale: float) -> list[Fish]:
    species = draw.some(_SPECIES, draw.integer(5, box.MAX_SPECIES))
    count = draw.integer(40, box.MAX_FISH)
    plenty = {name: draw.integer(1, 3) for name in species}
    names = species * _FEWEST_OF_A_SPECIES
    names += [draw.weighted(plenty) for _ in range(count - len(names))]

    # A species has a size, and the largest cards take the colours that need the most laps.
    spread = draw.between(0.1, 0.9)
    size = {name: draw.between(0, spread) for name in species}
    names.sort(key=lambda name: size[name] + draw.between(0, 1))
    green, yellow = round(count * draw.between(0.25, 0.5)), round(count * draw.between(0.1, 0.33))
    ranks = [0] * green + [1] * (count - green - yellow) + [2] * yellow

    weakest, stronger_by_colour = draw.between(0.6, 1.9), draw.between(0.3, 0.9)
    strength_noise, points_noise = draw.between(0.6, 1.4), draw.one([0, 0, 0.7, 1.3])
    by_colour = [draw.between(0.5, 2)]
    by_colour.append(by_colour[-1] + draw.between(1, 3))
    by_colour.append(by_colour[-1] + draw.between(1.5, 4))
    by_strength = draw.between(0.5, 1.5)
    by_species = {name: draw.between(-points_noise, points_noise) / 2 for name in species}

    def card(name: str, rank: int) -> Fish:
        usual = weakest + stronger_by_colour * rank
        strength = round(usual + draw.between(-strength_noise, strength_noise))
        strength = min(max(strength, 0), _STRONGEST)
        points = by_colour[rank] + by_strength * strength + by_species[name]
        points = scale * points + draw.between(-points_noise, points_noise)
        return Fish(name, box.FISH_COLOURS[rank], strength, max(round(points), 1))

    return [card(name, rank) for name, rank in zip(names, ranks, strict=True)]


def _hatch_tiles(draw: _Draws) -> dict[int, tuple[int, ...]]:
    """More players never have smaller tiles."""
    usual, uneven = draw.weighted({3: 2, 4: 4, 5: 2}), draw.one([0, 0, 0.3, 0.6])
    sizes = [usual + draw.chance(uneven) * draw.one([-1, 1]) for _ in range(box.HATCH_TILES)]
    tiles = {}
    for players, growth in [(2, 0), (3, draw.one([0, 0.25])), (4, 0.3)]:
        sizes = [min(max(size + draw.chance(growth), 3), 6) for size in sizes]
        tiles[players] = tuple(sizes)
    return tiles


def _effects(draw: _Draws, count: int) -> list[Effect]:
    """With two of each kind to draw from, a box has most kinds and seldom many of one."""
    kinds = draw.some([*_USUAL_COSTS] * 2, count)
    return [Effect(kind, draw.one([*_USUAL_COSTS[kind]])) for kind in kinds]


def _momentum(draw: _Draws) -> tuple[tuple[Effect, Effect], ...]:
    sides = _effects(draw, 2 * draw.integer(box.SEATS, box.MAX_MOMENTUM))
    return tuple(zip(sides[::2], sides[1::2], strict=True))


def _rocks(draw: _Draws, goals: "_Goals") -> tuple[dict[str, Effect | Goal], frozenset[str]]:
    """The cards by their letters, and the letters of those that are for one use."""
    count = draw.integer(MIN_ROCKS, box.MAX_ROCKS)
    skills, share = round(count * draw.between(0.4, 0.8)), draw.one([0, 0.15, 0.3, 0.5])
    names = draw.some(box.ROCK_NAMES[:count], count)
    one_use = frozenset(name for name in names[:skills] if draw.chance(share))
    cards: dict[str, Effect | Goal] = {name: goals.on_a_rock() for name in names[skills:]}
    for name, effect in zip(names[:skills], _effects(draw, skills), strict=True):
        cards[name] = _skill(draw, effect, name in one_use)
    return dict(sorted(cards.items())), one_use


def _skill(draw: _Draws, effect: Effect, once: bool) -> Effect:
    """A skill for one use is cheaper, and one that gives finesse gives more than it takes."""
    cost = _USUAL_COSTS[EffectKind(effect.kind)][effect.amount]
    cost += draw.weighted({-1: 1, 0: 4, 1: 1}) - 2 * once
    if effect.kind == EffectKind.FINESSE:
        cost = min(cost, effect.amount - 1)
    return effect._replace(cost=max(cost, 0))


_Form = tuple[GoalKind, str, int]
"""A goal's kind, the sort of item that it counts, and how many items or tokens it needs."""

_FORMS: dict[_Form, int] = {  # with how often each comes
    (GoalKind.EACH, "species", 1): 5,
    (GoalKind.EACH, "species", 2): 3,
    (GoalKind.EACH, "fish", 1): 4,
    (GoalKind.EACH, "hatch", 1): 1,
    (GoalKind.EACH, "hatch", 2): 2,
    (GoalKind.EACH, "hatch", 3): 1,
    (GoalKind.EACH, "hatch", 4): 2,
    (GoalKind.SET, "species", 2): 2,
    (GoalKind.SET, "species", 3): 4,
    (GoalKind.SET, "fish", 2): 1,
    (GoalKind.SET, "fish", 3): 2,
    (GoalKind.SET, "hatch", 2): 1,
    (GoalKind.SET, "hatch", 3): 1,
    (GoalKind.SET, "any", 2): 2,
    (GoalKind.MOST, "species", 1): 3,
    (GoalKind.MOST, "species", 2): 1,
    (GoalKind.MOST, "fish", 1): 3,
    (GoalKind.MOST, "hatch", 1): 1,
    (GoalKind.MOST, "hatch", 2): 1,
    (GoalKind.DIFFERENT_HATCH, "", 3): 1,
    (GoalKind.DIFFERENT_HATCH, "", 4): 2,
    (GoalKind.DIFFERENT_HATCH, "", 5): 1,
    (GoalKind.FIRST_TO_FINISH, "", 0): 1,
}
_PRIZE_FORMS = {form: count for form, count in _FORMS.items() if form[0] == GoalKind.MOST} | {
    (GoalKind.DIFFERENT_HATCH, "", 3): 2,
    (GoalKind.DIFFERENT_HATCH, "", 4): 6,
    (GoalKind.DIFFERENT_HATCH, "", 5): 2,
    (GoalKind.FIRST_TO_FINISH, "", 0): 9,
}
_TIMES_DIFFERENT = {3: 1.2, 4: 0.7, 5: 0.5}


def _unordered(goals: Sequence[Goal]) -> set[Goal]:
    return {Goal(kind, points, tuple(sorted(of)), size) for kind, points, of, size in goals}


class _Goals:
    """A goal's points are its worth over how often it is met, so what is rare pays more."""

    def __init__(self, draw: _Draws, fish: Sequence[Fish], scale: float) -> None:
        self._draw, self._scale = draw, scale
        cards = Counter(f"species:{card.species}" for card in fish)
        cards.update(f"fish:{card.colour}" for card in fish)
        self._held = {item: _CATCH * count / len(fish) for item, count in cards.items()}
        self._held |= {f"hatch:{name}": _CATCH / box.HATCH_COLOURS for name in _HATCH_COLOURS}
        self._items = {"any": list(self._held)}
        for item in self._held:
            self._items.setdefault(item.partition(":")[0], []).append(item)

    def common(self) -> tuple[Goal, ...]:
        """Most are prizes to compete for."""
        draw = self._draw
        count = draw.weighted({2: 2, 3: 4, 4: 2, 5: 1})
        forms = self._forms(count, lambda: _PRIZE_FORMS if draw.chance(0.75) else _FORMS)
        return tuple(self._goal(form, draw.between(1.5, 4)) for form in forms)

    def boards(self) -> tuple[tuple[Goal, ...], ...]:
        """All have goals of the same worth, and in most boxes of the same forms."""
        draw = self._draw
        count, are_alike = draw.weighted({2: 2, 3: 5, 4: 2}), draw.chance(0.6)
        worths = [draw.between(2, 4.5) for _ in range(count)]
        forms = self._forms(count, lambda: _FORMS)
        boards: list[tuple[Goal, ...]] = []
        while len(boards) < box.BOARDS:
            board = tuple(map(self._goal, forms, worths))
            is_new = _unordered(board) not in map(_unordered, boards)
            boards += [board] * is_new
            if not (are_alike and is_new):  # some forms do not allow four different boards
                forms = self._forms(count, lambda: _FORMS)
        return tuple(boards)

    def on_a_rock(self) -> Goal:
        return self._goal(self._draw.weighted(_FORMS), self._draw.between(1.5, 4))

    def _forms(self, count: int, tickets: Callable[[], Mapping[_Form, int]]) -> list[_Form]:
        """No two are of the same kind and count the same sort of item."""
        forms: dict[tuple[GoalKind, str], _Form] = {}
        while len(forms) < count:
            form = self._draw.weighted(tickets())
            forms.setdefault(form[:2], form)
        return list(forms.values())

    def _goal(self, form: _Form, worth: float) -> Goal:
        kind, sort, count = form
        of = tuple(self._draw.some(self._items[sort], count)) if sort else ()
        size = count if kind == GoalKind.DIFFERENT_HATCH else 0
        points = round(self._scale * worth / self._times_met(kind, of, size))
        return Goal(kind, max(points, 1), of, size)

    def _times_met(self, kind: GoalKind, of: Sequence[str], size: int) -> float:
        """A rough guess, for a player who tries."""
        if kind == GoalKind.EACH:
            times = 0.3
            for item in of:  # `sum` rounds differently from Python 3.12 on
                times += self._held[item]
            return times
        if kind == GoalKind.SET:
            return 0.3 + min(self._held[item] for item in of) / (2 * len(of) - 2)
        if kind == GoalKind.DIFFERENT_HATCH:
            return _TIMES_DIFFERENT[size]
        return 0.65 if kind == GoalKind.MOST else 0.9
