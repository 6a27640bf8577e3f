"""Freshwater Fly, written from the rules alone to check the fast engine.

Slow and plain on purpose. A game has `player` (a seat, "chance", or None once it is over),
`legal()`, `chance()`, `apply(text)`, `truncated`, `returns()` and `scores()`.

`phase` names what the game is waiting for. Each phase has a method `options_<phase>` that lists
its texts, and a method `on_<phase>` that plays one and carries on to the next real step.
"""

from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction

COLUMNS = (1, 2, 3, 4, 5, 6)
ROWS = (1, 2, 3)
POSITIONS = (1, 2, 3, 4, 5, 6, 7)
LAPS = {"green": 1, "black": 2, "yellow": 3}
MAX_FINESSE = 4
FISH_TO_FINISH = 7
CHANCE_PHASES = ("deal", "board", "hatch", "roll", "strike", "fish", "rock", "restock")


@dataclass(frozen=True)
class Fish:
    species: str
    colour: str
    strength: int
    points: int


@dataclass
class Line:
    """A hooked fish and the reel."""

    fish: Fish
    laps_left: int
    handle: int = 1
    drag: bool = False


@dataclass
class Angler:
    board: int | None = None
    fly: str | None = None
    finesse: int = 1
    line: Line | None = None
    landed: list = field(default_factory=list)
    tokens: list = field(default_factory=list)
    rocks: list = field(default_factory=list)
    momentum: int | None = None  # the number of the tile held
    dice_total: int = 0


@dataclass
class HatchTile:
    size: int
    tokens: list = field(default_factory=list)


@dataclass
class Turn:
    die: int | None = None
    die_used: bool = False
    must_cast: bool = False
    momentum_used: bool = False
    momentum_resolving: bool = False
    skills_used: list = field(default_factory=list)
    extra_strikes: int = 0
    extra_drifts: int = 0


@dataclass
class Cast:
    space: tuple  # (column, row)
    drifts_left: int
    draws_left: int = 0
    misses: int = 0


def different_sets(tokens, size):
    """The most disjoint sets of `size` different colours."""
    left = Counter(tokens)
    sets = 0
    while len(left) >= size:
        # Spending the most plentiful colours keeps the most colours available.
        left -= Counter(colour for colour, _ in left.most_common(size))
        sets += 1
    return sets


def count_item(angler, item):
    kind, name = item.split(":", 1)
    owned = {
        "species": [fish.species for fish in angler.landed],
        "fish": [fish.colour for fish in angler.landed],
        "hatch": angler.tokens,
    }
    return owned[kind].count(name)


def count_items(angler, items):
    return sum(count_item(angler, item) for item in items)


