"""Freshwater Fly's solo day, written from the rules alone to check the fast engine.

The interface and the player's turn are those of the base game's reference. The Silent Angler sits
in seat 1 of a two-player table, which makes it a rival in scoring and ties, but it never takes a
turn: its casts are the chance phases whose names begin with `silent_`.
"""

from tests.reference.fly import FISH_TO_FINISH, Fish, FreshwaterFly, HatchTile, Turn

PLAYER, SILENT = 0, 1  # seats
TOKENS_PER_COLOUR = 5
MIN_DICE = 4
TURNS_PER_ROUND = 3


class FreshwaterFlySolo(FreshwaterFly):
    """One player against the Silent Angler.

    What the Angler has so far is in `silent_fish`, `silent_tokens` and `missed_casts`.
    """

    def __init__(self, components, miss_points=2, max_rounds=100, reward="win"):
        if reward not in ("win", "score"):
            raise ValueError(f"unknown reward {reward!r}")
        super().__init__(components, players=2, max_rounds=max_rounds)
        self.miss_points = miss_points
        self.reward = reward
        self.bag = self.colours * TOKENS_PER_COLOUR
        self.tiles = [HatchTile(size) for size in components["hatch_tiles"]["4"]]
        self.turns_taken = 0  # by the player, this round
        self.missed_casts = 0
        self.untried = []  # the fish spaces left in the Angler's cast, the current one first

    # The interface

    @property
    def silent_fish(self):
        return self.anglers[SILENT].landed

    @property
    def silent_tokens(self):
        return self.anglers[SILENT].tokens

    @property
    def player(self):
        return "chance" if self.phase.startswith("silent_") else super().player

    def scores(self):
        """The player's score, then the Angler's."""
        player, silent = super().scores()
        return [player, silent + self.miss_points * self.missed_casts]

    def returns(self):
        """The player's return, alone in a list."""
        if self.reward == "score":
            player, silent = self.scores()
            return [float(player - silent)]
        return [super().returns()[PLAYER]]

    # Setup

    def on_board(self, _, number):
        self.anglers[PLAYER].board = int(number)
        self.fill_tiles()

    # Rounds

    def on_roll(self, _, pips):
        self.dice.append(int(pips))
        if len(self.dice) == max(MIN_DICE, self.tile(7).size):
            self.begin_turn(PLAYER)

    def end_turn(self):
        self.turn = Turn()
        self.turns_taken += 1
        if self.turns_taken < TURNS_PER_ROUND:
            self.begin_turn(PLAYER)
        else:
            self.next_silent_cast()

    def end_round(self):
        self.rounds += 1
        self.turns_taken = 0
        if self.first_to_finish is not None:
            self.phase = "over"
        elif self.rounds >= self.max_rounds:
            self.truncated = True
            self.phase = "over"
        else:
            self.tiles.append(self.tiles.pop(0))
            self.phase = "roll"

    # The Angler's casts

    def next_silent_cast(self):
        """Cast with the lowest die or, if none is left, end the round."""
        if not self.dice:
            self.end_round()
            return
        column = min(self.dice)
        self.dice.remove(column)
        self.untried = [(column, row) for row in (3, 2, 1) if (column, row) in self.river]
        self.try_next_fish()

    def try_next_fish(self):
        if self.untried:
            self.phase = "silent_strike"
        else:
            self.missed_casts += 1
            self.next_silent_cast()

    def options_silent_strike(self):
        return ["strike hit"] + ["strike miss"] * 3

    def on_silent_strike(self, _, card):
        if card == "hit":
            self.phase = "silent_fish"
        else:
            self.untried.pop(0)
            self.try_next_fish()

    # The Angler's hit

    def silent_tile(self):
        column, _ = self.untried[0]
        return self.tile(column)

    def options_silent_fish(self):
        return [
            f"fish {fish.strength}/{fish.points}"
            for fish in self.unturned
            if (fish.species, fish.colour) == self.river[self.untried[0]]
        ]

    def on_silent_fish(self, _, numbers):
        strength, points = map(int, numbers.split("/"))
        fish = Fish(*self.river.pop(self.untried[0]), strength, points)
        self.unturned.remove(fish)
        self.silent_fish.append(fish)
        if len(self.silent_fish) == FISH_TO_FINISH and self.first_to_finish is None:
            self.first_to_finish = SILENT
        if self.silent_tile().tokens:
            self.phase = "silent_hatch"
        else:
            self.silent_restock()

    def options_silent_hatch(self):
        return [f"hatch {colour}" for colour in self.silent_tile().tokens]

    def on_silent_hatch(self, _, colour):
        self.silent_tile().tokens.remove(colour)
        self.silent_tokens.append(colour)
        self.silent_restock()

    def silent_restock(self):
        if self.deck:
            self.phase = "silent_restock"
        else:
            self.next_silent_cast()

    def options_silent_restock(self):
        return self.options_deal()

    def on_silent_restock(self, _, card):
        self.deal(self.untried[0], card)
        self.next_silent_cast()
