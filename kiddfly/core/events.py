"""What a step brings about, and what else a game tells a person who plays it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kiddfly.engine.rules import CHANCE, Record
from kiddfly.support.pickling import pickled_tuple
from kiddfly.support.text import listed


@pickled_tuple
class Event(NamedTuple):
    """One thing that a step brings about.

    Attributes:
        kind: A word such as "capture", "pass" or "end". docs/records.md lists them.
        player: The seat that does it, or None. A rival that the rules move, such as the Silent
            Angler, has its place in `State.scores`. An "end" belongs to the winner, if there is
            just one.
        text: A sentence or two in plain words.
    """

    kind: str
    player: int | None
    text: str


class Step(NamedTuple):
    """An action or a chance outcome, for `Definition.events` to tell.

    Attributes:
        before: The record of the position before it.
        player: The seat that acts, or `CHANCE`.
        action: The action, or the chance outcome.
        after: The record of the position after it.
    """

    before: Record
    player: int
    action: int
    after: Record


class Guide(NamedTuple):
    """What the page and the terminal tell a person about a game.

    Attributes:
        rules: The goal and the rules in short, as a paragraph under each heading.
        labels: Plain names for options, by name, and for their choices, by `name=choice`.
        rivals: The names of the rivals that the rules move, in the order of their scores.
    """

    rules: Mapping[str, str] = {}
    labels: Mapping[str, str] = {}
    rivals: Sequence[str] = ()


def plain_events(step: Step, words: str, then: list[int], now: list[int]) -> Iterator[Event]:
    """For a game that tells nothing itself: the step's `words`, and any change in the scores."""
    if step.player == CHANCE:
        yield Event("chance", None, f"Chance: {words}.")
    else:
        yield Event("move", step.player, f"Player {step.player} plays: {words}.")
    for seat, (old, new) in enumerate(zip(then, now, strict=True)):
        if old != new:
            yield Event("points", seat, f"Player {seat} goes from a score of {old} to {new}.")


def plain_end(ending: str, returns: list[float], scores: list[int], is_contest: bool) -> Event:
    """In a contest the highest return wins, unless all are equal."""
    winners = [seat for seat, own in enumerate(returns) if own == max(returns)]
    if not is_contest:
        winners = []
        result = listed(f"player {seat} gets {own:.4g}" for seat, own in enumerate(returns))
    elif len(winners) == len(returns):
        winners, result = [], "nobody wins"
    elif len(winners) == 1:
        result = f"player {winners[0]} wins"
    else:
        result = f"players {listed(winners)} share the win"
    text = result.capitalize() + f" ({ending})" * (ending != "game over") + "."
    text += f" The scores are {listed(scores)}." * any(scores)
    return Event("end", winners[0] if len(winners) == 1 else None, text)
