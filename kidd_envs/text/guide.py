"""The three games' rules in short, for a person who plays."""

LABELS = {
    "players": "Players",
    "deck": "Deck (the board)",
    "deck=galley": "galley (a stand-in)",
    "deck=wheel": "wheel (a stand-in)",
    "max_turns": "Turn limit",
    "tokens": "Tokens for each player",
    "opening": "Opening placements each",
    "all_laden": "Once all tokens are paired",
    "all_laden=play_on": "play on",
    "all_laden=majority": "more prisoners win (a house rule)",
}

_TOKENS = {
    "Tokens": (
        "A token enters on an empty start, which is a space with a hatch. It is then fresh, and "
        "may leave by either path. After a step its back is to the path that it came by, and it "
        "can never step back along that path."
    ),
}
_LONG_MOVES = {
    "Longer moves": (
        "Every space on the way must be empty. The last step ends on an empty space, or on an "
        "enemy from behind, which means by the path at the enemy's back. A fresh token cannot be "
        "reached from behind."
    ),
}
_SOURCES = {
    "Sources": (
        "The decks that ship are stand-ins for the printed board. The turn limit and details on "
        "which the published rules were silent are this project's rulings, which the manual lists."
    ),
}

LOYAL_CAPTAIN = {
    "Goal": "Be the last who can move. A player who can neither step nor place a token loses.",
    "A turn": "Place a token on an empty start, or step one of yours to an empty space.",
    **_TOKENS,
    "Capturing": (
        "A group is one or more of a player's tokens, joined by paths. It is surrounded when every "
        "space next to it holds an enemy, and none of those has its back to the group. After your "
        "move your opponent's surrounded groups leave the game, and then your own."
    ),
    **_SOURCES,
}

QUEDAH_MERCHANT = {
    "Goal": (
        "Hold all the enemy's tokens prisoner. If nobody can move or place any more, whoever moved "
        "last wins."
    ),
    "A turn": (
        "After the opening placements, roll a die of 1, 2 or 3, and move one token exactly that "
        "many steps. Then place a token, unless you have a fresh one on the deck. Both are "
        "compulsory, and if you can do neither you pass."
    ),
    **_TOKENS,
    **_LONG_MOVES,
    "Capturing": (
        "An enemy that you reach from behind becomes your token's prisoner, and travels with it. "
        "A token that holds a prisoner cannot capture."
    ),
    "Rescuing": (
        "Capturing a token that holds a prisoner frees that prisoner. The freed token must at once "
        "make one step, which may capture again."
    ),
    **_SOURCES,
}

MADAGASCAR = {
    "Goal": (
        "Be the only player with a tower on the deck or a token in reserve. If nobody can move or "
        "place before that, the game is a draw."
    ),
    "A turn": (
        "After the opening placements, place a token on an empty start, or move a tower exactly "
        "as many steps as it is high. A lone token is a tower of 1. If you can do neither, you "
        "are passed over."
    ),
    **_TOKENS,
    **_LONG_MOVES,
    "Capturing": (
        "Reach an enemy tower from behind, and yours stands on top of it. The heights add up, and "
        "nobody is ever freed."
    ),
    **_SOURCES,
}
