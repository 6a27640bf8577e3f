"""A position as a picture of the river and the anglers."""

from collections.abc import Mapping, Sequence

from fly_envs.components import HATCH_COLOURS
from fly_envs.drawing.anglers import draw_angler
from fly_envs.drawing.pieces import Entry, draw_entries, draw_label, draw_token, goal_text
from fly_envs.drawing.river import draw_river
from fly_envs.loader import COMPONENTS_OPTION, load_components
from fly_envs.rules.actions import Action
from fly_envs.text.scene import Scene, spoken
from kiddfly.authoring import Overlay, listed
from kiddfly.drawing import (
    FOOTER,
    HEADER,
    INK,
    MARGIN,
    MUTED,
    PANEL,
    POLICY,
    RULE,
    Box,
    Canvas,
    draw_die,
    draw_headings,
    draw_probability,
    new_page,
    percent,
)

_WIDTH, _ANGLER_HEIGHT, _GAP = 1200, 132, 8
_RIVER = Box(MARGIN, HEADER, 840, 412)
_SUPPLIES = _RIVER.part(
    _RIVER.width + 12, 0, _WIDTH - 2 * MARGIN - _RIVER.width - 12, _RIVER.height
)
_LIKELIEST = 6

_SHIPPED = [load_components(name) for name in COMPONENTS_OPTION.shipped()]
_STAND_IN = "Card and tile values are stand-ins, not the printed ones."
_KEY = "The dots on a fish are its laps of the reel: green 1, black 2, yellow 3."


def draw(scene: Scene, overlay: Overlay, action_texts: Sequence[str]) -> Canvas:
    components, anglers = scene.components, len(scene.breakdowns)
    canvas = new_page(_WIDTH, int(_RIVER.height) + anglers * (_ANGLER_HEIGHT + _GAP))
    canvas.number_unwritable(map(spoken, components.species), "species ")
    canvas.number_unwritable(map(spoken, components.hatch_colours), "colour ")
    draw_river(canvas, _RIVER, scene, overlay.previous)
    _draw_supplies(canvas, _SUPPLIES, scene)
    for seat in range(anglers):
        top = _RIVER.height + _GAP + seat * (_ANGLER_HEIGHT + _GAP)
        draw_angler(canvas, _RIVER.part(0, top, _WIDTH - 2 * MARGIN, _ANGLER_HEIGHT), scene, seat)
    _draw_key_or_policy(canvas, action_texts, overlay)
    progress = f"{components.name}, {scene.state.rounds} rounds played"
    draw_headings(canvas, scene.title, progress, _STAND_IN * (components in _SHIPPED), overlay)
    return canvas


def _draw_supplies(canvas: Canvas, box: Box, scene: Scene) -> None:
    """What belongs to nobody: the dice, the bag, the momentum tiles and the common goals."""
    canvas.rectangle(box, PANEL, RULE, radius=8)
    inner, deck = box.inset(12), f"{scene.state.deck.sum()} fish in the deck"
    draw_label(canvas, inner.at(0, 4), "dice")
    canvas.text(inner.at(inner.width, 4), deck, 12, MUTED, align=1)
    for index, pips in enumerate(scene.dice()):
        draw_die(canvas, centre := inner.at(14 + 32 * index, 34), 28, pips)
        canvas.add_clicks(Action.TAKE + pips - 1, Box.around(centre, 32, 36))

    label = "hatch tokens" if scene.is_solo else "tokens in the bag (and discarded)"
    draw_label(canvas, inner.at(0, 72), label)
    _draw_bag(canvas, inner.part(0, 82, inner.width, 69), scene)

    draw_label(canvas, inner.at(0, 172), "momentum tiles")
    tiles = [
        Entry(str(tile + 1), spoken(scene.momentum_sides(tile)), "", Action.MOMENTUM_TAKE + tile)
        for tile in scene.tiles_on_board()
    ]
    draw_entries(canvas, inner.part(0, 182, inner.width, 100), tiles)

    draw_label(canvas, inner.at(0, 296), "common goals")
    goals = [Entry("", goal_text(goal)) for goal in scene.components.common_goals]
    draw_entries(canvas, inner.part(0, 306, inner.width, 84), goals)


def _draw_bag(canvas: Canvas, box: Box, scene: Scene) -> None:
    """It is also the key to the tokens' shapes. Solo play has no bag, and shows just the key."""
    components, state = scene.components, scene.state
    for colour, cell in enumerate(box.cells(2, HATCH_COLOURS // 2)):
        middle, name = cell.height / 2, spoken(components.hatch_colours[colour])
        draw_token(canvas, cell.at(9, middle), 8, components, colour)
        canvas.text(cell.at(24, middle), name, 13, INK, room=62)
        counts = "" if scene.is_solo else f"{state.bag[colour]} ({state.discards[colour]})"
        canvas.text(cell.at(cell.width - 14, middle), counts, 13, INK, align=1)
        for kind in (Action.FLY, Action.FINESSE_FLY):
            canvas.add_clicks(kind + colour, cell.part(-4, 0, cell.width - 4, cell.height))


def _draw_key_or_policy(canvas: Canvas, texts: Sequence[str], overlay: Overlay) -> None:
    left, odds = canvas.box.at(MARGIN, canvas.box.height - FOOTER / 2), overlay.probabilities
    if not odds:
        canvas.text(left, _KEY, 11, MUTED)
        return
    likeliest = sorted(odds, key=lambda action: -odds[action])
    line = listed(f"{texts[action]} ({percent(odds[action])})" for action in likeliest[:_LIKELIEST])
    canvas.text(left, line, 14, POLICY, room=0.6 * _WIDTH, bold=True)
    _tag_likeliest(canvas, {action: odds[action] for action in likeliest[:_LIKELIEST]})


def _tag_likeliest(canvas: Canvas, odds: Mapping[int, float]) -> None:
    """Tag the place where each action is played. A hatch move is tagged at the token that moves."""
    tags: dict[Box, float] = {}
    places = dict(reversed(canvas.clicks))
    for action in sorted(odds.keys() & places.keys()):
        box = places[action][0 if action >= Action.HATCH_UP else -1]
        tags[box] = tags.get(box, 0) + odds[action]
    for box, probability in tags.items():
        if box.width > 3 * box.height:  # a line of text
            draw_probability(canvas, box.at(box.width - 18, box.height / 2), probability, 32)
        elif box.width < 40:  # a die or a token
            draw_probability(canvas, box.at(box.width / 2, box.height + 9), probability, 32)
        else:
            draw_probability(canvas, box.at(26, 16), probability)
