"""What a person plays from: a position as a table or as a map."""

from typing import NamedTuple

from kidd_envs.deck import STARTS, Deck
from kidd_envs.rules.bitboards import space_behind
from kidd_envs.rules.common import Phase
from kidd_envs.rules.madagascar import move_length
from kidd_envs.rules.quedah_merchant import last_mover_wins_deadlock, prisoners, result_once_paired
from kidd_envs.text.deck_map import map_of
from kidd_envs.text.notation import Token, tokens_of
from kiddfly.authoring import Record, Rules, aligned, counted, listed

_STATUS = {
    Phase.TURN: "Player {player} to place or move.",
    Phase.PLACE: "Player {player} to place.",
    Phase.PICK: "Player {player} rolled {roll}, and is to pick a token.",
    Phase.MOVE: "Player {player} to move the token on {picked} by {steps}.",
    Phase.RESCUE: "Player {player} to step the token freed on {picked}.",
    Phase.ROLL: "Player {player} to roll.",
    Phase.WON: "Player {player} wins.",
    Phase.MAJORITY: "Player {player} wins with more prisoners.",
    Phase.DEADLOCK: "Nobody can move. Player {player} moved last, and wins.",
    Phase.DRAWN: "Nobody can move. The game is a draw.",
    Phase.TRUNCATED: "The turn limit is reached. Nobody wins.",
}
# The usual words give a reason, which is untrue once its rule is replaced.
_IN_A_VARIANT = {
    Phase.MAJORITY: (result_once_paired, "Every token is paired. Player {player} wins."),
    Phase.DEADLOCK: (last_mover_wins_deadlock, "Nobody can move. Player {player} wins."),
}


class Scene(NamedTuple):
    """A position, with all that it takes to show it."""

    title: str
    deck: Deck
    state: Record
    table: Record
    rules: Rules

    @property
    def progress(self) -> str:
        return f"{self.deck.name}, {self.state.turns} of {self.table.max_turns} turns played"


def render(scene: Scene) -> str:
    deck, tokens = scene.deck, tokens_of(scene.state)
    rows = [("Space", "Paths to", "Token")]
    for space, name in enumerate(deck.spaces):
        paths = " ".join(deck.spaces[other] for other in deck.neighbours[space])
        token = _describe_token(deck, tokens[space]) if space in tokens else "."
        rows.append((name, paths + " hatch" * (space < STARTS), token))
    return _framed(scene, aligned(rows))


def diagram(scene: Scene) -> str:
    if (deck_map := map_of(scene.deck)) is None:
        return render(scene)
    board, fields = deck_map.with_tokens(tokens_of(scene.state)), scene.state.dtype.names
    key = "[ ] hatch   P0 player 0's token   > its back is to this path"
    key += "   + prisoner" * ("laden" in fields) + "   x3 height" * ("heights" in fields)
    return _framed(scene, ["", *board, "", key, *deck_map.long_names])


def _framed(scene: Scene, board: list[str]) -> str:
    counts = scene.state.reserve[: scene.table.players]
    reserves = listed(f"player {seat} has {count}" for seat, count in enumerate(counts))
    heading = f"{scene.title} on {scene.progress}"
    return "\n".join([heading, *board, f"Reserve: {reserves}.", status(scene)])


def _describe_token(deck: Deck, token: Token) -> str:
    behind = space_behind(deck, token.slot)
    facing = "fresh" if behind is None else f"back to {deck.spaces[behind]}"
    words = [f"player {token.seat}", facing]
    if token.holds_prisoner:
        words.append("holds a prisoner")
    elif token.height > 1:
        flags = f" ({counted(token.flags, 'flag')})" if token.flags else ""
        words.append(f"height {token.height}{flags}")
    return listed(words)


def status(scene: Scene) -> str:
    state, rules = scene.state, scene.rules
    rule, wording = _IN_A_VARIANT.get(state.phase, (None, ""))
    if rule in rules.replacements:
        return wording.format(player=state.player)
    if state.phase == Phase.MAJORITY and prisoners(state, 0) == prisoners(state, 1):
        return f"Player {state.player} wins with equal prisoners, by making the last capture."
    picked, roll = int(getattr(state, "picked", 0)), getattr(state, "roll", 0)
    height = int(state.heights[picked]) if "heights" in state.dtype.names else 1
    steps = roll or max(int(rules.in_force(move_length)(max(height, 1))), 1)
    return _STATUS[Phase(state.phase)].format(
        player=state.player, roll=roll, picked=scene.deck.spaces[picked], steps=steps
    )
