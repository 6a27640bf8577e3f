"""A position as panels for the web page. Cards and goals are text there, and so can wrap."""

import math

from fly_envs.components import COLUMNS, STRIKE_CARDS
from fly_envs.drawing import anglers, river, supplies
from fly_envs.drawing.pieces import TOKEN_PITCH, draw_tokens
from fly_envs.rules.actions import Action
from fly_envs.rules.state import FIRST_HATCH_ITEM, FISH_TO_FINISH, NONE, is_in_turn
from fly_envs.text.scene import Scene
from kiddfly.authoring import Overlay, counted, listed
from kiddfly.drawing import MUTED, SEAT_COLOURS, Box, Canvas, Entry, Panel, draw_die

# Each is shown at its full size or larger. A phone of 360 pixels has room for the narrow ones.
_WIDE, _NARROW, _ANGLER, _BAG = 570, 336, 318, 240
_LEAST_TEXT, _DICE, _BANK, _TILE_HEADING = 12, 38, 14, 23
_FISH_IN_A_ROW, _FISH_ROW = 4, 40


def panels(scene: Scene, overlay: Overlay) -> list[Panel]:
    wide, narrow = (_river(*size, scene, overlay) for size in [(_WIDE, 74), (_NARROW, 62)])
    note = Entry("", supplies.note_on(scene))
    bag = _canvas(_BAG, 78)
    supplies.draw_bag(bag, bag.box.part(5, 0, _BAG - 5, bag.box.height), scene)
    supplies.tag_likeliest(bag, overlay.probabilities)
    shared: list[Canvas | Entry] = [Entry(supplies.bag_label(scene), ""), bag]
    shared += [Entry("momentum tiles", ""), *supplies.momentum_tiles(scene)]
    shared += [Entry("common goals", ""), *supplies.common_goals(scene)]
    return [
        Panel(scene.title, [wide, note], scene.progress, narrow=narrow),
        Panel("Supply", shared, f"{scene.state.deck.sum()} fish in the deck"),
        *(_angler(scene, seat, overlay) for seat in range(len(scene.breakdowns))),
    ]


def _canvas(width: int, height: float) -> Canvas:
    return Canvas(width, math.ceil(height), None, _LEAST_TEXT)


def _tile_height(width: float, tokens: int) -> int:
    """Room for each token at its full size, which a finger needs."""
    in_a_row = (width - (15 if width > 80 else 2)) // TOKEN_PITCH
    return _TILE_HEADING + 2 + TOKEN_PITCH * math.ceil(tokens / in_a_row)


def _river(width: int, row_height: int, scene: Scene, overlay: Overlay) -> Canvas:
    """From the top: the dice, the water, six hatch tiles, and the strike cards by the seventh."""
    state = scene.state
    water = Box(_BANK, _DICE + _BANK + 2, width - 1.25 * _BANK, 3 * row_height)
    # There is room for two more, so that the board seldom has to grow.
    tokens = max(int(state.tiles.sum(axis=1).max()), int(state.tile_sizes.max()) + 2)
    tiles = water.part(
        0, water.height + 6, water.width, _tile_height(water.width / COLUMNS, tokens)
    )
    half = tiles.width / 2
    waiting = tiles.part(
        half, tiles.height, half, max(_tile_height(half, int(state.tiles[-1].sum())), 54)
    )
    canvas = _canvas(width, waiting.top + waiting.height + 2)
    canvas.text(canvas.box.at(2, _DICE / 2), "dice" if scene.dice() else "no dice left", 12, MUTED)
    supplies.draw_dice(canvas, canvas.box.at(48, _DICE / 2), scene)
    river.draw_river(canvas, water, _BANK, scene, overlay.previous)
    river.draw_tiles(canvas, [*tiles.cells(COLUMNS, 1), waiting], scene, overlay.previous)
    cast = Box(0, waiting.top, min(waiting.left, 220), waiting.height)
    canvas.text(cast.at(3, 12), "strike cards", 12, MUTED)
    cards = cast.part(0, 20, cast.width - 6, 34).cells(STRIKE_CARDS, 1)
    river.draw_strike_cards(canvas, cards, 12, state)
    notes = listed(river.cast_notes(state))
    canvas.text(cast.at(76, 12), notes, 12, MUTED, room=waiting.left - 80)
    supplies.tag_likeliest(canvas, overlay.probabilities)
    return canvas


def _angler(scene: Scene, seat: int, overlay: Overlay) -> Panel:
    angler = scene.state.anglers[seat]
    count, tokens = int(angler.landed_count), angler["items"][FIRST_HATCH_ITEM:]
    rows = math.ceil(count / _FISH_IN_A_ROW)
    heap = TOKEN_PITCH * math.ceil(tokens.sum() / (_ANGLER // TOKEN_PITCH))
    parts: list[Canvas | Entry] = [] if scene.is_silent(seat) else [_tackle(scene, seat, overlay)]
    if rows or heap:
        catch = _canvas(_ANGLER, rows * _FISH_ROW + heap)
        if rows:
            cells = Box(0, 0, _ANGLER, rows * _FISH_ROW).cells(_FISH_IN_A_ROW, rows)
            anglers.draw_catch(catch, cells, scene.components, angler)
        draw_tokens(catch, Box(0, rows * _FISH_ROW, _ANGLER, heap), scene.components, tokens)
        parts.append(catch)
    facts = [counted(int(angler.score), "point"), f"{count} of {FISH_TO_FINISH} fish"]
    facts += [f"dice total {angler.dice_total}"] * (not scene.is_solo)
    parts += anglers.cards_and_goals(scene, seat)
    return Panel(scene.name_of(seat), parts, listed(facts), seat)


def _tackle(scene: Scene, seat: int, overlay: Overlay) -> Canvas:
    canvas, state, colour = _canvas(_ANGLER, 116), scene.state, SEAT_COLOURS[seat]
    box, angler = canvas.box, state.anglers[seat]
    canvas.text(box.at(5, 11), "finesse", 12, MUTED)
    anglers.draw_finesse(canvas, box.at(12, 30), angler.finesse, colour)
    if angler.fly == NONE:
        canvas.text(box.at(5, 62), "no fly yet", 12, MUTED)
    anglers.draw_named_fly(canvas, box.at(19, 60), 47, scene.components, angler.fly)
    reel, line = box.at(144, 58), box.part(200, 0, 118, box.height)
    anglers.draw_reel_and_line(canvas, reel, line, scene.components, angler, colour)
    if state.player == seat and is_in_turn(state):
        if pips := int(state.turn.die or state.turn.used_die):
            draw_die(canvas, box.at(19, 99), 28, pips)
            canvas.text(box.at(39, 99), "in hand", 12, MUTED)
        canvas.add_clicks(Action.REST, box.part(0, 1, 82, 41))
        canvas.add_clicks(Action.REEL, Box.around(reel, 112, 112))
    supplies.tag_likeliest(canvas, overlay.probabilities)
    return canvas
