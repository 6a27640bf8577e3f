"""What each symbol in the drawings means."""

from collections.abc import Callable

from fly_envs.components import FISH_COLOURS, Components
from fly_envs.drawing.anglers import draw_finesse
from fly_envs.drawing.pieces import draw_fish, draw_fly, draw_token
from fly_envs.drawing.river import draw_card_back, draw_change, draw_stones
from kiddfly.authoring import counted
from kiddfly.drawing import (
    INK,
    MUTED,
    SEAT_COLOURS,
    WHITE,
    Box,
    Canvas,
    Entry,
    draw_die,
    draw_probability,
)

_ICON = Box(0, 0, 76, 36)
_REEL_SPACES = (
    "The handle starts here, and a lap is done when it reaches or passes this space.",
    "Drag goes on: this fish's strength counts as 0 from now on.",
    "Take a momentum tile. If you hold one, you may flip it.",
    "Gain 1 finesse.",
    "A green fish is landed. With a yellow one, go back to 4. With a black one, nothing happens.",
)


def key(components: Components) -> list[Entry]:
    at, card = _ICON.centre, Box.around(_ICON.centre, 50, 34)

    def entry(tag: str, text: str, draw: Callable[[Canvas], object]) -> Entry:
        draw(icon := Canvas(int(_ICON.width), int(_ICON.height), None, 12))
        return Entry(tag, text, icon=icon)

    def fish(colour: int) -> Entry:
        text = f"It takes {counted(colour + 1, 'lap')} of the reel to land, as its dots show."
        return entry(f"{FISH_COLOURS[colour]} fish", text, lambda c: draw_fish(c, at, 32, colour))

    def reel_space(number: int, text: str) -> Entry:
        def draw(canvas: Canvas) -> None:
            canvas.circle(at, 12, WHITE, MUTED)
            canvas.text(at, str(number), 13, INK, align=0.5, bold=True)

        return entry(f"reel space {number}", text, draw)

    return [
        *map(fish, range(len(FISH_COLOURS))),
        entry(
            "rocks",
            "Hook a fish beside, above or below them, and you draw a rock card: a skill or a goal.",
            lambda canvas: draw_stones(canvas, at - 3j, 0.6),
        ),
        entry(
            "hatch token",
            "Fish bite only on the colours that lie on their column's tile. Each colour has its "
            "own shape. Those that you take count for goals.",
            lambda canvas: draw_token(canvas, at, 10, components, 0),
        ),
        entry(
            "fly",
            "An angler's fly, in its colour. During a cast it lies on the river, in a frame of the "
            "angler's colour. The arrows show which way it drifts.",
            lambda canvas: draw_fly(canvas, at, components, 0),
        ),
        entry(
            "die",
            "It gives the column of a cast, or the force with which you reel.",
            lambda canvas: draw_die(canvas, at, 28, 4),
        ),
        entry(
            "strike cards",
            "One hit and three misses, shuffled once for each cast.",
            lambda canvas: draw_card_back(canvas, card, True),
        ),
        entry(
            "finesse",
            "The filled circles are what you have to spend.",
            lambda canvas: draw_finesse(canvas, at - 28.5, 2, SEAT_COLOURS[0]),
        ),
        *(reel_space(number, text) for number, text in enumerate(_REEL_SPACES, 1)),
        entry("changed", "This space or tile has just changed.", lambda c: draw_change(c, card)),
        entry(
            "odds",
            "How much a hint favours this move.",
            lambda canvas: draw_probability(canvas, at, 0.4),
        ),
        Entry("goals", "The figure after a player's goal is what it scores at present."),
    ]
