"""The rules in short, for a person who plays."""

from kiddfly.authoring import Guide

_LABELS = {
    "players": "Players",
    "components": "Cards and tiles",
    "components=standin": "stand-ins for the printed ones",
    "max_rounds": "Round limit",
    "reward": "Bots play for",
    "reward=win": "a win",
    "reward=score": "the widest lead in points",
    "miss_points": "Silent Angler's points for a miss",
}

_RULES = {
    "Goal": (
        "Score the most points from landed fish and from goals. Some goals are common, and others "
        "are on your reel board and rock cards. The game ends with the round in which anyone lands "
        "a seventh fish. A tie goes to the most yellow fish, then black, then green."
    ),
    "A round": (
        "Seven dice are rolled, or nine with four players, and you take turns until none is left. "
        "The lowest total of dice starts the next round, and the hatch tiles move one column down."
    ),
    "A turn": (
        "Take a die, and use it to cast, to reel in, or to rest for 2 finesse. Your first turn "
        "begins with the choice of a fly."
    ),
    "Casting": (
        "The fly lands in the die's column, in the row that you choose. It matches if a fish is "
        "there and the column's hatch tile has a token of the fly's colour. A match earns one "
        "strike card, or two after a drift, and one of the four cards is a hit. With no hit the "
        "fly drifts one column down, to the same row or the next, twice at most."
    ),
    "Hooking": (
        "A hit hooks the fish, and shows its strength and points. You take the matching hatch "
        "token, and a rock card if a pile lies next to the fish."
    ),
    "Reeling": (
        "The handle turns by the die less the fish's strength. A green fish is landed after one "
        "lap, a black one after two and a yellow one after three. Otherwise the space where the "
        "handle stops has its effect."
    ),
    "Finesse": (
        "You hold up to 4. Pay 1 to change your die by 1, to move a hatch token to the next tile "
        "before a cast, or to draw another strike card after a miss. With 2 or more, pay 1 to "
        "change your fly. With 4, pay 1 to turn drag on."
    ),
    "Tiles and skills": (
        "You may hold one momentum tile, which goes back, flipped, once it is used. Each skill on "
        "your rock cards can be used once a turn."
    ),
    "Sources": (
        "The card and tile values that ship are stand-ins for the printed ones. The round limit "
        "and details on which our sources were silent are this project's rulings, which the "
        "manual lists."
    ),
}

_SOLO_RULES = {
    **_RULES,
    "Goal": _RULES["Goal"].replace("the most points", "more points than the Silent Angler,"),
    "A round": (
        "Four or more dice are rolled, and you take three turns in a row. The Silent Angler then "
        "casts with each die that is left, lowest first. It tries each fish in that column from "
        "the bottom up, with one chance in four, and lands a hit at once. A cast with no hit "
        "scores points for it too. Then the hatch tiles move one column down."
    ),
}

GUIDE = Guide(_RULES, _LABELS)
SOLO_GUIDE = Guide(_SOLO_RULES, _LABELS, ["The Silent Angler"])
