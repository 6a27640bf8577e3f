"""Quedah Merchant, in which the last capturer wins once every token is paired.

kiddfly fuzz examples.variants.last_capturer:last_capturer_v0 --vary
"""

import kiddfly


def the_capturer_wins(own_prisoners: int, enemy_prisoners: int, majority: bool) -> int:
    return 1


kiddfly.variant(
    "quedah_merchant_v0",
    "last_capturer_v0",
    result_once_paired=the_capturer_wins,
    endings={"majority of prisoners": "last capture"},
)
