"""What belongs to nobody: the dice, the bag, the momentum tiles and the common goals."""

from fly_envs.components import HATCH_COLOURS, Components
from fly_envs.drawing.pieces import (
    Entry,
    draw_entries,
    draw_label,
    draw_token,
    goal_text,
    momentum_text,
)
from fly_envs.rules.actions import Action
from fly_envs.text.plain_words import spoken
from kiddfly.authoring import Record
from kiddfly.drawing import INK, MUTED, PANEL, RULE, Box, Canvas, draw_die


def draw_supplies(
    canvas: Canvas, box: Box, components: Components, state: Record, is_solo: bool
) -> None:
    canvas.rectangle(box, PANEL, RULE, radius=8)
    inner = box.inset(12)
    draw_label(canvas, inner.at(0, 4), "dice")
    canvas.text(
        inner.at(inner.width, 4), f"{state.deck.sum()} fish in the deck", 12, MUTED, align=1
    )
    dice = [face + 1 for face, count in enumerate(state.dice) for _ in range(count)]
    for index, pips in enumerate(dice):
        draw_die(canvas, centre := inner.at(14 + 32 * index, 34), 28, pips)
        canvas.add_clicks(Action.TAKE + pips - 1, Box.around(centre, 32, 36))

    draw_label(
        canvas, inner.at(0, 72), "hatch tokens" if is_solo else "tokens in the bag (and discarded)"
    )
    _draw_bag(canvas, inner.part(0, 82, inner.width, 69), components, state, is_solo)

    draw_label(canvas, inner.at(0, 172), "momentum tiles")
    tiles = [
        Entry(
            str(tile + 1), momentum_text(components, state, tile), "", Action.MOMENTUM_TAKE + tile
        )
        for tile in range(len(components.momentum))
        if tile not in state.anglers["momentum"]
    ]
    draw_entries(canvas, inner.part(0, 182, inner.width, 100), tiles)

    draw_label(canvas, inner.at(0, 296), "common goals")
    goals = [Entry("", goal_text(goal)) for goal in components.common_goals]
    draw_entries(canvas, inner.part(0, 306, inner.width, 84), goals)


def _draw_bag(
    canvas: Canvas, box: Box, components: Components, state: Record, is_solo: bool
) -> None:
    """This is also the key to the tokens' shapes, and only that where no more are drawn."""
    for colour, cell in enumerate(box.cells(2, HATCH_COLOURS // 2)):
        middle, name = cell.height / 2, spoken(components.hatch_colours[colour])
        draw_token(canvas, cell.at(9, middle), 8, components, colour)
        canvas.text(cell.at(24, middle), name, 13, INK, room=62)
        counts = "" if is_solo else f"{state.bag[colour]} ({state.discards[colour]})"
        canvas.text(cell.at(cell.width - 14, middle), counts, 13, INK, align=1)
        for kind in (Action.FLY, Action.FINESSE_FLY):
            canvas.add_clicks(kind + colour, cell.part(-4, 0, cell.width - 4, cell.height))
