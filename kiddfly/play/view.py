"""What the page for play shows of a session, as plain data."""

from typing import Any, NamedTuple

from kiddfly.core.game import State
from kiddfly.play.advice import Advice
from kiddfly.play.board import board_of, guide_of
from kiddfly.play.log import log_of, names_in, without_subject
from kiddfly.play.moves import Move, legal_moves
from kiddfly.play.session import Session
from kiddfly.support.text import printable


class Hint(NamedTuple):
    text: str
    advice: Advice


def view_of(session: Session, hint: Hint | None) -> dict[str, Any]:
    state, game, last = session.state, session.game, session.last_decision
    moves = legal_moves(state) if session.awaits_person else []
    odds = {move.actions: p for move, p in hint.advice.favourites} if hint else {}
    on_board = hint.advice.opinion.favourites() if hint else {}
    board = board_of(state, moves, on_board, _marked_from(session, last))
    return {
        "game": game.id,
        "title": printable(game.definition.title),
        "seats": list(map(printable, session.seats)),
        "names": names_in(game),
        "player": state.current_player(),
        "guide": guide_of(game),
        "board": board,
        "text": state.render(diagram=not board),
        "status": status_of(state),
        "moves": [move_data(move) | {"odds": odds.get(move.actions)} for move in moves],
        "log": log_of(game, session.plies),
        "news_from": last or 0,
        "can_undo": last is not None,
        "result": [session.headline(), session.result().text] if state.is_terminal() else None,
        "hint": hint and hint.text,
        "hinted": hint and moves.index(hint.advice.best),
    }


def status_of(state: State) -> str:
    """The last line of a game's own text says whose turn it is."""
    return state.render().rpartition("\n")[2] if state.game.definition.has_drawing() else ""


def move_data(move: Move) -> dict[str, Any]:
    mover, effects = move[0].player, move.effects
    is_lost = any(
        event.kind in ("capture", "end") and event.player not in (mover, None) for event in effects
    )
    return {
        "actions": move.actions,
        "text": move.text,
        "words": move.words,
        "effects": [without_subject(event, f"Player {mover}") for event in effects],
        "warns": is_lost or any(event.kind == "no_effect" for event in effects),
    }


def _marked_from(session: Session, last: int | None) -> State | None:
    """The board marks what the bots did since a person's move, or else the last move itself."""
    since = session.plies[last or 0 :]
    by_bots = [ply for ply in since if ply.player >= 0 and ply.player not in session.people]
    if by_bots:
        return by_bots[0].before
    return None if last is None else since[0].before
