"""Results with no game played, whose truth is known."""

import kiddfly
from kiddfly.arena import Played
from kiddfly.arena.results import result_of
from kiddfly.arena.schedule import Setup
from kiddfly.core.game import Pool

CAPTAIN = kiddfly.load_game("loyal_captain_v0")


def made_up(policies, shares, lines=None, rest_of_pool=(), **settings):
    """`shares` has each pair's by deal, as 0, 0.5 or 1. Deals with equal `lines` are the same."""
    games = []
    for (a, b), by_deal in shares.items():
        for deal, share in enumerate(by_deal):
            for seating, wins in [((a, b), share > 0), ((b, a), share < 1)]:
                by_seat = (1, -1) if wins else (-1, 1), (1, 1), (0, 0)
                line = deal if lines is None else lines[deal]
                games.append(
                    Played(deal, seating, False, *by_seat, fingerprint=f"{seating} {line}")
                )
    return result_of(Setup(Pool([CAPTAIN, *rest_of_pool]), tuple(policies), 0, **settings), games)
