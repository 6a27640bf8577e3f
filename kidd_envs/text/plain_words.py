"""Legal actions in words that need no notation."""

from kidd_envs.deck import SPACES, Deck
from kidd_envs.rules.bitboards import space_behind
from kidd_envs.rules.common import FIRST_PICK, Phase, is_pick
from kidd_envs.text.notation import tokens_of
from kiddfly.authoring import Record


def describe_action(deck: Deck, state: Record, action: int) -> str:
    if is_pick(action):
        return f"pick the token on {deck.spaces[action - FIRST_PICK]} to move"
    target, behind = deck.spaces[action % SPACES], space_behind(deck, action)
    if behind is None:
        return f"place a token on {target}"
    if state.phase == Phase.TURN:
        return f"step from {deck.spaces[behind]} to {target}"
    mover = "step the freed token" if state.phase == Phase.RESCUE else "move"
    words = f"{mover} to {target}, coming from {deck.spaces[behind]}"
    for token in tokens_of(state):
        if token.slot == action and token.seat != state.player:
            frees = "laden" in state.dtype.names and token.height > 1
            words += f", and capture player {token.seat}" + ", freeing a prisoner" * frees
    return words
