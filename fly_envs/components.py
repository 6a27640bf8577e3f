"""The box holds some fixed counts of things, and the cards and tiles that a file describes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

from kiddfly.authoring import listed

FORMAT = 1

MIN_PLAYERS, SEATS = 2, 4
COLUMNS, ROWS = 6, 3
SPACES = COLUMNS * ROWS
ROCK_PILES = 3
HATCH_COLOURS, TOKENS_PER_COLOUR, HATCH_TILES, MAX_TILE_SIZE = 6, 10, 7, 8
FISH_COLOURS = ("green", "black", "yellow")
MAX_FISH, MAX_SPECIES = 64, 8
ROCK_NAMES = "ABCDEFGHIJKLMNOPQRSTUVWX"
MAX_ROCKS = len(ROCK_NAMES)
MAX_MOMENTUM = 7
BOARDS, MAX_GOALS = 4, 6
MAX_FINESSE = 4
DIE_FACES, MAX_DICE = 6, 9
REEL_SPACES = 5
STRIKE_CARDS = 4

# Our own bounds on printed numbers, so that each fits in an observation.
MAX_STRENGTH, MAX_POINTS, MAX_AMOUNT, MAX_ITEMS = 9, 99, 15, 24
MAX_TIMES_MET = 99


class EffectKind(IntEnum):
    """An effect is of one of these kinds, which a file names in lower case."""

    FINESSE = 1
    DIE_UP = 2
    DIE_DOWN = 3
    DIE_FLIP = 4
    CHANGE_FLY = 5
    DRAG = 6
    REEL = 7
    EXTRA_STRIKE = 8
    EXTRA_DRIFT = 9


class GoalKind(IntEnum):
    """A goal is of one of these kinds, which a file names in lower case."""

    EACH = 1
    SET = 2
    MOST = 3
    DIFFERENT_HATCH = 4
    FIRST_TO_FINISH = 5


class AddedKind(int):
    """A kind of effect or goal that a variant adds. Like a member of an enum, it has a name."""

    noun: str
    name: str
    words: str

    def takes(self, key: str) -> bool:
        """Whether a file gives it this key, which it does if the words have a place for it."""
        return f"{{{key}}}" in self.words

    def in_words(self, **values: object) -> str:
        words = self.words
        for key, value in values.items():
            words = words.replace(f"{{{key}}}", str(value))
        return words


class Fish(NamedTuple):
    """A fish card shows its `species` and `colour` in the river.

    Its `strength`, which is taken from a die that reels it in, and its `points` are on the back.
    """

    species: str
    colour: str
    strength: int
    points: int

    def __str__(self) -> str:
        return "/".join(map(str, self))


class Effect(NamedTuple):
    """An effect is what a side of a momentum tile, or a rock card's skill, does.

    `kind` says what happens and `amount` by how much, or is 0 for a kind that has no amount. `cost`
    is the finesse that a skill takes.
    """

    kind: EffectKind | AddedKind
    amount: int = 0
    cost: int = 0

    def to_data(self) -> dict[str, Any]:
        """Return the effect as a components file would hold it."""
        numbers = {"amount": self.amount, "cost": self.cost}
        return {"effect": self.kind.name.lower(), **{k: v for k, v in numbers.items() if v}}

    def __str__(self) -> str:
        amount, cost = f" {self.amount}", f" for {self.cost} finesse"
        if isinstance(self.kind, AddedKind):
            return self.kind.in_words(amount=self.amount) + cost * bool(self.cost)
        return self.kind.name.lower() + amount * bool(self.amount) + cost * bool(self.cost)


class Goal(NamedTuple):
    """A goal pays `points` for each time that it is met, and `kind` says how that is counted.

    `of` lists the items that count, such as `fish:green`. `size` is the number of tokens in a set,
    for `DIFFERENT_HATCH` alone.
    """

    kind: GoalKind | AddedKind
    points: int
    of: tuple[str, ...] = ()
    size: int = 0

    def to_data(self) -> dict[str, Any]:
        """Return the goal as a components file would hold it."""
        given = {key: value for key, value in [("of", list(self.of)), ("size", self.size)] if value}
        return {"goal": self.kind.name.lower(), **given, "points": self.points}

    def __str__(self) -> str:
        if isinstance(self.kind, AddedKind):
            return f"{self.points} for {self.kind.in_words(of=listed(self.of), size=self.size)}"
        wording = {
            GoalKind.EACH: f"each {listed(self.of)}",
            GoalKind.SET: f"each set of {listed(self.of)}",
            GoalKind.MOST: f"the most {listed(self.of)}",
            GoalKind.DIFFERENT_HATCH: f"each {self.size} hatch tokens of different colours",
            GoalKind.FIRST_TO_FINISH: "the first to land seven fish",
        }
        return f"{self.points} for {wording[self.kind]}"


@dataclass(frozen=True)
class Components:
    """A Components object holds the values of Freshwater Fly's cards, tiles and goals.

    Get one from `load_components`, and pass it to a game as the option `components`. The file
    format is in docs/components.md.

    Attributes:
        name: The name that is shown in views and game records.
        hatch_colours: The names of the six colours of hatch tokens and flies.
        rock_spaces: The (column, row) of each pile of rock cards, counted from 1, in the file's
            order.
        hatch_tiles: The sizes of the hatch tiles, for each number of players.
        fish: Every fish card. They are sorted, so their order in a file does not matter.
        momentum: For each momentum tile, the effects on its sides a and b.
        common_goals: The goals that every player can score.
        reel_boards: For each reel board, its goals.
        rocks: The skill or goal of each rock card, by the card's letter.
        one_use: The letters of the rock cards whose skill can be used only once in a game.
        added: The kinds of effect and goal that a variant has added.
    """

    name: str
    hatch_colours: tuple[str, ...]
    rock_spaces: tuple[tuple[int, int], ...]
    hatch_tiles: Mapping[int, tuple[int, ...]]
    fish: tuple[Fish, ...]
    momentum: tuple[tuple[Effect, Effect], ...]
    common_goals: tuple[Goal, ...]
    reel_boards: tuple[tuple[Goal, ...], ...]
    rocks: Mapping[str, Effect | Goal]
    one_use: frozenset[str] = frozenset()
    added: tuple[AddedKind, ...] = field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        """Games share one object, so nothing in it may change."""
        for name in ("hatch_tiles", "rocks"):
            vars(self)[name] = MappingProxyType(dict(getattr(self, name)))

    @cached_property
    def species(self) -> tuple[str, ...]:
        """Return the sorted names of the species of fish."""
        return tuple(sorted({fish.species for fish in self.fish}))

    def to_data(self) -> dict[str, Any]:
        """Return the contents of a file for these components, which `load_components` accepts."""
        return {
            "format": FORMAT,
            "name": self.name,
            "hatch_colours": list(self.hatch_colours),
            "rock_spaces": [{"column": column, "row": row} for column, row in self.rock_spaces],
            "hatch_tiles": {str(count): list(sizes) for count, sizes in self.hatch_tiles.items()},
            "fish": [{**fish._asdict(), "count": n} for fish, n in Counter(self.fish).items()],
            "momentum": [{"a": a.to_data(), "b": b.to_data()} for a, b in self.momentum],
            "common_goals": [goal.to_data() for goal in self.common_goals],
            "reel_boards": [
                {"goals": [goal.to_data() for goal in goals]} for goals in self.reel_boards
            ],
            "rocks": {
                name: card.to_data() | ({"once": True} if name in self.one_use else {})
                for name, card in self.rocks.items()
            },
        }

    def rock_text(self, name: str) -> str:
        """Return a description of the rock card whose letter is `name`."""
        return f"{self.rocks[name]}{', once a game' * (name in self.one_use)}"

    def describe(self) -> str:
        """Return a readable summary that lists every card, tile and goal."""
        lines = [f"Hatch colours: {listed(self.hatch_colours)}"]
        lines += [f"Hatch tiles for {n} players: {listed(s)}" for n, s in self.hatch_tiles.items()]
        lines.append(f"Rock spaces (column, row): {listed(self.rock_spaces)}")
        lines.append(f"{len(self.fish)} fish, as colour strength/points:")
        for species in self.species:
            cards = Counter(fish for fish in self.fish if fish.species == species)
            texts = (
                f"{n} {fish.colour} {fish.strength}/{fish.points}" for fish, n in cards.items()
            )
            lines.append(f"  {species}: {listed(texts)}")
        lines.append(f"{len(self.momentum)} momentum tiles:")
        lines += [f"  {n}: {a} | {b}" for n, (a, b) in enumerate(self.momentum, 1)]
        lines += ["Common goals:", *[f"  {goal}" for goal in self.common_goals]]
        for number, goals in enumerate(self.reel_boards, 1):
            lines += [f"Reel board {number}:", *[f"  {goal}" for goal in goals]]
        lines.append(f"{len(self.rocks)} rock cards:")
        lines += [f"  {name}: {self.rock_text(name)}" for name in self.rocks]
        return "\n".join(lines)
