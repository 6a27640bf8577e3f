"""What the pages show of a position and of a session, as plain data."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from kiddfly.core.game import State, svg_and_clicks
from kiddfly.play.analysis import Opinion, remark_on_units
from kiddfly.play.session import Session, in_words, narrated
from kiddfly.policies.interface import BasePolicy
from kiddfly.support.text import printable

_MOST_EARLIER_STEPS = 150

Route = list[list[float]]
"""The boxes to click, in order. Each is its left, top, width and height in the SVG's units."""


class Board(NamedTuple):
    svg: str | None
    routes: Mapping[int, list[Route]]


def board_of(state: State, odds: Mapping[int, float], previous: State | None) -> Board:
    if not state.game.definition.has_drawing():
        return Board(None, {})
    probabilities = np.zeros(state.game.num_distinct_actions())
    probabilities[list(odds)] = np.clip(list(odds.values()), 0, 1)
    svg, clicks = svg_and_clicks(state, probabilities, previous, "")
    routes = defaultdict(list)
    for action, boxes in clicks:
        routes[action].append([[round(float(number), 1) for number in box] for box in boxes])
    return Board(svg, dict(routes))


class Hint(NamedTuple):
    name: str
    policy: BasePolicy
    opinion: Opinion


def view_of(session: Session, hint: Hint | None) -> dict[str, Any]:
    state, last = session.state, session.last_decision
    earlier, news = session.moves[: last or 0], session.moves[last or 0 :]
    odds = hint.opinion.favourites() if hint else {}
    board = board_of(state, odds, _marked_from(session))
    legal = state.legal_actions() if state.current_player() == session.seat else []
    return {
        "game": state.game.id,
        "title": printable(state.game.definition.title),
        "seat": session.seat,
        "opponents": session.opponents,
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
        "verdict": session.verdict() if state.is_terminal() else None,
        "hint": hint and _advice(session, hint),
    }


def _marked_from(session: Session) -> State | None:
    """The board marks what the others did since the person's move, or else that move itself."""
    last, moves = session.last_decision, session.moves
    since = moves if last is None else moves[last + 1 :]
    by_bots = [move for move in since if move.player >= 0]
    if by_bots:
        return by_bots[0].before
    return None if last is None else moves[last].before


def _advice(session: Session, hint: Hint) -> str:
    action, _, values = hint.opinion
    text = f"{printable(hint.name)} would play: {in_words(session.state, action)}."
    if values is None:
        return text
    units = remark_on_units(hint.policy, session.game)
    return f"{text} It expects your return to be {values[session.seat]:+z.2f}.{units}"
