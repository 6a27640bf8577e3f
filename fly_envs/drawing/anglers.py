"""An angler's panel: score, fly, finesse, reel, line, catch and cards."""

from collections.abc import Iterator

from fly_envs.components import MAX_FINESSE, REEL_SPACES, ROCK_NAMES, Components
from fly_envs.drawing.pieces import (
    Entry,
    draw_entries,
    draw_fish,
    draw_fly,
    draw_label,
    draw_tokens,
    goal_text,
)
from fly_envs.rules.actions import Action
from fly_envs.rules.state import FIRST_HATCH_ITEM, FISH_TO_FINISH, NONE, is_in_turn
from fly_envs.rules.table import face_of
from fly_envs.text.scene import Scene, spoken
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
        _draw_finesse_and_fly(canvas, box, components, angler, SEAT_COLOURS[seat])
        _draw_reel(canvas, box.at(232, 66), angler, SEAT_COLOURS[seat])
        _draw_line(canvas, box.part(298, 0, 136, box.height), components, angler)
    _draw_catch(canvas, box.part(448, 0, 280, box.height), components, angler)
    draw_label(canvas, box.at(744, 15), "misses and goals" if is_silent else "cards and goals")
    entries = list(_entries(scene, seat))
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


def _draw_finesse_and_fly(
    canvas: Canvas, box: Box, components: Components, angler: Record, colour: str
) -> None:
    canvas.text(box.at(14, 83), "finesse", 13, MUTED)
    for level in range(MAX_FINESSE):
        fill = colour if level < angler.finesse else WHITE
        canvas.circle(box.at(74 + 19 * level, 83), 7, fill, INK, 1)
    canvas.text(box.at(14, 110), "no fly yet" if angler.fly == NONE else "fly", 13, MUTED)
    if angler.fly != NONE:
        draw_fly(canvas, box.at(56, 107), components, angler.fly)
        canvas.text(box.at(80, 110), spoken(components.hatch_colours[angler.fly]), 13, INK, room=90)


def _draw_reel(canvas: Canvas, centre: Point, angler: Record, colour: str) -> None:
    has_fish = angler.line != NONE
    if has_fish:
        canvas.line([centre - 52j, centre + 150 - 52j, centre + 174 - 22j], MUTED, 1)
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


def _draw_line(canvas: Canvas, box: Box, components: Components, angler: Record) -> None:
    middle = box.width / 2
    if angler.line == NONE:
        canvas.text(box.centre, "empty line", 13, MUTED, align=0.5)
        return
    fish = components.fish[angler.line]
    draw_fish(canvas, box.at(middle, 44), 40, face_of(components, fish))
    lines = [
        spoken(f"{fish.species}, {fish.points} points"),
        f"strength {fish.strength}, drag {'on' if angler.drag else 'off'}",
        f"laps left {angler.laps_left}",
    ]
    for index, line in enumerate(lines):
        canvas.text(box.at(middle, 78 + 17 * index), line, 12, INK, align=0.5, room=box.width)


def _draw_catch(canvas: Canvas, box: Box, components: Components, angler: Record) -> None:
    count = int(angler.landed_count)
    draw_label(canvas, box.at(0, 15), f"landed, {count} of {FISH_TO_FINISH}")
    cells = box.part(0, 23, box.width, 78).cells(max(4, (count + 1) // 2), 2)
    for card, cell in zip(angler.landed[:count], cells, strict=False):
        fish, middle = components.fish[card], cell.width / 2
        draw_fish(canvas, cell.at(middle - 7, 14), 0.33 * cell.width, face_of(components, fish))
        canvas.text(cell.at(cell.width - 3, 14), str(fish.points), 12, INK, align=1, bold=True)
        name = spoken(fish.species)
        canvas.text(cell.at(middle, 31), name, 10, INK, align=0.5, room=cell.width - 3)
    draw_label(canvas, box.at(0, 114), "tokens")
    tokens = box.part(52, 101, box.width - 52, 25)
    draw_tokens(canvas, tokens, components, angler["items"][FIRST_HATCH_ITEM:])


def _entries(scene: Scene, seat: int) -> Iterator[Entry]:
    breakdown, is_to_move = scene.breakdowns[seat], scene.state.player == seat
    if misses := breakdown.get("misses"):
        yield Entry("misses", f"{misses['each']} for each cast with no hit", str(misses["points"]))
    if (tile := int(scene.state.anglers[seat].momentum)) != NONE:
        action: int | None = Action.MOMENTUM_USE if is_to_move else None
        yield Entry(f"momentum {tile + 1}", spoken(scene.momentum_sides(tile)), "", action)
    for name, use in scene.skills(seat):
        action = Action.SKILL + ROCK_NAMES.index(name) if is_to_move else None
        yield Entry(f"skill {name}", spoken(scene.components.rock_text(name)), use, action)
    for goal in breakdown["goals"]:
        if goal["source"] != "common":
            yield Entry(goal["source"], goal_text(goal["goal"]), str(goal["points"]))
    common = sum(goal["points"] for goal in breakdown["goals"] if goal["source"] == "common")
    yield Entry("common goals", "", str(common))
