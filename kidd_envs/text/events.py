"""What a step of a Kidd game brings about, read from the positions before and after it."""

from collections.abc import Iterator

from kidd_envs.deck import SPACES, Deck
from kidd_envs.rules.bitboards import space_behind
from kidd_envs.rules.common import FIRST_PICK, Phase, is_over, is_pick
from kidd_envs.rules.loyal_captain import wins_when_stuck
from kidd_envs.text.notation import Token, tokens_of
from kidd_envs.text.view import Scene, status
from kiddfly.authoring import CHANCE, Event, Record, Step, counted, listed


def describe_action(deck: Deck, state: Record, action: int) -> str:
    """It begins with a verb that takes a plain "s" once the action is done."""
    piece = "tower" if "heights" in state.dtype.names else "token"
    if is_pick(action):
        return f"pick the {piece} on {deck.spaces[action - FIRST_PICK]} to move"
    target, behind = deck.spaces[action % SPACES], space_behind(deck, action)
    if behind is None:
        return f"place a token on {target}"
    if state.phase == Phase.MOVE:
        way = f" by way of {deck.spaces[behind]}" * int(behind != state.picked)
        return f"move from {deck.spaces[state.picked]} to {target}{way}"
    freed = " the freed token" * int(state.phase == Phase.RESCUE)
    return f"step{freed} from {deck.spaces[behind]} to {target}"


def events(deck: Deck, players: int, step: Step) -> Iterator[Event]:
    """All but the end."""
    before, after, mover = step.before, step.after, int(step.before.player)
    if step.player == CHANCE:
        yield from _roll(mover, step.action + 1, after.turns > before.turns, after.phase)
    else:
        verb, rest = describe_action(deck, before, step.action).split(" ", 1)
        yield Event(verb if verb != "step" else "move", mover, f"Player {mover} {verb}s {rest}.")
        if "picked" not in before.dtype.names:
            yield from _surrounded(deck, step)
        elif not is_pick(step.action) and (enemy := _landed_on(step)):
            yield from _capture(deck, step, enemy)
    if after.turns > before.turns and not is_over(after):
        yield from _hand_over(after, mover, players)


def _roll(mover: int, pips: int, ends_turn: bool, phase: int) -> Iterator[Event]:
    yield Event("roll", mover, f"Player {mover} rolls {pips}.")
    steps = counted(pips, "step")
    if ends_turn:
        yield Event("pass", mover, f"Player {mover} can neither move {steps} nor place: a pass.")
    elif phase == Phase.PLACE:
        yield Event("blocked", mover, f"Player {mover} has no token that can move {steps}.")


def _surrounded(deck: Deck, step: Step) -> Iterator[Event]:
    """Loyal Captain: whatever is gone from the deck, but for the token that stepped away."""
    origin, tokens = space_behind(deck, step.action), tokens_of(step.before)
    owners = {space: token.seat for space, token in tokens.items() if space != origin}
    owners[step.action % SPACES], left = step.player, tokens_of(step.after)
    for loser in (1 - step.player, step.player):
        gone = [space for space in sorted(owners) if owners[space] == loser and space not in left]
        if gone:
            whose = f"player {loser}'s token{'s' * (len(gone) > 1)}"
            where = listed(deck.spaces[space] for space in gone)
            text = f"Player {1 - loser} surrounds and captures {whose} on {where}."
            yield Event("capture", 1 - loser, text)


def _landed_on(step: Step) -> Token | None:
    token = tokens_of(step.before).get(step.action % SPACES)
    return token if token and token.seat != step.player else None


def _capture(deck: Deck, step: Step, enemy: Token) -> Iterator[Event]:
    after, mover, where = step.after, step.player, deck.spaces[enemy.space]
    captures = f"Player {mover} captures player {enemy.seat}'s"
    if "heights" not in after.dtype.names:
        yield Event("capture", mover, f"{captures} token on {where}, and holds it prisoner.")
        if enemy.holds_prisoner:
            text = f"Player {mover} rescues the prisoner that it held, which must step at once."
            yield Event("rescue", mover, text)
        return
    height = after.heights[enemy.space]
    text = f"{captures} tower of {enemy.height} on {where}, and now stands {height} high."
    yield Event("capture", mover, text)
    if _is_out(after, enemy.seat):
        text = f"Player {enemy.seat} is knocked out, with no tower and no token in reserve."
        yield Event("knockout", enemy.seat, text)


def _is_out(state: Record, seat: int) -> bool:
    return not (state.tokens[seat] or state.reserve[seat])


def _hand_over(after: Record, mover: int, players: int) -> Iterator[Event]:
    """Any seat between the mover and the next to move was passed over."""
    seat = mover
    while (seat := (seat + 1) % players) != after.player:
        cause = "is out of the game" if _is_out(after, seat) else "can neither move nor place"
        yield Event("pass", seat, f"Player {seat} {cause}, and is passed over.")
    yield Event("turn", seat, f"It is player {seat}'s turn.")


def end(scene: Scene, way_to_win: str, scores_count: str, scores: list[int]) -> Event:
    state = scene.state
    winner = None if state.phase in (Phase.DRAWN, Phase.TRUNCATED) else int(state.player)
    if state.phase != Phase.WON:
        result = status(scene)
    elif wins_when_stuck in scene.rules.replacements:
        result = f"One player can neither step nor place. Player {winner} wins."
    else:
        result = f"Player {winner} wins {way_to_win}."
    each = listed(f"player {seat} has {score}" for seat, score in enumerate(scores))
    return Event("end", winner, f"{result} The scores count {scores_count}: {each}.")
