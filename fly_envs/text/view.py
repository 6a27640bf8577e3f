"""A position as text that a person can play from."""

from collections.abc import Iterator, Sequence
from typing import Any

from fly_envs import components as box
from fly_envs.components import Components, Effect
from fly_envs.rules.actions import face_texts
from fly_envs.rules.state import FIRST_HATCH_ITEM, NONE, Die, Momentum, Phase, is_casting, side_up
from fly_envs.text.breakdown import is_silent
from kiddfly.authoring import Record, aligned, listed, members

_STATUS = {
    Phase.FLY: "Player {} to choose a fly.",
    Phase.DRIFT: "Player {} to drift, stop or pay for a strike.",
    Phase.MOMENTUM: "Player {} stopped on the reel's momentum space, and is to choose.",
    Phase.STRIKE: "Player {} draws a strike card.",
    Phase.FISH: "Player {} turns the hooked fish over.",
    Phase.ROCK: "Player {} draws a rock card.",
    Phase.RESTOCK: "Player {}'s catch is replaced from the deck.",
    Phase.HATCH: "A hatch token is drawn. Player {} starts the round.",
    Phase.ROLL: "A die is rolled. Player {} starts the round.",
    Phase.DEAL: "Setup: a fish is dealt.",
    Phase.BOARD: "Setup: a reel board is dealt.",
    Phase.FINISHED: "The game is over.",
    Phase.TRUNCATED: "The round limit is reached. Nobody wins.",
}
_SILENT_STATUS = {
    Phase.STRIKE: "The Silent Angler draws a strike card.",
    Phase.FISH: "The Silent Angler turns the hooked fish over, and lands it.",
    Phase.HATCH: "The Silent Angler takes a hatch token.",
    Phase.RESTOCK: "The Silent Angler's catch is replaced from the deck.",
}
_TURN_STATUS = {
    Die.UNTAKEN: "Player {} to take a die.",
    Die.TAKEN: "Player {} to use a die of {}.",
    Die.COMMITTED: "Player {} moved a hatch token, and must cast with a die of {}.",
    Die.USED: "Player {} to take a bonus action or end the turn.",
}


def render(
    title: str,
    components: Components,
    state: Record,
    breakdowns: Sequence[dict[str, Any]],
    leaders: list[int],
) -> str:
    lines = [f"{title} with the components {components.name}, {state.rounds} rounds played"]
    is_solo = is_silent(breakdowns[-1])
    lines += aligned(list(_river_rows(components, state)))
    lines += _supplies(components, state, is_solo)
    for seat, breakdown in enumerate(breakdowns):
        lines += _angler(components, state, seat, breakdown, is_solo)
    if state.phase == Phase.FINISHED:
        lines.append(_result(leaders, is_solo))
    if is_silent(breakdowns[state.player]):
        return "\n".join([*lines, _SILENT_STATUS[state.phase]])
    return "\n".join([*lines, *_status(state)])


def _result(leaders: list[int], is_solo: bool) -> str:
    if len(leaders) > 1:
        winners = "Player 0 and the Silent Angler" if is_solo else f"Players {listed(leaders)}"
        return f"{winners} share the win."
    return "The Silent Angler wins." if is_solo and leaders[0] else f"Player {leaders[0]} wins."


def _tokens(components: Components, counts: Record) -> list[str]:
    return [f"{n} {name}" for name, n in zip(components.hatch_colours, counts, strict=True) if n]


def _river_rows(components: Components, state: Record) -> Iterator[list[str]]:
    yield ["", "1 (downstream)", *map(str, range(2, box.COLUMNS + 1)), "7 (waiting)"]
    faces = face_texts(components)
    for row in range(box.ROWS):
        names, colours = [], []
        for column in range(box.COLUMNS):
            space, place = column * box.ROWS + row, (column + 1, row + 1)
            if place in components.rock_spaces:
                name, colour = "ROCKS", f"{state.piles[components.rock_spaces.index(place)]} left"
            elif state.river[space] == NONE:
                name, colour = "(empty)", ""
            else:
                name, colour = faces[state.river[space]].split("/")
            names.append(name)
            has_fly = is_casting(state) and state.cast.space == space
            colours.append(f" {colour} <FLY" if has_fly else f" {colour}")
        yield from ([f"Row {row + 1}", *names], ["", *colours])
    tiles = [_tokens(components, tile) for tile in state.tiles]
    for line in range(max(map(len, tiles))):
        yield ["" if line else "Hatch", *[t[line] if line < len(t) else "" for t in tiles]]


