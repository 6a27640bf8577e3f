"""Where a person clicks to play each action."""

from kidd_envs.deck import SPACES
from kidd_envs.layout import Layout
from kidd_envs.rules.bitboards import space_behind
from kidd_envs.rules.common import FIRST_PICK, Phase
from kiddfly.authoring import Record, members
from kiddfly.drawing import Box, Canvas

_SPACE_SIZE, _PATH_SIZE = 62, 34


def add_clicks(canvas: Canvas, layout: Layout, state: Record) -> None:
    spaces = [Box.around(point, _SPACE_SIZE, _SPACE_SIZE) for point in layout.points]
    for space, box in enumerate(spaces):
        canvas.add_clicks(FIRST_PICK + space, box)
    arrivals = list(members(state.arrivals))
    for slot in arrivals:
        space, behind = slot % SPACES, space_behind(layout.deck, slot)
        if behind is not None and state.phase == Phase.TURN:
            canvas.add_clicks(slot, spaces[behind], spaces[space])
        elif behind is None or sum(other % SPACES == space for other in arrivals) == 1:
            canvas.add_clicks(slot, spaces[space])
        else:  # the path that it comes by decides which way the token will face
            on_path = layout.points[space] + 50 * layout.heading(space, behind)
            canvas.add_clicks(slot, spaces[space], Box.around(on_path, _PATH_SIZE, _PATH_SIZE))
