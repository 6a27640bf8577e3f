"""What belongs to nobody, and what is drawn over all: the dice, the bag, the goals and the odds."""

from collections.abc import Mapping

from fly_envs.components import HATCH_COLOURS
from fly_envs.drawing.pieces import draw_token
from fly_envs.loader import COMPONENTS_OPTION, load_components
from fly_envs.rules.actions import Action
from fly_envs.text.scene import Scene, spoken
from fly_envs.text.words import goal_text, sides_text
from kiddfly.drawing import INK, Box, Canvas, Entry, Point, draw_die, draw_probability

LIKELIEST = 6
_SHIPPED = [load_components(name) for name in COMPONENTS_OPTION.shipped()]
_STAND_IN = "Card and tile values are stand-ins, not the printed ones."


def note_on(scene: Scene) -> str:
    return _STAND_IN * (scene.components in _SHIPPED)


def draw_dice(canvas: Canvas, first: Point, scene: Scene) -> None:
    for index, pips in enumerate(scene.dice()):
        draw_die(canvas, centre := first + 32 * index, 28, pips)
        canvas.add_clicks(Action.TAKE + pips - 1, Box.around(centre, 32, 36))


def bag_label(scene: Scene) -> str:
    return "hatch tokens" if scene.is_solo else "in the bag (and discarded)"


def draw_bag(canvas: Canvas, box: Box, scene: Scene) -> None:
    """It is also the key to the tokens' shapes. Solo play has no bag, and shows just the key."""
    components, state = scene.components, scene.state
    for colour, cell in enumerate(box.cells(2, HATCH_COLOURS // 2)):
        middle, name = cell.height / 2, spoken(components.hatch_colours[colour])
        draw_token(canvas, cell.at(9, middle), 8, components, colour)
        counts = "" if scene.is_solo else f"{state.bag[colour]} ({state.discards[colour]})"
        used = canvas.text(cell.at(cell.width - 14, middle), counts, 13, INK, align=1)
        canvas.text(cell.at(24, middle), name, 13, INK, room=cell.width - 42 - used)
        for kind in (Action.FLY, Action.FINESSE_FLY):
            canvas.add_clicks(kind + colour, cell.part(-4, 0, cell.width - 4, cell.height))


def momentum_tiles(scene: Scene) -> list[Entry]:
    sides = {
        tile: sides_text(scene.components, scene.state, tile) for tile in scene.tiles_on_board()
    }
    return [Entry(str(tile + 1), sides[tile], "", Action.MOMENTUM_TAKE + tile) for tile in sides]


def common_goals(scene: Scene) -> list[Entry]:
    return [Entry("", goal_text(goal)) for goal in scene.components.common_goals]


def likeliest(odds: Mapping[int, float]) -> dict[int, float]:
    return dict(sorted(odds.items(), key=lambda item: -item[1])[:LIKELIEST])


def tag_likeliest(canvas: Canvas, odds: Mapping[int, float]) -> None:
    """Tag the place where each action is played. A hatch move is tagged at the token that moves."""
    tags: dict[Box, float] = {}
    places = dict(reversed(canvas.clicks))
    for action in sorted(likeliest(odds).keys() & places.keys()):
        box = places[action][0 if action >= Action.HATCH_UP else -1]
        tags[box] = tags.get(box, 0) + odds[action]
    for box, probability in tags.items():
        if box.width > 3 * box.height:  # a line of text
            draw_probability(canvas, box.at(box.width - 20, box.height / 2), probability, 32)
        elif box.width < 40:  # a die or a token
            draw_probability(canvas, box.at(box.width / 2, box.height + 9), probability, 32)
        else:
            draw_probability(canvas, box.at(26, 16), probability)
