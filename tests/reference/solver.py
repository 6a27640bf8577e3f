"""A plain solver for the plain Kidd games of two players, to check the compiled one.

It solves the game with no turn limit. `minimax` searches one that has a limit.
"""

import copy
import math
from collections import defaultdict


def after(game, move):
    child = copy.copy(game)
    child.board, child.reserve = dict(game.board), list(game.reserve)
    child.play(move)
    return child


def moves_of(game):
    return list(game.chance()) or game.legal()


def key_of(game):
    """All that the future depends on. The count matters only in the opening."""
    count = min(game.turns, 2 * getattr(game, "opening", 0))
    progress = [getattr(game, name, None) for name in ("roll", "picked", "rescuer")]
    board = frozenset(game.board.items())
    return board, *game.reserve, game.seat, game.phase, game.winner, count, *progress


class PlainSolution:
    """`games` has each position. `values` are player 0's, and `turns` are those to the end."""

    def __init__(self, start):
        start = copy.copy(start)
        start.max_turns = math.inf
        self.games, self.numbers, self.successors = [start], {key_of(start): 0}, []
        for game in self.games:  # the list grows as we go
            children = [after(game, move) for move in moves_of(game)]
            self.successors.append([(self._number(c), c.turns - game.turns) for c in children])
        self.values = [game.returns()[0] for game in self.games]
        self.turns = [0 if game.player is None else None for game in self.games]
        if any(game.player == "chance" for game in self.games):
            self._iterate()
        else:
            self._work_back()

    def _number(self, game):
        number = self.numbers.setdefault(key_of(game), len(self.games))
        if number == len(self.games):
            self.games.append(game)
        return number

    def _work_back(self):
        predecessors = defaultdict(list)
        for number, successors in enumerate(self.successors):
            for child, turns in successors:
                predecessors[child].append((number, turns))
        escapes = list(map(len, self.successors))
        due = defaultdict(list)  # the news that reaches a position, by the turns to the end
        for number, value in enumerate(self.values):
            for parent, turns in predecessors[number] if value else []:
                due[turns].append((parent, value))
        while due:
            distance = min(due)
            for number, value in due.pop(distance):
                escapes[number] -= 1
                wins = (value > 0) == (self.games[number].player == 0)
                if self.turns[number] is None and (wins or not escapes[number]):
                    self.values[number], self.turns[number] = value, distance
                    for parent, turns in predecessors[number]:
                        due[distance + turns].append((parent, value))

    def _iterate(self):
        choose = {0: max, 1: min, "chance": lambda values: sum(values) / len(values)}
        steps = [
            (number, choose[game.player], [child for child, _ in self.successors[number]])
            for number, game in enumerate(self.games)
            if game.player is not None
        ]
        while True:
            before = list(self.values)
            for number, best, children in reversed(steps):
                self.values[number] = best([self.values[child] for child in children])
            if max(abs(new - old) for new, old in zip(self.values, before, strict=True)) < 1e-10:
                return


def minimax(game, known):
    """Player 0's value in a game with no dice, by playing out every line to the turn limit."""
    if (key := (key_of(game), game.turns)) not in known:
        values = [minimax(after(game, move), known) for move in game.legal()]
        known[key] = (min if game.player else max)(values, default=game.returns()[0])
    return known[key]
