"""An angler's panel: score, fly, finesse, reel, line, catch and cards."""

from collections.abc import Iterator

from fly_envs.components import MAX_FINESSE, REEL_SPACES, ROCK_NAMES, Components
from fly_envs.drawing.pieces import (
    draw_entries,
    draw_fish,
    draw_fly,
    draw_label,
    draw_tokens,
)
from fly_envs.rules.actions import Action
from fly_envs.rules.state import FIRST_HATCH_ITEM, FISH_TO_FINISH, NONE, is_in_turn
from fly_envs.rules.table import face_of
from fly_envs.text.scene import Scene, spoken
from fly_envs.text.words import goal_text, rock_text, sides_text
from kiddfly.authoring import Record
from kiddfly.drawing import (
    HIGHLIGHT,
    INK,
    MUTED,
    RULE,
    SEAT_COLOURS,
    WHITE,
    Box,
    Canvas,
    Entry,
    Point,
    draw_die,
    draw_seat_panel,
    polar,
)

_METAL = "#dfe3e7"


def draw_angler(canvas: Canvas, box: Box, scene: Scene, seat: int) -> None:
    """The Silent Angler has no finesse, fly, reel or line."""
    components, state, is_silent = scene.components, scene.state, scene.is_silent(seat)
    angler = state.anglers[seat]
    is_to_move = state.player == seat and (is_silent or is_in_turn(state))
    draw_seat_panel(canvas, box, seat, is_to_move, "The Silent Angler" * is_silent)
    if seat in scene.winners():
        _draw_winner(canvas, box.at(207 if is_silent else 127, 21))
    if is_to_move and (pips := int(state.turn.die or state.turn.used_die)):
        draw_die(canvas, box.at(146, 24), 30, pips)
    _draw_score(canvas, box, angler, "" if scene.is_solo else f", dice total {angler.dice_total}")
    if not is_silent:
        canvas.text(box.at(14, 83), "finesse", 13, MUTED)
        draw_finesse(canvas, box.at(74, 83), angler.finesse, SEAT_COLOURS[seat])
        canvas.text(box.at(14, 110), "no fly yet" if angler.fly == NONE else "fly", 13, MUTED)
        draw_named_fly(canvas, box.at(56, 107), 90, components, angler.fly)
        line = box.part(298, 0, 136, box.height)
        draw_reel_and_line(canvas, box.at(232, 66), line, components, angler, SEAT_COLOURS[seat])
    count = int(angler.landed_count)
    draw_label(canvas, box.at(448, 15), f"landed, {count} of {FISH_TO_FINISH}")
    cells = box.part(448, 23, 280, 78).cells(max(4, (count + 1) // 2), 2)
    draw_catch(canvas, cells, components, angler)
    draw_label(canvas, box.at(448, 114), "tokens")
    draw_tokens(canvas, box.part(500, 101, 228, 25), components, angler["items"][FIRST_HATCH_ITEM:])
    draw_label(canvas, box.at(744, 15), "misses and goals" if is_silent else "cards and goals")
    entries = list(cards_and_goals(scene, seat))
    draw_entries(canvas, box.part(744, 23, box.width - 752, box.height - 28), entries)
    if is_to_move and not is_silent:
        canvas.add_clicks(Action.REST, box.part(9, 72, 165, 22))
        canvas.add_clicks(Action.REEL, Box.around(box.at(232, 66), 114, 114))


def _draw_winner(canvas: Canvas, centre: Point) -> None:
    canvas.rectangle(Box.around(centre + 0.5j, 62, 21), HIGHLIGHT, INK, radius=10)
    canvas.text(centre, "winner", 13, INK, align=0.5, bold=True)


def _draw_score(canvas: Canvas, box: Box, angler: Record, remark: str) -> None:
    width = canvas.text(box.at(14, 52), str(angler.score), 26, INK, room=60, bold=True)
    canvas.text(box.at(19 + width, 56), f"points{remark}", 12, MUTED, room=155 - width)


def draw_finesse(canvas: Canvas, first: Point, finesse: int, colour: str) -> None:
    for level in range(MAX_FINESSE):
        canvas.circle(first + 19 * level, 7, colour if level < finesse else WHITE, INK, 1)


def draw_named_fly(canvas: Canvas, at: Point, room: int, components: Components, fly: int) -> None:
    if fly != NONE:
        draw_fly(canvas, at, components, fly)
        canvas.text(at + 24 + 3j, spoken(components.hatch_colours[fly]), 13, INK, room=room)


def draw_reel_and_line(
    canvas: Canvas, centre: Point, box: Box, components: Components, angler: Record, colour: str
) -> None:
    """The reel lies around `centre`, and the fish on the line is in the `box`."""
    if angler.line == NONE:
        canvas.text(box.centre, "empty line", 13, MUTED, align=0.5)
    else:
        fish, middle = components.fish[angler.line], box.centre - 24j
        canvas.line([centre - 52j, middle + 16 - 28j, middle + 40], MUTED, 1)
        draw_fish(canvas, middle, 40, face_of(components, fish))
        lines = [
            spoken(fish.species),
            f"{fish.points} points, strength {fish.strength}",
            f"laps left {angler.laps_left}, drag {'on' if angler.drag else 'off'}",
        ]
        for index, line in enumerate(lines):
            canvas.text(middle + (31 + 16 * index) * 1j, line, 12, INK, align=0.5, room=box.width)
    _draw_reel(canvas, centre, angler, colour)


def _draw_reel(canvas: Canvas, centre: Point, angler: Record, colour: str) -> None:
    has_fish = angler.line != NONE
    canvas.circle(centre, 53, _METAL, MUTED, 2)
    canvas.circle(centre, 20, WHITE, MUTED, 1)
    if has_fish:
        canvas.line([centre, centre + polar(36, angler.handle / REEL_SPACES)], INK, 6)
    canvas.circle(centre, 7, INK if has_fish else MUTED)
    for space in range(REEL_SPACES):
        at, is_held = centre + polar(36, space / REEL_SPACES), has_fish and space == angler.handle
        canvas.circle(
            at, 14 if is_held else 11, colour if is_held else WHITE, INK if is_held else RULE
        )
        canvas.text(at, str(space + 1), 13, WHITE if is_held else MUTED, align=0.5, bold=True)


def draw_catch(canvas: Canvas, cells: list[Box], components: Components, angler: Record) -> None:
    for card, cell in zip(angler.landed[: angler.landed_count], cells, strict=False):
        fish, middle = components.fish[card], cell.width / 2
        draw_fish(canvas, cell.at(middle - 7, 14), 0.33 * cell.width, face_of(components, fish))
        canvas.text(cell.at(cell.width - 3, 14), str(fish.points), 12, INK, align=1, bold=True)
        name = spoken(fish.species)
        canvas.text(cell.at(middle, 31), name, 10, INK, align=0.5, room=cell.width - 3)


def cards_and_goals(scene: Scene, seat: int) -> Iterator[Entry]:
    breakdown, is_to_move = scene.breakdowns[seat], scene.state.player == seat
    if misses := breakdown.get("misses"):
        yield Entry("misses", f"{misses['each']} for each cast with no hit", str(misses["points"]))
    if (tile := int(scene.state.anglers[seat].momentum)) != NONE:
        action: int | None = Action.MOMENTUM_USE if is_to_move else None
        yield Entry(
            f"momentum {tile + 1}", sides_text(scene.components, scene.state, tile), "", action
        )
    for name, use in scene.skills(seat):
        action = Action.SKILL + ROCK_NAMES.index(name) if is_to_move else None
        yield Entry(f"skill {name}", rock_text(scene.components, name), use, action)
    for goal in breakdown["goals"]:
        if goal["source"] != "common":
            yield Entry(goal["source"], goal_text(goal["goal"]), str(goal["points"]))
    common = sum(goal["points"] for goal in breakdown["goals"] if goal["source"] == "common")
    yield Entry("common goals", "", str(common))
