"""Plain, slow implementations of the rules that share no code with the product."""

from tests.reference import fly, fly_solo, kidd

_KIDD = {
    "loyal_captain_v0": kidd.LoyalCaptain,
    "quedah_merchant_v0": kidd.QuedahMerchant,
    "madagascar_v0": kidd.Madagascar,
}


class _FlyForScore(fly.FreshwaterFly):
    def returns(self):
        scores = self.scores()
        return [score - (sum(scores) - score) / (self.players - 1) for score in scores]


def new_reference(game):
    """The start of a game with the same options."""
    options = dict(game.options)
    if game.id in _KIDD:
        if game.id != "madagascar_v0":
            del options["players"]
        return _KIDD[game.id](list(options.pop("deck").paths), **options)
    components = options.pop("components").to_data()
    if game.id == "freshwater_fly_solo_v0":
        del options["players"]
        return fly_solo.FreshwaterFlySolo(components, **options)
    rules = _FlyForScore if options["reward"] == "score" else fly.FreshwaterFly
    return rules(components, options["players"], options["max_rounds"])
