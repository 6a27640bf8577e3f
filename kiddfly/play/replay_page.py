"""A game record as one HTML file, which needs nothing else."""

import base64
import bisect
import hashlib
import html
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from string import Template
from typing import Any

from kiddfly.core.game import Game, State
from kiddfly.core.records import GameRecord
from kiddfly.drawing.canvas import has_pillow
from kiddfly.errors import InputError
from kiddfly.play.analysis import Analyst, Mistake
from kiddfly.play.board import board_of, guide_of
from kiddfly.play.log import log_at_any_time, names_in
from kiddfly.play.moves import BROKEN, Move, Ply, move_at, only_begins_a_move, replayed, turns_of
from kiddfly.play.seats import recorded_seats
from kiddfly.play.view import move_data, status_of
from kiddfly.support.checks import missing_extra
from kiddfly.support.sharing import file_label, without_folders
from kiddfly.support.text import listed, printable

MAX_STEPS = 20_000
_OF_ANALYST = ("name", "judge_name", "method")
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
    plies, lines, frames = list(replayed(record)), _Lines(), []
    states = [*(ply.before for ply in plies), plies[-1].after if plies else record.final_state()]
    decisions = [state for state in states if state.current_player() >= 0]
    if analyst and decisions and not analyst.knows(decisions[-1]):
        raise InputError(f"the solution {policy} has none of this game's positions")
    # The fuzzer's last position breaks the rules, so no search may start from it or come to it.
    sound = plies if record.end is not None else plies[:-1]
    shown, turns, mistakes = _shown_steps(plies), {turn[0]: turn for turn in turns_of(sound)}, []
    for earlier, step in zip([0, *shown], shown, strict=False):
        played = move_at(plies, step) if step < len(plies) else None
        judge = analyst if played or record.end is not None else None
        frame = _frame(states[step], states[earlier] if step else None, played, judge, lines)
        frames.append(frame | {"step": step})
        turn = turns.get(step, [])
        if analyst and turn and (found := analyst.mistake([plies[n] for n in turn])):
            mistakes.append(_mistake(found, turn, plies, shown))
        report(step)
    mistakes.sort(key=lambda mistake: -round(mistake["loss"], 9))
    data = {
        "title": printable(definition.title),
        "about": [printable(_setup_of(record.game)), printable(_shared_note(record))],
        "names": names_in(record.game)[: record.game.num_players],
        "analyst": analyst and {key: printable(getattr(analyst, key)) for key in _OF_ANALYST},
        "mistakes": mistakes,
        "log": log_at_any_time(record.game, plies),
        "guide": guide_of(record.game),
        "frames": frames,
        "lines": list(lines.numbers),
    }
    return _filled_in(data, stamp)


def _shown_steps(plies: list[Ply]) -> list[int]:
    """Each whole move has a frame, and so has the last position."""
    steps: list[int] = []
    for step, ply in enumerate(plies):
        is_second = steps[-1:] == [step - 1] and only_begins_a_move(plies[step - 1])
        steps += [step] * (ply.player >= 0 and not is_second)
    return [*steps, len(plies)]


def _setup_of(game: Game) -> str:
    labels = game.definition.guide().labels
    options = [
        f"{labels.get(name, name)}: {labels.get(f'{name}={value}', value)}"
        for name, value in game.option_labels.items()
    ]
    return "; ".join([game.id, *options])


def _shared_note(record: GameRecord) -> str:
    """A record's note may name its policies' folders, and a page is made to be shared."""
    note, names = record.note, recorded_seats(record) or []
    if names:
        note = listed(f"Player {seat}: {name}" for seat, name in enumerate(names))
    if note.startswith("Seats: "):
        names = note.removeprefix("Seats: ").rstrip(".").split(", ")
    for name in names:
        note = note.replace(name, file_label(name))
    return without_folders(note)


def _frame(
    state: State, previous: State | None, played: Move | None, judge: Analyst | None, lines: _Lines
) -> dict[str, Any]:
    advice, values = (judge.advice(state), judge.values(state)) if judge else (None, None)
    try:
        odds = advice.opinion.favourites() if advice else {}
        board = board_of(state, [played] if played else [], odds, previous)
        text, status = state.render(diagram=not board), status_of(state)
    except BROKEN as error:
        board, text = [], f"This position is too broken to show: {error!r}"
        text = status = printable(without_folders(text))
    favourites = advice.favourites if advice else []
    return {
        "board": [_packed(panel, lines) for panel in board],
        "text": lines.runs_for(text),
        "status": status,
        "player": state.current_player(),
        "played": played and move_data(played),
        "favourites": [[move.words, round(odds, 3)] for move, odds in favourites],
        "values": None if values is None else values.round(6).tolist(),
    }


def _packed(panel: dict[str, Any], lines: _Lines) -> dict[str, Any]:
    """A drawing's SVG becomes runs of lines, and an entry the number of one line of JSON."""

    def packed(part: dict[str, Any]) -> Any:
        if "svg" in part:
            return part | {"svg": lines.runs_for(part["svg"])}
        return lines.runs_for(json.dumps(part))[0][0]

    narrow = panel["narrow"] and packed(panel["narrow"])
    return panel | {"parts": list(map(packed, panel["parts"])), "narrow": narrow}


def _mistake(found: Mistake, turn: list[int], plies: list[Ply], shown: list[int]) -> dict[str, Any]:
    """It is shown at the frame of the move that lost the most, with the turn from there on."""
    step = turn[found.decision]
    frame = bisect.bisect(shown, step) - 1
    begun = plies[shown[frame] : step]
    return {
        "loss": found.loss,
        "frame": frame,
        "player": plies[step].player,
        "played": Move([*begun, *(plies[n] for n in turn[found.decision :])]).words,
        "better": Move([*begun, *found.better]).words,
    }


def _filled_in(data: dict[str, Any], stamp: str) -> str:
    style, script = _read(["page.css"]), _read(["shared.js", "board.js", "graph.js", "replay.js"])
    return Template(_read(["replay.html"])).substitute(
        title=html.escape(data["title"]),
        stamp=stamp,
        shared=_read(["shared.html"]),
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
