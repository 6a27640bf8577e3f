"""An arena's file: a line of JSON for the setup, and then a line for each finished game."""

import json
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields, replace
from types import GenericAlias
from typing import Annotated, Any

import msgspec

from kiddfly.arena.openings import BOOK, checked_openings
from kiddfly.arena.schedule import Count, Fixture, Seating, Setup, checked_groups
from kiddfly.arena.standard import require_standard
from kiddfly.core.game import Pool
from kiddfly.core.records import game_from_data, own_options, pool_from_data, shared_options
from kiddfly.errors import DataFileError, InputError, blaming
from kiddfly.storage.files import read_text, write_atomically
from kiddfly.storage.migrations.results import current_header, with_fingerprints
from kiddfly.storage.stored import Schema, checked_format, exact_fields, parsed
from kiddfly.support.pickling import Pickled

KIND, FORMAT = "kiddfly arena result", 6
_MAX_BYTES = 2_000_000_000
_SETTINGS = [field.name for field in fields(Setup) if field.name != "pool"]
_Real = Annotated[float, msgspec.Meta(gt=-1e100, lt=1e100)]
_Score = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


@dataclass(frozen=True)
class Played(Pickled):
    """A Played describes one finished game of an arena.

    Attributes:
        deal: The number of the deal, which decides the dice, the draws and the opening.
        seating: For each seat, the index of its policy in `ArenaResult.policies`.
        truncated: Whether the game was stopped by its limit on turns or rounds.
        returns: Each seat's return.
        decisions: The number of decisions that each seat made, not counting the opening.
        seconds: The time that each seat's policy took.
        scores: The final scores, as `State.scores` returns them, or None from a file that lacks
            them.
        fingerprint: A text that is the same for identical games.
        outcomes: What each seat would have got if only winning counted, as it does not under
            `reward="score"`. It is None where the returns say who won, or if a file lacks it.
    """

    deal: int
    seating: Seating
    truncated: bool
    returns: tuple[float, ...]
    decisions: tuple[int, ...]
    seconds: tuple[float, ...]
    scores: tuple[int, ...] | None = None
    fingerprint: str | None = None
    outcomes: tuple[float, ...] | None = None

    @property
    def fixture(self) -> Fixture:
        """Return the pair `(deal, seating)`, which identifies the game within its arena."""
        return Fixture(self.deal, self.seating)


def read_results(path: str | os.PathLike[str]) -> tuple[Setup, dict[Fixture, Played]]:
    """A last line that was cut off by a crash is left out. Any other damage is an error."""
    texts = read_text(path, _MAX_BYTES).split("\n")
    lines = ((number, text) for number, text in enumerate(texts, 1) if text.strip())
    number, text = next(lines, (1, "null"))
    try:
        header = json.loads(text)
    except (ValueError, RecursionError):
        raise DataFileError(f"{path}: line {number} is not a line of a {KIND}") from None
    with blaming(path):
        setup = _read_header(header)
        found = list(_read_games(setup, lines, len(texts)))
    games: dict[Fixture, Played] = {}
    for game in with_fingerprints(setup, found):
        games.setdefault(game.fixture, game)
    return setup, games


def _read_header(data: Any) -> Setup:
    checked_format(data, KIND, FORMAT)
    keys = ["kind", "format", "game", "options", "pool", *_SETTINGS]
    header = exact_fields(current_header(data), keys)
    if header["pool"] is None:
        pool = Pool([game_from_data(header["game"], header["options"])])
    else:
        pool = pool_from_data(header["game"], header["options"], header["pool"])
    setup = parsed(header | {"pool": pool}, Setup)
    if (openings := setup.openings) not in (None, BOOK):
        if not isinstance(openings, tuple):
            raise InputError(f"openings must be null, {BOOK} or a list of texts, not {openings!r}")
        openings = checked_openings(pool, openings)
    if setup.protocol is not None:
        require_standard(setup)
    return replace(setup, openings=openings, groups=checked_groups(setup.groups, setup.policies))


def _line_schema(setup: Setup) -> Any:
    """The fields of a Played, with the lengths that this game gives them, and then `pool_index`."""

    def array(kind: Any, length: int = setup.game.num_players) -> Any:
        return GenericAlias(tuple, (kind,) * length)

    scores = array(_Score, setup.game.definition.num_scores())
    kinds: list[Any] = [
        ("deal", Count),
        ("seating", array(Annotated[int, msgspec.Meta(ge=0, lt=len(setup.policies))])),
        ("truncated", bool),
        ("returns", array(_Real)),
        ("decisions", array(Count)),
        ("seconds", array(_Real)),
        ("scores", scores) if setup.is_solo else ("scores", scores, None),
        ("fingerprint", str | None, None),
        ("outcomes", array(_Real), None),
        ("pool_index", Count) if len(setup.pool) > 1 else ("pool_index", Count, 0),
    ]
    return msgspec.defstruct("Line", kinds, bases=(Schema,), kw_only=True)


def _read_games(setup: Setup, lines: Iterator[tuple[int, str]], last: int) -> Iterator[Played]:
    decode, found = msgspec.json.Decoder(_line_schema(setup)).decode, {}
    for number, text in lines:
        try:
            found[number] = decode(text)
        except msgspec.ValidationError as error:
            raise InputError(f"line {number}: {error}") from None
        except msgspec.DecodeError:
            if number < last:
                raise InputError(f"line {number} is not a line of a {KIND}") from None
    places = setup.places([line.deal for line in found.values()]).tolist()
    for (number, line), place in zip(found.items(), places, strict=True):
        if len(set(line.seating)) != setup.party_size:
            raise InputError(f"line {number}: {line.seating} is not a seating of this arena")
        if line.pool_index != place:
            raise InputError(f"line {number}: pool_index must be {place} in deal {line.deal}")
        yield Played(*msgspec.structs.astuple(line)[:-1])


def _line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) + "\n"


def game_lines(setup: Setup, games: Collection[Played]) -> str:
    def line(game: Played, place: int) -> str:
        entries = vars(game) | {"pool_index": place if len(setup.pool) > 1 else None}
        return _line({key: value for key, value in entries.items() if value is not None})

    return "".join(map(line, games, setup.places([game.deal for game in games]).tolist()))


def write_results(path: str | os.PathLike[str], setup: Setup, games: Collection[Played]) -> None:
    header = {
        "kind": KIND,
        "format": FORMAT,
        "game": setup.game.id,
        **{name: getattr(setup, name) for name in _SETTINGS},
        "options": shared_options(setup.pool),
        "pool": own_options(setup.pool) if len(setup.pool) > 1 else None,
    }
    write_atomically(path, _line(header) + game_lines(setup, games))
