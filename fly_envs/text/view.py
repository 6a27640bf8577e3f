"""What a person plays from: a position as text."""

from collections.abc import Iterator

from fly_envs import components as box
from fly_envs.components import Components
from fly_envs.rules.actions import Action, face_texts
from fly_envs.rules.state import FIRST_HATCH_ITEM, NONE, Die, Momentum, Phase, is_casting
from fly_envs.text.scene import Scene
from kiddfly.authoring import Record, aligned, listed, members

_STATUS = {
    Phase.FLY: "Player {} to choose a fly.",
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
_SKILL_REMARKS = {"": "", "used": " (used this turn)", "spent": " (spent)"}


def render(scene: Scene) -> str:
    state, lines = scene.state, [f"{scene.title} with the components {scene.progress}"]
    lines += aligned(list(_river_rows(scene)))
    lines += _supplies(scene)
    for seat in range(len(scene.breakdowns)):
        lines += _angler(scene, seat)
    if winners := scene.winners():
        lines.append(_result(winners, scene.is_solo))
    lines += [_SILENT_STATUS[state.phase]] if scene.is_silent(state.player) else _status(state)
    return "\n".join(lines)


def _result(winners: list[int], is_solo: bool) -> str:
    if len(winners) > 1:
        names = "Player 0 and the Silent Angler" if is_solo else f"Players {listed(winners)}"
        return f"{names} share the win."
    return "The Silent Angler wins." if is_solo and winners[0] else f"Player {winners[0]} wins."


def _tokens(components: Components, counts: Record) -> list[str]:
    return [f"{n} {name}" for name, n in zip(components.hatch_colours, counts, strict=True) if n]


def _river_rows(scene: Scene) -> Iterator[list[str]]:
    components, state = scene.components, scene.state
    yield ["", "1 (downstream)", *map(str, range(2, box.COLUMNS + 1)), "7 (waiting)"]
    faces, river = face_texts(components), state.river.tolist()
    fly_space = state.cast.space if is_casting(state) else NONE
    for row in range(box.ROWS):
        names, colours = [], []
        for column in range(box.COLUMNS):
            space = column * box.ROWS + row
            if (cards := scene.rock_cards_at(column + 1, row + 1)) is not None:
                name, colour = "ROCKS", f"{cards} left"
            elif river[space] == NONE:
                name, colour = "(empty)", ""
            else:
                name, colour = faces[river[space]].split("/")
            names.append(name)
            colours.append(f" {colour} <FLY" if space == fly_space else f" {colour}")
        yield from ([f"Row {row + 1}", *names], ["", *colours])
    tiles = [_tokens(components, tile) for tile in state.tiles]
    for line in range(max(map(len, tiles))):
        yield ["" if line else "Hatch", *[t[line] if line < len(t) else "" for t in tiles]]


def _supplies(scene: Scene) -> Iterator[str]:
    components, state = scene.components, scene.state
    yield f"Dice: {' '.join(map(str, scene.dice())) or 'none'}"
    if scene.is_solo:
        yield f"Deck: {state.deck.sum()} fish."
    else:
        bag = listed(_tokens(components, state.bag)) or "empty"
        yield f"Deck: {state.deck.sum()} fish. Bag: {bag}."
        yield f"Discards: {listed(_tokens(components, state.discards)) or 'none'}."
    yield "Momentum tiles on the board:"
    for tile in scene.tiles_on_board():
        yield f"  {tile + 1}: {scene.momentum_sides(tile)}"


def _angler(scene: Scene, seat: int) -> Iterator[str]:
    components, state = scene.components, scene.state
    angler, breakdown = state.anglers[seat], scene.breakdowns[seat]
    fly = "not chosen" if angler.fly == NONE else components.hatch_colours[angler.fly]
    if scene.is_silent(seat):
        name = "The Silent Angler"
        facts = ["missed casts {casts} at {each} points each".format(**breakdown["misses"])]
    else:
        name, facts = f"Player {seat}", [f"finesse {angler.finesse}", f"fly {fly}"]
        facts += [] if scene.is_solo else [f"dice total {angler.dice_total}"]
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
        yield f"  Momentum {tile + 1}: {scene.momentum_sides(tile)}"
    for name, use in scene.skills(seat):
        yield f"  Skill {name}: {components.rock_text(name)}{_SKILL_REMARKS[use]}"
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
    if state.phase == Phase.DRIFT:
        legal = set(members(state.legal[0]))
        choices = ["stop" if Action.STOP in legal else "drift"]
        choices += ["pay for a strike"] * (Action.FINESSE_STRIKE in legal)
        yield f"Player {state.player} to {' or '.join(choices)}."
    else:
        wording = _TURN_STATUS[turn.stage] if state.phase == Phase.TURN else _STATUS[state.phase]
        yield wording.format(state.player, turn.die)
