"""Capt'n W. Kidd, by Günter Cornett and Volker Schäfer: three games on one deck.

This package is unofficial. The decks that ship are stand-ins for the printed board.
"""

from kidd_envs import games, loyal_captain_v0, madagascar_v0, quedah_merchant_v0
from kidd_envs.deck import Deck, load_deck
from kidd_envs.planar import deck_set, random_deck
from kiddfly import register_game
from kiddfly.authoring import register_environments

__all__ = [
    "Deck",
    "deck_set",
    "load_deck",
    "loyal_captain_v0",
    "madagascar_v0",
    "quedah_merchant_v0",
    "random_deck",
]

for _game in (games.LoyalCaptain, games.QuedahMerchant, games.Madagascar):
    register_game(_game)
    register_environments(__name__, _game.rules.name)
