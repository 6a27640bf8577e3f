"""Legal actions and chance outcomes, in words that need no notation."""

from fly_envs import components as box
from fly_envs.components import Components
from fly_envs.rules.actions import face_texts
from fly_envs.rules.points import finesse_for_resting
from fly_envs.rules.state import NONE, side_up
from fly_envs.rules.table import space_at
from kiddfly.authoring import Record, Rules

_FIXED = {
    "reel": "reel in with the die",
    "end": "end the turn",
    "stop": "give up the cast",
    "momentum flip": "flip the momentum tile",
    "momentum keep": "keep the momentum tile as it is",
    "finesse up": "pay 1 finesse: die up by 1",
    "finesse down": "pay 1 finesse: die down by 1",
    "finesse strike": "pay 1 finesse: another strike card",
    "finesse drag": "pay 1 finesse: drag on",
}


def spoken(name: object) -> str:
    return str(name).replace("_", " ")


def describe_action(components: Components, state: Record, text: str, rules: Rules) -> str:
    """`text` is the action's own."""
    match text.split():
        case ["take", pips]:
            return f"take a die that shows {pips}"
        case ["rest"]:
            gain = rules.in_force(finesse_for_resting)(int(state.turn.die))
            return f"rest, and gain {max(gain, 0)} finesse"
        case ["cast", row]:
            return f"cast to {_space(components, state, int(state.turn.die), int(row))}"
        case ["drift", row]:
            downstream = int(state.cast.space) // box.ROWS
            return f"drift to {_space(components, state, downstream, int(row))}"
        case ["fly", colour]:
            return f"tie on the {colour} fly"
        case ["finesse", "fly", colour]:
            return f"pay 1 finesse: change to the {colour} fly"
        case ["finesse", "hatch", colour, move]:
            return f"pay 1 finesse: move {colour} from tile {move.replace('>', ' to ')}, then cast"
        case ["momentum", "take", tile]:
            return f"take momentum tile {tile}: {_effect(components, state, int(tile) - 1)}"
        case ["momentum", "use"]:
            held = int(state.anglers[state.player].momentum)
            return f"use the momentum tile: {_effect(components, state, held)}"
        case ["skill", name]:
            return f"use skill {name}: {components.rock_text(name)}"
    return _FIXED[text]


def describe_outcome(text: str) -> str:
    """`text` is the outcome's own."""
    match text.replace("/", " ").split():
        case ["roll", pips]:
            return f"a die shows {pips}"
        case ["hatch", colour]:
            return f"one {colour} token is drawn"
        case ["strike", result]:
            return f"the strike card is a {result}"
        case ["board", number]:
            return f"player board {number} is dealt"
        case ["rock", name]:
            return f"rock card {name} is drawn"
        case ["deal", species, colour]:
            return f"a {colour} {species} enters the river"
        case ["fish", strength, points]:
            return f"the fish has strength {strength} and is worth {points} points"
    return text


def describe_silent_outcome(components: Components, state: Record, text: str) -> str:
    """`text` is that of an outcome in the Silent Angler's cast."""
    column, row = (index + 1 for index in divmod(int(state.cast.space), box.ROWS))
    match text.split():
        case ["strike", result]:
            verb = "hooks at" if result == "hit" else "misses at"
            return f"the Silent Angler {verb} {_space(components, state, column, row)}"
        case ["fish", back]:
            return f"it lands the fish, for {back.partition('/')[2]} points"
        case ["hatch", colour]:
            return f"it takes one {colour} token"
    return describe_outcome(text)


def _effect(components: Components, state: Record, tile: int) -> box.Effect:
    return components.momentum[tile][side_up(state, tile)]


def _space(components: Components, state: Record, column: int, row: int) -> str:
    face = state.river[space_at(column, row)]
    fish = "no fish" if face == NONE else " ".join(face_texts(components)[face].split("/")[::-1])
    return f"column {column}, row {row} ({fish})"
