"""Results with no game played, whose truth is known."""

import kiddfly
from kiddfly.arena import ArenaResult, Played
from kiddfly.arena.schedule import Setup
from kiddfly.support.tuples import with_extras

CAPTAIN = kiddfly.load_game("loyal_captain_v0")


def made_up(policies, shares, lines=None, **settings):
    """`shares` has each pair's by deal, as 0, 0.5 or 1. Deals with equal `lines` are the same."""
    games = []
    for (a, b), by_deal in shares.items():
        for deal, share in enumerate(by_deal):
            for seating, wins in [((a, b), share > 0), ((b, a), share < 1)]:
                game = Played(deal, seating, False, (1, -1) if wins else (-1, 1), (1, 1), (0, 0))
                line = deal if lines is None else lines[deal]
                games.append(with_extras(game, fingerprint=f"{seating} {line}"))
    return ArenaResult(Setup(CAPTAIN, tuple(policies), 0, 0, **settings), {}, tuple(sorted(games)))