def momentum_sides(components: Components, state: Record, tile: int) -> str:
    sides, up = components.momentum[tile], side_up(state, tile)
    return f"{sides[up]} (back: {sides[1 - up]})"


def _supplies(components: Components, state: Record, is_solo: bool) -> Iterator[str]:
    dice = [str(face + 1) for face, count in enumerate(state.dice) for _ in range(count)]
    yield f"Dice: {' '.join(dice) or 'none'}"
    if is_solo:
        yield f"Deck: {state.deck.sum()} fish."
    else:
        bag = listed(_tokens(components, state.bag)) or "empty"
        yield f"Deck: {state.deck.sum()} fish. Bag: {bag}."
        yield f"Discards: {listed(_tokens(components, state.discards)) or 'none'}."
    yield "Momentum tiles on the board:"
    for tile in range(len(components.momentum)):
        if tile not in state.anglers["momentum"]:
            yield f"  {tile + 1}: {momentum_sides(components, state, tile)}"


def _angler(
    components: Components, state: Record, seat: int, breakdown: dict[str, Any], is_solo: bool
) -> Iterator[str]:
    angler = state.anglers[seat]
    fly = "not chosen" if angler.fly == NONE else components.hatch_colours[angler.fly]
    if is_silent(breakdown):
        name = "The Silent Angler"
        facts = ["missed casts {casts} at {each} points each".format(**breakdown["misses"])]
    else:
        name, facts = f"Player {seat}", [f"finesse {angler.finesse}", f"fly {fly}"]
        facts += [] if is_solo else [f"dice total {angler.dice_total}"]
    facts += ["first to seven fish"] * bool(state.finisher == seat)
    yield f"{name}: score {angler.score}, {listed(facts)}"
    if angler.line != NONE:
        fish = components.fish[angler.line]
        yield (
            f"  Line: {fish.colour} {fish.species}, strength {fish.strength}, {fish.points} points;"
            f" laps left {angler.laps_left}, handle on {angler.handle + 1},"
            f" drag {'on' if angler.drag else 'off'}"
        )
    if landed := ["{colour} {species} ({points})".format(**fish) for fish in breakdown["fish"]]:
        yield f"  Landed {len(landed)}: {listed(landed)}"
    if tokens := _tokens(components, angler["items"][FIRST_HATCH_ITEM:]):
        yield f"  Tokens: {listed(tokens)}"
    if (tile := int(angler.momentum)) != NONE:
        yield f"  Momentum {tile + 1}: {momentum_sides(components, state, tile)}"
    for rock in members(angler.rocks):
        if isinstance(components.rocks[name := box.ROCK_NAMES[rock]], Effect):
            remark = " (used this turn)" * (rock in members(state.turn.skills_used))
            remark = " (spent)" if rock in members(state.spent_rocks) else remark
            yield f"  Skill {name}: {components.rock_text(name)}{remark}"
    for goal in breakdown["goals"]:
        yield "  Goal, {source}: {goal} (now {points})".format(**goal)


def _status(state: Record) -> Iterator[str]:
    turn, cast = state.turn, state.cast
    if state.phase in (Phase.DRIFT, Phase.STRIKE):
        yield f"Cast: drifts left {cast.drifts_left}, misses drawn {cast.misses} of 3."
    if turn.extra_strikes or turn.extra_drifts:
        yield f"Extra strikes {turn.extra_strikes}, extra drifts {turn.extra_drifts}."
    if turn.used_die:
        yield f"The used die shows {turn.used_die}, and may still be changed."
    if turn.momentum != Momentum.UNUSED:
        yield "Momentum has been used this turn."
    wording = _TURN_STATUS[turn.stage] if state.phase == Phase.TURN else _STATUS[state.phase]
    yield wording.format(state.player, turn.die)
