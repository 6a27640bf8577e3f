"""A position as a picture of the river and the anglers. Importing this loads Pillow."""

from collections.abc import Mapping, Sequence
from typing import Any

from fly_envs.components import Components
from fly_envs.drawing.anglers import draw_angler, draw_silent_angler
from fly_envs.drawing.river import draw_river
from fly_envs.drawing.supplies import draw_supplies
from fly_envs.loader import COMPONENTS_OPTION, load_components
from fly_envs.rules.actions import Action
from fly_envs.rules.state import Phase
from fly_envs.text.breakdown import is_silent
from fly_envs.text.plain_words import spoken
from kiddfly.authoring import Overlay, Record, listed
from kiddfly.drawing import (
    FOOTER,
    HEADER,
    MARGIN,
    MUTED,
    POLICY,
    Box,
    Canvas,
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


def draw(
    title: str,
    components: Components,
    state: Record,
    breakdowns: Sequence[dict[str, Any]],
    leaders: list[int],
    overlay: Overlay,
    action_texts: Sequence[str],
) -> Canvas:
    canvas = new_page(_WIDTH, int(_RIVER.height) + len(breakdowns) * (_ANGLER_HEIGHT + _GAP))
    canvas.number_unwritable(map(spoken, components.species), "species ")
    canvas.number_unwritable(map(spoken, components.hatch_colours), "colour ")
    draw_river(canvas, _RIVER, components, state, overlay.previous)
    is_solo = is_silent(breakdowns[-1])
    draw_supplies(canvas, _SUPPLIES, components, state, is_solo)
    for seat, breakdown in enumerate(breakdowns):
        top = _RIVER.height + _GAP + seat * (_ANGLER_HEIGHT + _GAP)
        box = _RIVER.part(0, top, _WIDTH - 2 * MARGIN, _ANGLER_HEIGHT)
        has_won = state.phase == Phase.FINISHED and seat in leaders
        if is_silent(breakdown):
            draw_silent_angler(canvas, box, components, state, seat, breakdown, has_won)
        else:
            draw_angler(canvas, box, components, state, seat, breakdown, has_won, is_solo)
    _draw_key_or_policy(canvas, action_texts, overlay)
    progress = f"{components.name}, {state.rounds} rounds played"
    draw_headings(canvas, title, progress, _STAND_IN * (components in _SHIPPED), overlay)
    return canvas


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
