"""Read and check a components file."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from fly_envs import components as box
from fly_envs.components import AddedKind, Components, Effect, EffectKind, Fish, Goal, GoalKind
from kiddfly.authoring import (
    FileOption,
    InputError,
    blaming,
    entries,
    folded,
    listed,
    one_of,
    plain_word,
    top_level,
    whole_number,
)

_Item = TypeVar("_Item")

_SECTIONS = (
    "hatch_colours",
    "rock_spaces",
    "hatch_tiles",
    "fish",
    "momentum",
    "common_goals",
    "reel_boards",
    "rocks",
)
_MAX_NAME_LENGTH = 32
MIN_FISH = box.SPACES - box.ROCK_PILES
MIN_ROCKS = box.ROCK_PILES * (box.SEATS + 1)
_WITHOUT_AMOUNT = (EffectKind.DIE_FLIP, EffectKind.CHANGE_FLY, EffectKind.DRAG)
_ROCK_KEYS = ["effect", "amount", "cost", "once", "goal", "points", "of", "size"]
_GOAL_KEYS = {GoalKind.DIFFERENT_HATCH: ["size"], GoalKind.FIRST_TO_FINISH: []}


def parse_components(data: Mapping[str, Any], added: tuple[AddedKind, ...] = ()) -> Components:
    """Return the components that `data`, the contents of a file, describes.

    It may name the kinds that a variant has `added`. Anything that is not a valid set raises
    `InputError`.
    """
    found = top_level(data, box.FORMAT, required=_SECTIONS, optional=[])
    colours = _each(found, "hatch_colours", _name, box.HATCH_COLOURS, box.HATCH_COLOURS)
    rock_spaces = _each(found, "rock_spaces", _space, box.ROCK_PILES, box.ROCK_PILES)
    _refuse_repeats("hatch_colours", colours)
    _refuse_repeats("rock_spaces", rock_spaces)
    fish = _all_fish(found)
    items = {
        "species": sorted({card.species for card in fish}),
        "fish": box.FISH_COLOURS,
        "hatch": colours,
    }
    goal, effect = partial(_goal, items=items, added=added), partial(_effect, added=added)
    tile = partial(_momentum_tile, effect=effect)

    def board(entry: Any) -> tuple[Goal, ...]:
        return _each(entries(entry, ["goals"]), "goals", goal, 0, box.MAX_GOALS)

    components = Components(
        name=found["name"],
        hatch_colours=colours,
        rock_spaces=rock_spaces,
        hatch_tiles=_hatch_tiles(found["hatch_tiles"]),
        fish=fish,
        momentum=_each(found, "momentum", tile, box.SEATS, box.MAX_MOMENTUM),
        common_goals=_each(found, "common_goals", goal, 0, box.MAX_GOALS),
        reel_boards=_each(found, "reel_boards", board, box.BOARDS, box.BOARDS),
        **_rocks(found["rocks"], goal, effect),
        added=added,
    )
    return components if added else COMPONENTS_OPTION.vouched(components)


def _each(
    table: Mapping[str, Any], key: str, parse: Callable[[Any], _Item], low: int, high: int
) -> tuple[_Item, ...]:
    """Parse each entry of a list, naming the entry in any complaint."""
    written = table[key]
    if not isinstance(written, list | tuple):
        raise InputError(f"{key} must be a list in square brackets, not {written!r}")
    _check_count(f"{key} must have", len(written), low, high, "entries")
    parsed: list[_Item] = []
    try:
        for entry in written:
            parsed.append(parse(entry))
    except (InputError, RecursionError):
        with blaming(f"{key}, entry {len(parsed) + 1}"):
            raise
    return tuple(parsed)


def _check_count(subject: str, count: int, low: int, high: int, things: str) -> None:
    if not low <= count <= high:
        span = low if low == high else f"{low} to {high}"
        raise InputError(f"{subject} {span} {things}, not {count}")


def _refuse_repeats(key: str, values: tuple[Any, ...]) -> None:
    for value in values:
        if values.count(value) > 1:
            raise InputError(f"{key} has {value} twice")


def _name(text: Any) -> str:
    word = plain_word(text) if isinstance(text, str) else ""
    letters = word.replace("_", "")  # there must be some, as a position writes `-` for none
    is_word = letters.isalnum() or all(unicodedata.category(each)[0] in "LMN" for each in letters)
    if not (letters and is_word and len(word) <= _MAX_NAME_LENGTH):
        raise InputError(
            f"a name must be up to {_MAX_NAME_LENGTH} letters, digits and spaces, not {text!r}"
        )
    return word


def _choice(key: str, text: Any, choices: Iterable[str]) -> str:
    return one_of(key, plain_word(text) if isinstance(text, str) else text, choices)


def _space(entry: Any) -> tuple[int, int]:
    found = entries(entry, ["column", "row"])
    return (
        whole_number("column", found["column"], 1, box.COLUMNS),
        whole_number("row", found["row"], 1, box.ROWS),
    )


def _hatch_tiles(table: Any) -> dict[int, tuple[int, ...]]:
    counts = range(box.MIN_PLAYERS, box.SEATS + 1)
    size = partial(whole_number, "a tile's size", low=1, high=box.MAX_TILE_SIZE)
    with blaming("hatch_tiles"):
        found = entries(table, map(str, counts))
    named = {f"hatch_tiles.{key}": sizes for key, sizes in found.items()}
    return {
        count: _each(named, f"hatch_tiles.{count}", size, box.HATCH_TILES, box.HATCH_TILES)
        for count in counts
    }


def _all_fish(found: Mapping[str, Any]) -> tuple[Fish, ...]:
    fish = [card for cards in _each(found, "fish", _fish, 1, box.MAX_FISH) for card in cards]
    _check_count("fish must come to", len(fish), MIN_FISH, box.MAX_FISH, "cards")
    species = sorted({card.species for card in fish})
    if len(species) > box.MAX_SPECIES:
        raise InputError(
            f"fish may be of up to {box.MAX_SPECIES} species, not {len(species)}: {listed(species)}"
        )
    return in_order(fish)


def in_order(fish: Iterable[Fish]) -> tuple[Fish, ...]:
    return tuple(sorted(fish, key=lambda f: (f.species, box.FISH_COLOURS.index(f.colour), *f[2:])))


def _fish(entry: Any) -> list[Fish]:
    found = entries(entry, Fish._fields, ["count"])
    card = Fish(
        _name(found["species"]),
        _choice("colour", found["colour"], box.FISH_COLOURS),
        whole_number("strength", found["strength"], 0, box.MAX_STRENGTH),
        whole_number("points", found["points"], 0, box.MAX_POINTS),
    )
    return [card] * whole_number("count", found.get("count", 1), 1, box.MAX_FISH)


def _momentum_tile(entry: Any, effect: Callable[..., Effect]) -> tuple[Effect, Effect]:
    found, sides = entries(entry, ["a", "b"]), []
    for side in "ab":
        with blaming(f"side {side}"):
            sides.append(effect(found[side], optional=[]))
    return sides[0], sides[1]


def kinds_of(noun: str, added: Iterable[AddedKind]) -> dict[str, Any]:
    """Each kind of "effect" or of "goal", by the name that a file gives it."""
    usual = EffectKind if noun == "effect" else GoalKind
    kinds: list[Any] = [*usual, *(kind for kind in added if kind.noun == noun)]
    return {kind.name.lower(): kind for kind in kinds}


_USUAL_KINDS = {noun: kinds_of(noun, ()) for noun in ("effect", "goal")}


def _kind(noun: str, written: Any, added: Iterable[AddedKind]) -> Any:
    kinds = kinds_of(noun, added) if added else _USUAL_KINDS[noun]
    return kinds[_choice(noun, written, kinds)]


def takes_amount(kind: EffectKind | AddedKind) -> bool:
    return kind.takes("amount") if isinstance(kind, AddedKind) else kind not in _WITHOUT_AMOUNT


def goal_keys(kind: GoalKind | AddedKind) -> list[str]:
    """Those that a goal of this kind has besides its points."""
    if isinstance(kind, AddedKind):
        return [key for key in ("of", "size") if kind.takes(key)]
    return _GOAL_KEYS.get(kind, ["of"])


def _effect(entry: Any, optional: list[str], added: Iterable[AddedKind]) -> Effect:
    written = entries(entry, ["effect"], ["amount", *optional])["effect"]
    kind = _kind("effect", written, added)
    has_amount = takes_amount(kind)
    with blaming(kind.name.lower()):
        found = entries(entry, ["effect", "amount"] if has_amount else ["effect"], optional)
        amount = whole_number("amount", found["amount"], 1, box.MAX_AMOUNT) if has_amount else 0
        return Effect(kind, amount, whole_number("cost", found.get("cost", 0), 0, box.MAX_FINESSE))


def _goal(entry: Any, items: Mapping[str, Iterable[str]], added: Iterable[AddedKind]) -> Goal:
    written = entries(entry, ["goal"], ["points", "of", "size"])["goal"]
    kind = _kind("goal", written, added)
    largest = box.MAX_POINTS if isinstance(kind, AddedKind) else box.HATCH_COLOURS
    with blaming(kind.name.lower()):
        found = entries(entry, ["goal", "points", *goal_keys(kind)])
        item = partial(_item, items=items)
        return Goal(
            kind,
            whole_number("points", found["points"], 0, box.MAX_POINTS),
            _each(found, "of", item, 1, box.MAX_ITEMS) if "of" in found else (),
            whole_number("size", found["size"], 1, largest) if "size" in found else 0,
        )


def _item(text: Any, items: Mapping[str, Iterable[str]]) -> str:
    kind, colon, name = folded(str(text)).partition(":")
    if not colon or (kind := plain_word(kind)) not in items:
        forms = listed(f"{kind}:NAME" for kind in items)
        raise InputError(f"an item is written as one of {forms}, not {text!r}")
    return f"{kind}:{_choice(kind, name, items[kind])}"


def _rocks(
    table: Any, goal: Callable[[Any], Goal], effect: Callable[..., Effect]
) -> dict[str, Any]:
    """The fields `rocks` and `one_use`."""
    if not isinstance(table, Mapping):
        raise InputError(f"rocks must be a table of lines such as A = {{ ... }}, not {table!r}")
    rocks: dict[str, Effect | Goal] = {}
    one_use = set()
    for written, entry in table.items():
        with blaming(f"rocks, card {written}"):
            name = one_of("its name", plain_word(str(written)).upper(), box.ROCK_NAMES)
            if name in rocks:
                raise InputError(f"{name} is given twice")
            keys = entries(entry, [], _ROCK_KEYS)
            if ("effect" in keys) == ("goal" in keys):
                raise InputError("it must have either an effect or a goal")
            rocks[name] = goal(entry) if "goal" in keys else effect(entry, ["cost", "once"])
            if not isinstance(once := keys.get("once", False), bool):
                raise InputError(f"once must be true or false, without quotes, not {once!r}")
            if once:
                one_use.add(name)
    _check_count("rocks must have", len(rocks), MIN_ROCKS, box.MAX_ROCKS, "cards")
    return {"rocks": dict(sorted(rocks.items())), "one_use": frozenset(one_use)}


COMPONENTS_OPTION = FileOption(
    default="standin",
    noun="components",
    folder=Path(__file__).parent / "boxes",
    keys=("name", *_SECTIONS),
    parse=parse_components,
)


def load_components(source: str | PathLike[str] | Mapping[str, Any] = "standin") -> Components:
    """Read and check a set of components.

    `source` is the name of a set that ships (`standin`), the path of a file, or the data that a
    file would hold. Anything that is not a valid set raises `InputError`.
    """
    components: Components = COMPONENTS_OPTION.check("components", source)
    return components


def _as_its_file(components: Components) -> tuple[Any, ...]:
    """Components are pickled as the contents of their file, and checked again when loaded."""
    if components.added:
        return parse_components, (components.to_data(), components.added)
    return load_components, (components.to_data(),)


Components.__reduce__ = _as_its_file  # type: ignore[method-assign, assignment]