class FreshwaterFly:
    def __init__(self, components, players=2, max_rounds=100):
        self.components = components
        self.players = players
        self.max_rounds = max_rounds
        self.colours = list(components["hatch_colours"])

        # A card's two sides come to light at different times, so they are counted separately.
        self.unturned = [
            Fish(card["species"], card["colour"], card["strength"], card["points"])
            for card in components["fish"]
            for _ in range(card.get("count", 1))
        ]
        self.deck = [(fish.species, fish.colour) for fish in self.unturned]
        self.river = {}  # (column, row) -> (species, colour)
        self.rock_piles = {  # (column, row) -> cards left, in the file's order
            (space["column"], space["row"]): players + 1 for space in components["rock_spaces"]
        }
        self.rock_deck = list(components["rocks"])
        self.spent = []
        self.bag = self.colours * 10
        self.discards = []
        sizes = components["hatch_tiles"][str(players)]
        self.tiles = [HatchTile(size) for size in sizes]  # position 1 first
        self.momentum_sides = dict.fromkeys(range(1, len(components["momentum"]) + 1), "a")
        self.anglers = [Angler() for _ in range(players)]

        self.dice = []
        self.rounds = 0  # completed
        self.start_player = 0
        self.seat = 0  # whose turn it is, also during its chance events
        self.turn = Turn()
        self.cast = None
        self.to_fill = list(POSITIONS)  # hatch positions waiting for tokens
        self.first_to_finish = None
        self.truncated = False
        self.phase = "deal"

    # The interface

    @property
    def player(self):
        if self.phase == "over":
            return None
        return "chance" if self.phase in CHANCE_PHASES else self.seat

    def options(self):
        """The texts possible now. A chance outcome is listed once per card, token or face."""
        return [] if self.phase == "over" else getattr(self, f"options_{self.phase}")()

    def legal(self):
        return [] if self.player == "chance" else self.options()

    def chance(self):
        if self.player != "chance":
            return {}
        outcomes = self.options()
        return {text: Fraction(ways, len(outcomes)) for text, ways in Counter(outcomes).items()}

    def apply(self, text):
        if text not in self.options():
            raise ValueError(f"{text!r} is not possible now")
        getattr(self, f"on_{self.phase}")(*text.split(" "))

    def returns(self):
        if self.phase != "over" or self.truncated:
            return [0.0] * self.players
        ranks = [
            [score] + [count_item(angler, f"fish:{c}") for c in ("yellow", "black", "green")]
            for score, angler in zip(self.scores(), self.anglers, strict=True)
        ]
        best = max(ranks)
        n, k = self.players, ranks.count(best)
        return [(n / k - 1) / (n - 1) if rank == best else -1 / (n - 1) for rank in ranks]

    def scores(self):
        return [
            sum(fish.points for fish in angler.landed)
            + sum(goal["points"] * self.times_met(goal, seat) for goal in self.goals(angler))
            for seat, angler in enumerate(self.anglers)
        ]

    # Scoring

    def goals(self, angler):
        goals = list(self.components["common_goals"])
        if angler.board is not None:
            goals += self.components["reel_boards"][angler.board - 1]["goals"]
        cards = [self.components["rocks"][name] for name in angler.rocks]
        return goals + [card for card in cards if "goal" in card]

    def times_met(self, goal, seat):
        angler = self.anglers[seat]
        match goal["goal"]:
            case "each":
                return count_items(angler, goal["of"])
            case "set":
                needs = Counter(goal["of"])
                return min(count_item(angler, item) // need for item, need in needs.items())
            case "most":
                sums = [count_items(other, goal["of"]) for other in self.anglers]
                return int(sums[seat] > 0 and sums[seat] == max(sums))
            case "different_hatch":
                return different_sets(angler.tokens, goal["size"])
            case "first_to_finish":
                return int(seat == self.first_to_finish)
        raise ValueError(f"unknown goal in {goal}")

    # Setup

    def undealt_spaces(self):
        spaces = [(column, row) for column in COLUMNS for row in ROWS]
        return [s for s in spaces if s not in self.river and s not in self.rock_piles]

    def deal(self, space, card):
        species, colour = card.split("/")
        self.deck.remove((species, colour))
        self.river[space] = (species, colour)

    def options_deal(self):
        return [f"deal {species}/{colour}" for species, colour in self.deck]

    def on_deal(self, _, card):
        self.deal(self.undealt_spaces()[0], card)
        if not self.undealt_spaces():
            self.phase = "board"

    def options_board(self):
        taken = [angler.board for angler in self.anglers]
        numbers = range(1, len(self.components["reel_boards"]) + 1)
        return [f"board {number}" for number in numbers if number not in taken]

    def on_board(self, _, number):
        waiting = [angler for angler in self.anglers if angler.board is None]
        waiting[0].board = int(number)
        if len(waiting) == 1:
            self.fill_tiles()

    # Rounds

    def tile(self, position):
        return self.tiles[position - 1]

    def fill_tiles(self):
        """Wait for the next hatch token or, if there is none to draw, for the dice."""
        while self.to_fill:
            tile = self.tile(self.to_fill[0])
            if len(tile.tokens) < tile.size:
                if not self.bag:
                    self.bag, self.discards = self.discards, []
                if self.bag:
                    self.phase = "hatch"
                    return
            self.to_fill.pop(0)
        self.phase = "roll"

    def options_hatch(self):
        return [f"hatch {colour}" for colour in self.bag]

    def on_hatch(self, _, colour):
        self.bag.remove(colour)
        self.tile(self.to_fill[0]).tokens.append(colour)
        self.fill_tiles()

    def options_roll(self):
        return [f"roll {pips}" for pips in range(1, 7)]

    def on_roll(self, _, pips):
        self.dice.append(int(pips))
        if len(self.dice) == (9 if self.players == 4 else 7):
            self.begin_turn(self.start_player)

    def end_round(self):
        self.rounds += 1
        if self.first_to_finish is not None:
            self.phase = "over"
            return
        # `min` keeps the first of equals, and this is the order in which play would have gone on.
        order = [(self.seat + ahead) % self.players for ahead in range(1, self.players + 1)]
        self.start_player = min(order, key=lambda seat: self.anglers[seat].dice_total)
        if self.rounds >= self.max_rounds:
            self.truncated = True
            self.phase = "over"
            return
        for angler in self.anglers:
            angler.dice_total = 0
        oldest = self.tiles.pop(0)
        self.discards += oldest.tokens
        self.tiles.append(HatchTile(oldest.size))
        self.to_fill = [7]
        self.fill_tiles()

    # A turn

    @property
    def angler(self):
        return self.anglers[self.seat]

    def gain_finesse(self, amount):
        self.angler.finesse = min(MAX_FINESSE, self.angler.finesse + amount)

    def die_in_hand(self):
        return self.turn.die is not None and not self.turn.die_used

    def use_die(self):
        self.turn.die_used = True
        self.angler.dice_total += self.turn.die

    def begin_turn(self, seat):
        self.seat = seat
        self.phase = "fly" if self.angler.fly is None else "turn"

    def resume_turn(self):
        """Carry on once an action, and everything that it set off, is complete."""
        self.cast = None
        if self.turn.momentum_resolving:
            self.turn.momentum_resolving = False
            self.flip_momentum()
            self.angler.momentum = None
        self.phase = "turn"
        if self.options_turn() == ["end"]:
            self.end_turn()

    def end_turn(self):
        self.turn = Turn()
        if self.dice:
            self.begin_turn((self.seat + 1) % self.players)
        else:
            self.end_round()

    def other_flies(self):
        return [colour for colour in self.colours if colour != self.angler.fly]

    def options_fly(self):
        return [f"fly {colour}" for colour in self.other_flies()]

    def on_fly(self, _, colour):
        self.angler.fly = colour
        self.resume_turn()

    def options_turn(self):
        casts = [f"cast {row}" for row in ROWS]
        if self.turn.die is None:
            main = [f"take {pips}" for pips in sorted(set(self.dice))]
        elif self.turn.die_used:
            main = ["end"]
        elif self.turn.must_cast:
            return casts + self.hatch_moves()
        elif self.angler.line is None:
            main = [*casts, "rest"]
        else:
            main = ["reel", "rest"]
        return main + self.finesse_actions() + self.momentum_actions() + self.skill_actions()

    def on_turn(self, verb, *words):
        angler, turn = self.angler, self.turn
        match verb:
            case "take":
                turn.die = int(words[0])
                self.dice.remove(turn.die)
            case "cast":
                self.use_die()
                self.cast = Cast((turn.die, int(words[0])), drifts_left=2 + turn.extra_drifts)
                self.present_fly(draws=1)
            case "reel":
                self.use_die()
                self.turn_reel(turn.die - (0 if angler.line.drag else angler.line.fish.strength))
            case "rest":
                self.use_die()
                self.gain_finesse(2)
                self.resume_turn()
            case "finesse":
                self.spend_finesse(*words)
            case "momentum":
                turn.momentum_used = turn.momentum_resolving = True
                self.perform(self.momentum_effect())
            case "skill":
                card = self.components["rocks"][words[0]]
                turn.skills_used.append(words[0])
                if card.get("once"):
                    self.spent.append(words[0])
                angler.finesse -= card.get("cost", 0)
                self.perform(card)
            case "end":
                self.end_turn()

    # Bonus actions

    def can_drag(self):
        return self.angler.line is not None and not self.angler.line.drag

    def hatch_moves(self):
        if self.angler.finesse == 0 or not self.die_in_hand() or self.angler.line is not None:
            return []
        return [
            f"finesse hatch {colour} {source}>{target}"
            for source in POSITIONS
            for colour in sorted(set(self.tile(source).tokens))
            for target in (source - 1, source + 1)
            if target in POSITIONS
        ]

    def finesse_actions(self):
        finesse = self.angler.finesse
        actions = self.hatch_moves()
        if finesse >= 1 and self.die_in_hand() and self.turn.die < 6:
            actions.append("finesse up")
        if finesse >= 1 and self.die_in_hand() and self.turn.die > 1:
            actions.append("finesse down")
        if finesse >= 2 and self.angler.line is None:
            actions += [f"finesse fly {colour}" for colour in self.other_flies()]
        if finesse == 4 and self.can_drag():
            actions.append("finesse drag")
        return actions

    def spend_finesse(self, *words):
        self.angler.finesse -= 1
        match words:
            case ["up"]:
                self.turn.die += 1
            case ["down"]:
                self.turn.die -= 1
            case ["hatch", colour, move]:
                source, target = map(int, move.split(">"))
                self.tile(source).tokens.remove(colour)
                self.tile(target).tokens.append(colour)
                self.turn.must_cast = True
            case ["fly", colour]:
                self.angler.fly = colour
            case ["drag"]:
                self.angler.line.drag = True
        self.resume_turn()

    def momentum_effect(self):
        number = self.angler.momentum
        return self.components["momentum"][number - 1][self.momentum_sides[number]]

    def flip_momentum(self):
        number = self.angler.momentum
        self.momentum_sides[number] = "b" if self.momentum_sides[number] == "a" else "a"

    def momentum_actions(self):
        if self.angler.momentum is None or self.turn.momentum_used:
            return []
        return ["momentum use"] if self.can_perform(self.momentum_effect(), cost=0) else []

    def skill_actions(self):
        cards = {name: self.components["rocks"][name] for name in self.angler.rocks}
        return [
            f"skill {name}"
            for name, card in cards.items()
            if "effect" in card
            and name not in self.turn.skills_used + self.spent
            and self.can_perform(card, card.get("cost", 0))
        ]

    def can_perform(self, effect, cost):
        if cost > self.angler.finesse:
            return False
        match effect["effect"]:
            case "finesse":
                return self.angler.finesse - cost < MAX_FINESSE
            case "die_up":
                return self.die_in_hand() and self.turn.die < 6
            case "die_down":
                return self.die_in_hand() and self.turn.die > 1
            case "die_flip":
                return self.die_in_hand()
            case "change_fly":
                return self.angler.line is None
            case "drag":
                return self.can_drag()
            case "reel":
                return self.angler.line is not None
            case "extra_strike" | "extra_drift":
                return self.die_in_hand() and self.angler.line is None
        raise ValueError(f"unknown effect in {effect}")

    def perform(self, effect):
        turn = self.turn
        match effect["effect"]:
            case "change_fly":
                self.phase = "fly"
                return
            case "reel":
                self.turn_reel(effect["amount"])
                return
            case "finesse":
                self.gain_finesse(effect["amount"])
            case "die_up":
                turn.die = min(6, turn.die + effect["amount"])
            case "die_down":
                turn.die = max(1, turn.die - effect["amount"])
            case "die_flip":
                turn.die = 7 - turn.die
            case "drag":
                self.angler.line.drag = True
            case "extra_strike":
                turn.extra_strikes += effect["amount"]
            case "extra_drift":
                turn.extra_drifts += effect["amount"]
        self.resume_turn()

    # Casting

    def fly_matches(self):
        column, _ = self.cast.space
        return self.cast.space in self.river and self.angler.fly in self.tile(column).tokens

    def present_fly(self, draws):
        """The fly has just landed or drifted."""
        if self.fly_matches():
            self.cast.draws_left = draws + self.turn.extra_strikes
            self.turn.extra_strikes = 0  # they serve the first matching space only
            self.phase = "strike"
        else:
            self.offer_drift()

    def options_strike(self):
        return ["strike hit"] + ["strike miss"] * (3 - self.cast.misses)

    def on_strike(self, _, card):
        if card == "hit":
            self.phase = "fish"
            return
        self.cast.misses += 1
        self.cast.draws_left -= 1
        if self.cast.draws_left == 0:
            self.offer_drift()

    def offer_drift(self):
        self.phase = "drift"
        if self.options_drift() == ["stop"]:
            self.resume_turn()

    def options_drift(self):
        column, row = self.cast.space
        if self.cast.drifts_left > 0 and column > 1:
            actions = [f"drift {near}" for near in ROWS if abs(near - row) <= 1]
        else:
            actions = ["stop"]
        if self.fly_matches() and self.angler.finesse >= 1:
            actions.append("finesse strike")
        return actions

    def on_drift(self, *words):
        match words:
            case ["drift", row]:
                column, _ = self.cast.space
                self.cast.space = (column - 1, int(row))
                self.cast.drifts_left -= 1
                self.present_fly(draws=2)
            case ["finesse", "strike"]:
                self.angler.finesse -= 1
                self.cast.draws_left = 1
                self.phase = "strike"
            case ["stop"]:
                self.resume_turn()

    # A hit

    def options_fish(self):
        return [
            f"fish {fish.strength}/{fish.points}"
            for fish in self.unturned
            if (fish.species, fish.colour) == self.river[self.cast.space]
        ]

    def on_fish(self, _, numbers):
        strength, points = map(int, numbers.split("/"))
        fish = Fish(*self.river.pop(self.cast.space), strength, points)
        self.unturned.remove(fish)
        self.angler.line = Line(fish, LAPS[fish.colour])
        column, _ = self.cast.space
        self.tile(column).tokens.remove(self.angler.fly)
        self.angler.tokens.append(self.angler.fly)
        if self.piles_in_reach():
            self.phase = "rock"
        else:
            self.restock()

    def piles_in_reach(self):
        column, row = self.cast.space
        beside = [(column - 1, row), (column + 1, row), (column, row - 1), (column, row + 1)]
        return [space for space, cards in self.rock_piles.items() if cards and space in beside]

    def options_rock(self):
        return [f"rock {name}" for name in self.rock_deck]

    def on_rock(self, _, name):
        self.rock_piles[self.piles_in_reach()[0]] -= 1
        self.rock_deck.remove(name)
        self.angler.rocks.append(name)
        self.restock()

    def restock(self):
        if self.deck:
            self.phase = "restock"
        else:
            self.resume_turn()

    def options_restock(self):
        return self.options_deal()

    def on_restock(self, _, card):
        self.deal(self.cast.space, card)
        self.resume_turn()

    # The reel

    def turn_reel(self, steps):
        line = self.angler.line
        for _ in range(steps):
            line.handle = line.handle % 5 + 1
            if line.handle == 1:
                line.laps_left -= 1
                if line.laps_left == 0:
                    self.land()
                    return
        if steps > 0:
            self.stop_handle()
        else:
            self.resume_turn()

    def stop_handle(self):
        line = self.angler.line
        match line.handle, line.fish.colour:
            case 2, _:
                line.drag = True
            case 3, _:
                self.phase = "momentum"
                return
            case 4, _:
                self.gain_finesse(1)
            case 5, "green":
                self.land()
                return
            case 5, "yellow":
                line.handle = 4
                self.gain_finesse(1)
        self.resume_turn()

    def land(self):
        self.angler.landed.append(self.angler.line.fish)
        self.angler.line = None
        if len(self.angler.landed) == FISH_TO_FINISH and self.first_to_finish is None:
            self.first_to_finish = self.seat
        self.resume_turn()

    def options_momentum(self):
        if self.angler.momentum is not None:
            return ["momentum flip", "momentum keep"]
        held = [angler.momentum for angler in self.anglers]
        return [f"momentum take {number}" for number in self.momentum_sides if number not in held]

    def on_momentum(self, _, *words):
        match words:
            case ["take", number]:
                self.angler.momentum = int(number)
            case ["flip"]:
                self.flip_momentum()
        self.resume_turn()
