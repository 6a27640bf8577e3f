"""A game's events as a person reads them: grouped by turn, with runs of passes folded."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kiddfly.core.events import Event
from kiddfly.core.game import Game
from kiddfly.play.moves import Ply
from kiddfly.support.text import printable

UNTOLD = ("deal", "pick", "turn")
_HEADLINES = ("round", "end")
_LEAST_FOLDED = 3


class Line(NamedTuple):
    step: int
    kind: str
    text: str
    folded: Sequence[str] = ()


class Turn(NamedTuple):
    """What lies between turns has no seat and no name."""

    seat: int | None
    name: str
    lines: list[Line]
    folded_at: int | None = None
    """The step from which a later line stands for it. Only a replay shows the time before."""


def names_in(game: Game) -> list[str]:
    """The seats, and then the rivals that the rules move."""
    rivals = map(printable, game.definition.guide().rivals)
    return [*(f"Player {seat}" for seat in range(game.num_players)), *rivals]


def without_subject(event: Event, name: str) -> str:
    """Its text under a heading, or on a button, that already says whose it is."""
    if not name or event.kind == "end" or not event.text.startswith(f"{name} "):
        return event.text
    deed = event.text.removeprefix(f"{name} ")
    return deed[:1].upper() + deed[1:]


def log_of(game: Game, plies: Sequence[Ply], since: int = 0) -> list[Turn]:
    """It tells the steps from the place `since` on."""
    return [turn for turn in log_at_any_time(game, plies, since) if turn.folded_at is None]


def log_at_any_time(game: Game, plies: Sequence[Ply], since: int = 0) -> list[Turn]:
    names, turns = dict(enumerate(names_in(game))), list[Turn]()
    for step, event, begins_turn in _told(plies):
        if step < since:
            continue
        if begins_turn or not turns:
            seat = None if event.kind in _HEADLINES else event.player
            name = "" if seat is None else names.get(seat, f"Player {seat}")
            turns.append(Turn(seat, name, []))
        turns[-1].lines.append(Line(step, event.kind, without_subject(event, turns[-1].name)))
    return _with_passes_folded(turns)


def _told(plies: Sequence[Ply]) -> Iterator[tuple[int, Event, bool]]:
    """Each event worth a line, with its step and whether it begins a group."""
    seat, is_new, knocked_out = None, True, set()
    for step, ply in enumerate(plies):
        for place, event in enumerate(ply.events):
            is_new |= event.kind == "turn"
            if event.kind == "knockout":
                knocked_out.add(event.player)
            if event.kind in UNTOLD or (event.kind == "pass" and event.player in knocked_out):
                continue
            leads = place == 0 or event.kind == "pass"
            if event.kind in _HEADLINES:
                seat, is_new = None, True
            elif is_new or (leads and event.player not in (None, seat)):
                seat, is_new = event.player, True
            yield step, event, is_new
            is_new = False


def _with_passes_folded(turns: list[Turn]) -> list[Turn]:
    """A seat's run of passes stands where its last one did, whatever the others did meanwhile."""

    def is_pass(place: int) -> bool:
        return any(line.kind == "pass" for line in turns[place].lines)

    for seat in {turn.seat for turn in turns} - {None}:
        own = [place for place, turn in enumerate(turns) if turn.seat == seat]
        for passes, places in itertools.groupby(own, is_pass):
            if passes and len(run := list(places)) >= _LEAST_FOLDED:
                each = [" ".join(line.text for line in turns[place].lines) for place in run]
                last, text = turns[run[-1]], f"Had to pass the last {len(run)} turns."
                step = last.lines[-1].step
                for place in run:
                    turns[place] = turns[place]._replace(folded_at=step)
                turns[run[-1]] = last._replace(lines=[Line(step, "pass", text, each)])
    return turns
