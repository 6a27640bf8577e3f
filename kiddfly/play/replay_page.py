"""A game record as one HTML file, which needs nothing else."""

import base64
import hashlib
import html
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from string import Template
from typing import Any

from kiddfly.core.game import State
from kiddfly.core.records import GameRecord
from kiddfly.drawing.canvas import has_pillow
from kiddfly.errors import InputError
from kiddfly.play.analysis import Analyst, Judgement
from kiddfly.play.session import Move, in_words, moves_of, narrated, recorded_seating
from kiddfly.play.view import Board, board_of
from kiddfly.support.checks import missing_extra
from kiddfly.support.sharing import file_label, without_folders
from kiddfly.support.text import printable

MAX_STEPS = 20_000
_MOST_MISTAKES = 5
_STATIC = Path(__file__).with_name("static")


class _Lines:
    """Most of a board is the same from one position to the next, so each line is stored once."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def runs_for(self, text: str) -> list[list[int]]:
        """The text as ranges of line numbers, each with its start and its stop."""
        runs: list[list[int]] = []
        for line in text.split("\n"):
            number = self.numbers.setdefault(line, len(self.numbers))
            if runs and runs[-1][1] == number:
                runs[-1][1] += 1
            else:
                runs.append([number, number + 1])
        return runs


def replay_page(
    record: GameRecord, policy: str | None, report: Callable[[int], None], stamp: str = ""
) -> str:
    """`policy` is the one that analyses the game, and `report` is told how many steps are done."""
    definition = record.game.definition
    if len(record.steps) > MAX_STEPS:
        raise InputError(f"a page holds {MAX_STEPS:,} steps at most, not {len(record.steps):,}")
    if definition.has_drawing() and not has_pillow():
        raise missing_extra("draw", "--html")
    analyst = None if policy is None else Analyst(policy, record.game)
    moves, lines, frames = moves_of(record), _Lines(), []
    states = [*(move.before for move in moves), moves[-1].after if moves else record.final_state()]
    shown = [n for n, state in enumerate(states) if n == len(moves) or not state.is_chance_node()]
    decisions = [state for state in states if state.current_player() >= 0]
    if analyst and decisions and not analyst.knows(decisions[-1]):
        raise InputError(f"the solution {policy} has none of this game's positions")
    for earlier, step in zip([0, *shown], shown, strict=False):
        played = moves[step] if step < len(moves) else None
        # The fuzzer's last position breaks the rules, so no search may start from it.
        is_sound = played is not None or record.end is not None
        judge = analyst if is_sound else None
        frames.append(_frame(states[step], moves[earlier:step], played, judge, lines))
        report(step)
    mistakes = [n for n, frame in enumerate(frames) if frame["mistake"]]
    mistakes.sort(key=lambda n: -round(frames[n]["mistake"]["loss"], 9))
    data = {
        "title": printable(definition.title),
        "about": [repr(record.game), printable(_shared_note(record))],
        "players": record.game.num_players,
        "analyst": analyst
        and {"name": printable(analyst.name), "method": printable(analyst.method)},
        "mistakes": mistakes[:_MOST_MISTAKES],
        "frames": frames,
        "lines": list(lines.numbers),
    }
    return _filled_in(data, stamp)


def _shared_note(record: GameRecord) -> str:
    """A record's note may name its policies' folders, and a page is made to be shared."""
    note, names = record.note, list[str]()
    if seating := recorded_seating(record):
        names = seating[1]
    elif note.startswith("Seats: "):
        names = note.removeprefix("Seats: ").rstrip(".").split(", ")
    for name in names:
        note = note.replace(name, file_label(name))
    return without_folders(note)


def _frame(
    state: State, since: list[Move], played: Move | None, analyst: Analyst | None, lines: _Lines
) -> dict[str, Any]:
    action = played.action if played else None
    judged = analyst.judge(state, action) if analyst else Judgement({}, None)
    try:
        board = board_of(state, judged.favourites, since[0].before if since else None)
        text = state.render(diagram=board.svg is None)
    except (LookupError, ValueError, OverflowError) as error:  # a faulty rule can leave anything
        board = Board(None, {})
        text = printable(without_folders(f"This position is too broken to show: {error!r}"))
    mistake = judged.mistake
    return {
        "svg": board.svg and lines.runs_for(board.svg),
        "text": lines.runs_for(text),
        "told": list(narrated(since)),
        "player": state.current_player(),
        "played": played and in_words(state, action),
        "route": [] if action is None else board.routes.get(action, [[]])[0],
        "returns": state.returns() if state.is_terminal() else None,
        "favourites": [[in_words(state, a), round(p, 3)] for a, p in judged.favourites.items()],
        "values": None if judged.values is None else judged.values.round(6).tolist(),
        "mistake": mistake and {"loss": mistake.loss, "better": in_words(state, mistake.better)},
    }


def _filled_in(data: dict[str, Any], stamp: str) -> str:
    style, script = _read(["page.css"]), _read(["shared.js", "graph.js", "replay.js"])
    return Template(_read(["replay.html"])).substitute(
        title=html.escape(data["title"]),
        stamp=stamp,
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        # With no "<" in it, nothing in the data can end its script element.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _read(names: Iterable[str]) -> str:
    return "".join((_STATIC / name).read_text("utf-8") for name in names)


def _hash(text: str) -> str:
    """The page's security policy lets only the script and the style with these hashes apply."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
