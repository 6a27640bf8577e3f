"""The three Capt'n W. Kidd games, written from the rules alone to check the fast engines.

Slow and plain on purpose. A game has `player` (a seat, "chance", or None once it is over),
`legal()`, `chance()`, `apply(text)`, `truncated` and `returns()`.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

DIE = (1, 2, 3)


@dataclass(frozen=True)
class Token:
    owner: int
    back: str | None = None  # the neighbour behind it; None when fresh
    height: int = 1
    laden: bool = False


def without(board, space):
    return {other: token for other, token in board.items() if other != space}


def enemy_from_behind(board, seat, source, target):
    token = board.get(target)
    return token is not None and token.owner != seat and token.back == source


class Kidd:
    """The deck, the reserves and the results, which all three games share."""

    def __init__(self, paths, players, max_turns, tokens):
        self.neighbours = {}
        for one, other in paths:
            self.neighbours.setdefault(one, []).append(other)
            self.neighbours.setdefault(other, []).append(one)
        self.starts = [space for space, near in self.neighbours.items() if len(near) == 2]
        self.players = players
        self.max_turns = max_turns
        self.board = {}
        self.tokens = tokens or (7 if players == 2 else 6)
        self.reserve = [self.tokens] * players
        self.turns = 0
        self.seat = 0  # whose turn it is, also while the die is rolled
        self.phase = "choose"
        self.winner = None
        self.truncated = False

    @property
    def player(self):
        if self.phase == "over":
            return None
        return "chance" if self.phase == "roll" else self.seat

    def chance(self):
        if self.phase != "roll":
            return {}
        return {f"roll {pips}": Fraction(1, len(DIE)) for pips in DIE}

    def apply(self, text):
        if text not in self.chance() and text not in self.legal():
            raise ValueError(f"{text!r} is not possible now")
        self.play(text)

    def returns(self):
        if self.winner is None:
            return [0.0] * self.players
        loss = -1 / (self.players - 1)
        return [1.0 if seat == self.winner else loss for seat in range(self.players)]

    def finish(self, winner):
        self.phase = "over"
        self.winner = winner

    def truncate(self):
        self.phase = "over"
        self.truncated = True

    def spaces_of(self, seat):
        return [space for space, token in self.board.items() if token.owner == seat]

    def placements(self, seat):
        if self.reserve[seat] == 0:
            return []
        return [f"+{start}" for start in self.starts if start not in self.board]

    def place(self, start):
        self.reserve[self.seat] -= 1
        self.board[start] = Token(self.seat)

    def ways_on(self, space, back):
        return [near for near in self.neighbours[space] if near != back]

    def routes(self, board, space, back, steps):
        """Yield every walk of that many steps whose spaces, but for the last, are empty."""
        for near in self.ways_on(space, back):
            if steps == 1:
                yield [space, near]
            elif near not in board:
                for rest in self.routes(board, near, space, steps - 1):
                    yield [space, *rest]

    def last_steps(self, space, steps):
        """The distinct (source, target) endings of the walks of the token on `space`."""
        routes = self.routes(without(self.board, space), space, self.board[space].back, steps)
        return sorted({(route[-2], route[-1]) for route in routes})


class LoyalCaptain(Kidd):
    def __init__(self, paths, max_turns=400, tokens=None):
        super().__init__(paths, 2, max_turns, tokens)

    def legal(self):
        return [] if self.phase == "over" else self.actions(self.seat)

    def actions(self, seat):
        return self.placements(seat) + [
            f"{space}>{near}"
            for space in self.spaces_of(seat)
            for near in self.ways_on(space, self.board[space].back)
            if near not in self.board
        ]

    def play(self, text):
        if text.startswith("+"):
            self.place(text[1:])
        else:
            source, target = text.split(">")
            self.board[target] = replace(self.board.pop(source), back=source)
        mover, opponent = self.seat, 1 - self.seat
        self.remove_surrounded(opponent)
        self.remove_surrounded(mover)
        self.turns += 1
        self.seat = opponent
        if not self.actions(opponent):
            self.finish(mover)
        elif self.turns >= self.max_turns:
            self.truncate()

    def scores(self):
        left = [self.reserve[seat] + len(self.spaces_of(seat)) for seat in range(2)]
        return [self.tokens - count for count in reversed(left)]

    def group(self, space):
        owner = self.board[space].owner
        members = [space]
        for member in members:  # the list grows as we go
            for near in self.neighbours[member]:
                if near in self.board and self.board[near].owner == owner and near not in members:
                    members.append(near)
        return members

    def surrounded(self, group):
        # A group is as large as it can be, so any token next to it is an enemy.
        around = {near for member in group for near in self.neighbours[member]} - set(group)
        return all(near in self.board and self.board[near].back not in group for near in around)

    def remove_surrounded(self, seat):
        lost = [space for space in self.spaces_of(seat) if self.surrounded(self.group(space))]
        for space in lost:
            del self.board[space]


class QuedahMerchant(Kidd):
    """Phases: "place", "roll", "pick", "move", "rescue" and "over"."""

    def __init__(self, paths, max_turns=400, opening=1, all_laden="play_on", tokens=None):
        super().__init__(paths, 2, max_turns, tokens)
        self.opening = opening
        self.all_laden = all_laden
        self.phase = "place"
        self.roll = None
        self.picked = None  # the space of the token about to move
        self.rescuer = None  # the space from which a freed token is about to step
        self.moved_last = None

    def legal(self):
        if self.phase == "place":
            return self.placements(self.seat)
        if self.phase == "pick":
            return [f"@{space}" for space in self.movable(self.seat, self.roll)]
        if self.phase == "move":
            return [f"{source}>{target}" for source, target in self.moves(self.picked, self.roll)]
        if self.phase == "rescue":
            return [f"{self.rescuer}>{near}" for near in self.freed_steps(self.board, self.rescuer)]
        return []

    def can_arrive(self, board, token, source, target):
        """Whether `token`, which is not on `board`, may end its move with this step."""
        if target not in board:
            return True
        if token.laden or not enemy_from_behind(board, token.owner, source, target):
            return False
        if not board[target].laden:
            return True
        # Each link of a chain takes an enemy off the deck, so the recursion ends.
        after = {**board, target: Token(token.owner, source, laden=True)}
        return bool(self.freed_steps(after, target))

    def freed_steps(self, board, space):
        """Where a token freed by the capturer on `space` may go."""
        capturer = board[space]
        return [
            near
            for near in self.ways_on(space, capturer.back)
            if self.can_arrive(board, Token(capturer.owner), space, near)
        ]

    def moves(self, space, roll):
        others = without(self.board, space)
        return [
            (source, target)
            for source, target in self.last_steps(space, roll)
            if self.can_arrive(others, self.board[space], source, target)
        ]

    def movable(self, seat, roll):
        return [space for space in self.spaces_of(seat) if self.moves(space, roll)]

    def must_place(self, seat):
        has_fresh = any(self.board[space].back is None for space in self.spaces_of(seat))
        return not has_fresh and bool(self.placements(seat))

    def can_act(self, seat):
        return self.must_place(seat) or any(self.movable(seat, roll) for roll in DIE)

    def scores(self):
        return [self.prisoners(seat) for seat in range(2)]

    def prisoners(self, seat):
        return sum(self.board[space].laden for space in self.spaces_of(seat))

    def play(self, text):
        if self.phase == "place":
            self.place(text[1:])
            self.moved_last = self.seat
            self.end_turn()
        elif self.phase == "roll":
            self.roll = int(text.removeprefix("roll "))
            if self.movable(self.seat, self.roll):
                self.phase = "pick"
            else:
                self.place_or_end_turn()
        elif self.phase == "pick":
            self.picked = text[1:]
            self.phase = "move"
        elif self.phase == "move":
            self.arrive(self.board.pop(self.picked), *text.split(">"))
        else:
            self.arrive(Token(self.seat), *text.split(">"))

    def arrive(self, token, source, target):
        enemy = self.board.get(target)
        self.board[target] = Token(self.seat, source, laden=token.laden or enemy is not None)
        self.picked = self.rescuer = None
        self.moved_last = self.seat
        if enemy is not None and enemy.laden:
            self.rescuer = target
            self.phase = "rescue"
            return
        held = [self.prisoners(seat) for seat in (0, 1)]
        if max(held) == self.tokens or (self.all_laden == "majority" and sum(held) == self.tokens):
            self.turns += 1
            self.finish(self.seat if held[0] == held[1] else held.index(max(held)))
        else:
            self.place_or_end_turn()

    def place_or_end_turn(self):
        if self.must_place(self.seat):
            self.phase = "place"
        else:
            self.end_turn()

    def end_turn(self):
        self.turns += 1
        self.roll = None
        self.seat = 1 - self.seat
        in_opening = self.turns < 2 * self.opening
        if not in_opening and not self.can_act(0) and not self.can_act(1):
            self.finish(self.moved_last)
        elif self.turns >= self.max_turns:
            self.truncate()
        else:
            self.phase = "place" if in_opening else "roll"


class Madagascar(Kidd):
    """Phases: "choose", "move" and "over"."""

    def __init__(self, paths, players=2, max_turns=400, opening=1, tokens=None):
        super().__init__(paths, players, max_turns, tokens)
        self.opening = opening
        self.picked = None  # the space of the tower about to move

    def legal(self):
        if self.phase == "choose":
            return self.actions(self.seat)
        if self.phase == "move":
            return [f"{source}>{target}" for source, target in self.moves(self.picked)]
        return []

    def actions(self, seat):
        if self.turns < self.players * self.opening:
            return self.placements(seat)
        picks = [f"@{space}" for space in self.spaces_of(seat) if self.moves(space)]
        return self.placements(seat) + picks

    def scores(self):
        towers = [self.spaces_of(seat) for seat in range(self.players)]
        return [sum(self.board[space].height - 1 for space in spaces) for spaces in towers]

    def moves(self, space):
        tower = self.board[space]
        others = without(self.board, space)
        return [
            (source, target)
            for source, target in self.last_steps(space, tower.height)
            if target not in others or enemy_from_behind(others, tower.owner, source, target)
        ]

    def play(self, text):
        if self.phase == "move":
            source, target = text.split(">")
            height = self.board.pop(self.picked).height
            if target in self.board:
                height += self.board[target].height
            self.board[target] = Token(self.seat, source, height)
            self.picked = None
            self.end_turn()
        elif text.startswith("@"):
            self.picked = text[1:]
            self.phase = "move"
        else:
            self.place(text[1:])
            self.end_turn()

    def end_turn(self):
        self.turns += 1
        # The mover comes last, and goes again if everyone else is passed over.
        order = [(self.seat + ahead) % self.players for ahead in range(1, self.players + 1)]
        alive = [seat for seat in order if self.reserve[seat] or self.spaces_of(seat)]
        next_seat = next((seat for seat in order if self.actions(seat)), None)
        if len(alive) == 1:
            self.finish(alive[0])
        elif next_seat is None:
            self.finish(None)
        elif self.turns >= self.max_turns:
            self.truncate()
        else:
            self.seat = next_seat
            self.phase = "choose"
