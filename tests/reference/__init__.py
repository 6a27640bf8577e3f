"""Plain, slow implementations of the rules that share no code with the product."""

from tests.reference import fly, kidd

_KIDD = {
    "loyal_captain_v0": kidd.LoyalCaptain,
    "quedah_merchant_v0": kidd.QuedahMerchant,
    "madagascar_v0": kidd.Madagascar,
}


def new_reference(game):
    """The start of a game with the same options."""
    options = dict(game.options)
    if game.id in _KIDD:
        if game.id != "madagascar_v0":
            del options["players"]
        return _KIDD[game.id](list(options.pop("deck").paths), **options)
    components = options["components"].to_data()
    return fly.FreshwaterFly(components, options["players"], options["max_rounds"])
