"""All that the page shows of a sitting, as plain data."""

from typing import Any, NamedTuple

from kiddfly.core.game import State
from kiddfly.play.board import board_of
from kiddfly.play.opinions import Opinion, remark_on_units
from kiddfly.play.session import Sitting, in_words, narrated
from kiddfly.policies import Policy
from kiddfly.support.text import printable

_MOST_EARLIER_STEPS = 150


class Hint(NamedTuple):
    name: str
    policy: Policy
    opinion: Opinion


def view_of(sitting: Sitting, hint: Hint | None) -> dict[str, Any]:
    state, last = sitting.state, sitting.last_decision
    earlier, news = sitting.moves[: last or 0], sitting.moves[last or 0 :]
    odds = hint.opinion.favourites() if hint else {}
    board = board_of(state, odds, _marked_from(sitting))
    legal = state.legal_actions() if state.current_player() == sitting.seat else []
    return {
        "game": state.game.id,
        "title": printable(state.game.definition.title),
        "seat": sitting.seat,
        "opponents": sitting.opponents,
        "svg": board.svg,
        "text": state.render(diagram=board.svg is None),
        "actions": [
            {
                "number": action,
                "text": printable(state.action_to_string(action)),
                "words": in_words(state, action),
                "routes": board.routes.get(action, []),
                "odds": odds.get(action),
            }
            for action in legal
        ],
        "earlier": list(narrated(earlier[-_MOST_EARLIER_STEPS:])),
        "news": list(narrated(news)),
        "can_undo": last is not None,
        "verdict": sitting.verdict() if state.is_terminal() else None,
        "hint": hint and _advice(sitting, hint),
    }


def _marked_from(sitting: Sitting) -> State | None:
    """The board marks what the others did since the person's move, or else that move itself."""
    last, moves = sitting.last_decision, sitting.moves
    since = moves if last is None else moves[last + 1 :]
    by_bots = [move for move in since if move.player >= 0]
    if by_bots:
        return by_bots[0].before
    return None if last is None else moves[last].before


def _advice(sitting: Sitting, hint: Hint) -> str:
    action, _, values = hint.opinion
    text = f"{printable(hint.name)} would play: {in_words(sitting.state, action)}."
    if values is None:
        return text
    units = remark_on_units(hint.policy, sitting.state)
    return f"{text} It expects your return to be {values[sitting.seat]:+z.2f}.{units}"
