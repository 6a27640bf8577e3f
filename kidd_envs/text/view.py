"""A position as a table or as a map, from either of which a person can play."""

from kidd_envs.deck import SPACES, STARTS, Deck
from kidd_envs.rules.bitboards import space_behind
from kidd_envs.rules.common import Phase
from kidd_envs.rules.madagascar import move_length
from kidd_envs.rules.quedah_merchant import last_mover_wins_deadlock, prisoners, result_once_paired
from kidd_envs.text.deck_map import map_of
from kidd_envs.text.notation import Token, tokens_of
from kiddfly.authoring import Record, Rules, aligned, listed

_FLAG_WORTH = 5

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


def render(title: str, deck: Deck, state: Record, table: Record, rules: Rules) -> str:
    tokens = {token.slot % SPACES: token for token in tokens_of(state)}
    rows = [("Space", "Paths to", "Token")]
    for space, name in enumerate(deck.spaces):
        paths = " ".join(deck.spaces[other] for other in deck.neighbours[space])
        token = _describe(deck, state, tokens[space]) if space in tokens else "."
        rows.append((name, paths + " hatch" * (space < STARTS), token))
    return _framed(aligned(rows), title, deck, state, table, rules)


def diagram(title: str, deck: Deck, state: Record, table: Record, rules: Rules) -> str:
    if (deck_map := map_of(deck)) is None:
        return render(title, deck, state, table, rules)
    has_prisoners = "laden" in state.dtype.names
    board = deck_map.with_tokens(tokens_of(state), has_prisoners)
    key = "[ ] hatch   P0 player 0's token   > its back is to this path"
    key += "   + prisoner" * has_prisoners + "   x3 height" * ("heights" in state.dtype.names)
    return _framed(["", *board, "", key, *deck_map.long_names], title, deck, state, table, rules)


def _framed(
    board: list[str], title: str, deck: Deck, state: Record, table: Record, rules: Rules
) -> str:
    tokens = {token.slot % SPACES: token for token in tokens_of(state)}
    reserves = (f"player {seat} has {state.reserve[seat]}" for seat in range(table.players))
    return "\n".join(
        [
            f"{title} on {deck.name}, {state.turns} of {table.max_turns} turns played",
            *board,
            f"Reserve: {listed(reserves)}.",
            _status(deck, state, tokens, rules),
        ]
    )


def _describe(deck: Deck, state: Record, token: Token) -> str:
    behind = space_behind(deck, token.slot)
    facing = "fresh" if behind is None else f"back to {deck.spaces[behind]}"
    words = [f"player {token.seat}", facing]
    if "laden" in state.dtype.names and token.height > 1:
        words.append("holds a prisoner")
    elif token.height > 1:
        flags = (token.height - 1) // _FLAG_WORTH
        shown = f" ({flags} flag{'s' * (flags > 1)})" if flags else ""
        words.append(f"height {token.height}{shown}")
    return listed(words)


def _status(deck: Deck, state: Record, tokens: dict[int, Token], rules: Rules) -> str:
    rule, wording = _IN_A_VARIANT.get(state.phase, (None, ""))
    if rule in rules.replacements:
        return wording.format(player=state.player)
    if state.phase == Phase.MAJORITY and prisoners(state, 0) == prisoners(state, 1):
        return f"Player {state.player} wins with equal prisoners, by making the last capture."
    picked, roll = int(getattr(state, "picked", 0)), getattr(state, "roll", 0)
    height = tokens[picked].height if picked in tokens else 1
    steps = roll or max(int(rules.in_force(move_length)(int(height))), 1)
    return _STATUS[Phase(state.phase)].format(
        player=state.player, roll=roll, picked=deck.spaces[picked], steps=steps
    )
