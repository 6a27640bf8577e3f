"""Make the test suites on which `kiddfly grade` grades policies in the full games.

    python -m benchmarks.suites loyal_captain_v0
    python -m benchmarks.suites madagascar_v0

Bots play each other, and each game gives at most one position, so that the positions are
independent. In each the choice matters, and the value of every move is proved.
"""

import argparse
import itertools
import json
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

import kiddfly
from kiddfly.exact import solve
from kiddfly.exact.suites import FORMAT, KIND
from kiddfly.policies import Decisions, load_policy

BOTS = ["greedy", "alphabeta:2", "alphabeta:4", "mcts:100"]
RANDOM_DECISIONS, GAMES_AT_ONCE, SIZE = 4, 100, 1200

LOYAL_CAPTAIN_GAMES, LAST_TURNS, MOST_MOVES = 24_000, 19, 6
# How many positions go on to each depth, of those with a win proved and again of those without.
# Two more turns cost about six times as much.
BUDGETS, DEEPEST = {9: 7000, 11: 2500, 13: 1200, 15: 600, 17: 200}, 18
MADAGASCAR_GAMES, FOUR_TOWER_ENDGAMES = 12_800, 12


class Proved(NamedTuple):
    game_number: int
    state: kiddfly.State
    values: dict[int, float]
    turns: int | None


def bot_games(game: kiddfly.Game, count: int) -> Iterator[kiddfly.StateBatch]:
    """Each game's positions, from the first to the last. All pairs of bots take turns."""
    pairs = itertools.cycle(itertools.product(BOTS, repeat=2))
    for first, pair in zip(range(0, count, GAMES_AT_ONCE), pairs, strict=False):
        states, history = game.states(GAMES_AT_ONCE), []
        while not states.is_terminal().all():
            history.append(states.take())
            movers, step = states.current_player(), len(history)
            for seat, name in enumerate(pair if step > RANDOM_DECISIONS else ["random"] * 2):
                rows = np.flatnonzero(movers == seat)
                decisions = Decisions(states.take(rows), 1000 * (first + rows) + step)
                states.apply(load_policy(name, game)(decisions), rows)
        lengths = np.sum([~earlier.is_terminal() for earlier in history], axis=0)
        timeline = game.states(GAMES_AT_ONCE * (len(history) + 1))
        places = np.arange(len(timeline)).reshape(-1, GAMES_AT_ONCE)
        for step, batch in enumerate([*history, states]):
            timeline.copy(None, places[step], origin=batch)
        yield from (timeline.take(places[: length + 1, row]) for row, length in enumerate(lengths))


class Search:
    """A Loyal Captain position whose moves are searched ever deeper, until all are proved."""

    def __init__(self, game_number: int, state: kiddfly.State) -> None:
        self.game_number, self.state = game_number, state
        self.open = {action: state.child(action) for action in state.legal_actions()}
        self.values: dict[int, float] = {}
        self.turns: int | None = None
        for action, child in list(self.open.items()):
            if child.is_terminal():
                self.settle(action, child.returns()[state.current_player()], 0)

    def settle(self, action: int, value: float, depth: int) -> None:
        del self.open[action]
        self.values[action] = value
        if value > 0 and self.turns is None:
            self.turns = depth + 1

    def is_promising(self, depth: int) -> bool:
        """A deep search is worth its time only if few moves are left to prove."""
        return depth < 6 or len(self.open) <= 3 or (depth < 10 and -1 in self.values.values())

    def replies(self) -> int:
        return sum(len(child.legal_actions()) for child in self.open.values())


def cheapest(searches: list[Search], count: int) -> list[Search]:
    """Deep wins are scarce, so the positions that may yet have one get a share of their own."""
    kinds = [[s for s in searches if (s.turns is None) == unproved] for unproved in (True, False)]
    return [search for kind in kinds for search in sorted(kind, key=Search.replies)[:count]]


def deepen(searches: list[Search], depth: int) -> None:
    """Alpha-beta proves a result only if it is forced within the depth, whatever the replies."""
    moves = [(search, action) for search in searches for action in search.open]
    game = searches[0].state.game
    children = game.states(len(moves))
    for row, (search, action) in enumerate(moves):
        children[row] = search.open[action]
    found = load_policy(f"alphabeta:{depth}", game).analyse(Decisions(children, 0))
    for row in np.flatnonzero(found.proved):
        search, action = moves[row]
        search.settle(action, -found.values[row, 0].item(), depth)


def loyal_captain(game: kiddfly.Game) -> Iterator[Proved]:
    """Bots end its games on a crowded deck, far too large to solve, so the proofs are searches."""
    searches = [
        Search(number, states[-1 - back])
        for number, states in enumerate(bot_games(game, LOYAL_CAPTAIN_GAMES))
        for back in range(1, min(LAST_TURNS + 1, len(states)), 2)
        if not states[-1].is_truncated()
        and 1 < len(states[-1 - back].legal_actions()) <= MOST_MOVES
    ]
    for depth in range(1, DEEPEST + 1):
        chosen = [search for search in searches if search.is_promising(depth)]
        chosen = cheapest(chosen, BUDGETS[depth]) if depth in BUDGETS else chosen
        deepen(chosen, depth)
        finished = [s for s in chosen if not s.open and len(set(s.values.values())) > 1]
        yield from (Proved(s.game_number, s.state, s.values, s.turns) for s in finished if s.turns)
        searches = [search for search in chosen if search.open]
        print(f"depth {depth}: {len(finished):,} of {len(chosen):,} proved", flush=True)


def madagascar(game: kiddfly.Game) -> Iterator[Proved]:
    """Its endgames are solved: all of three towers, and the commonest of four."""
    endgames = defaultdict(list)
    for number, states in enumerate(bot_games(game, MADAGASCAR_GAMES)):
        parts = game.split_observation(states.observe(player=0))
        towers = parts["tokens"].sum(axis=(1, 2))
        for count in (3, 4):
            is_such = (towers == count) & ~parts["reserve"].any(axis=1) & ~states.is_terminal()
            if is_such.any():
                row = is_such.argmax()
                is_owner = parts["tokens"][row, :2].reshape(2, 3, -1).any(axis=1)
                heights = sorted(
                    tuple(sorted(parts["heights"][row, own].tolist())) for own in is_owner
                )
                endgames[count, *heights].append((number, states.take(is_such)))
    by_frequency = sorted(endgames, key=lambda kind: (kind[0], -len(endgames[kind])))
    small = sum(kind[0] == 3 for kind in endgames)
    for kind in by_frequency[: small + FOUR_TOWER_ENDGAMES]:
        print(f"heights {kind[1:]}: {len(endgames[kind])} games", flush=True)
        yield from solved(endgames[kind])


def solved(endgames: list[tuple[int, kiddfly.StateBatch]]) -> Iterator[Proved]:
    solution = solve(endgames[0][1][0])
    for number, states in endgames:
        for state in states:
            try:
                values = solution.action_values(state)
            except kiddfly.InputError:  # it cannot be reached from the first game's endgame
                continue
            if len(set(values.values())) > 1:
                yield Proved(number, state, values, solution.turns_to_end(state))


def balanced(candidates: Iterable[Proved]) -> list[Proved]:
    """Take from each depth in turn, the scarcest first, and never twice from one game."""
    by_depth = defaultdict(list)
    for found in candidates:
        by_depth[found.turns and (found.turns - 1).bit_length()].append(found)
    rng, chosen, seen = random.Random(0), {}, set()
    piles = [rng.sample(pile, len(pile)) for pile in sorted(by_depth.values(), key=len)]
    while len(chosen) < SIZE and (piles := list(filter(None, piles))):
        for pile in piles:
            while pile and len(chosen) < SIZE:
                found = pile.pop()
                board = [f for f in found.state.to_text().split() if not f.startswith("turns=")]
                if found.game_number not in chosen and (key := " ".join(board)) not in seen:
                    chosen[found.game_number] = found
                    seen.add(key)
                    break
    return sorted(chosen.values(), key=lambda found: (found.turns is None, found.turns or 0))


def write(game: kiddfly.Game, suite: list[Proved]) -> None:
    header = {
        "kind": KIND,
        "format": FORMAT,
        "game": game.id,
        "options": game.plain_options,
    }
    entries = [
        {
            "position": state.to_text(),
            "turns_to_end": turns,
            "values": {state.action_to_string(a): round(values[a]) for a in sorted(values)},
        }
        for _, state, values, turns in suite
    ]
    lines = ",\n".join(json.dumps(entry, separators=(",", ":")) for entry in entries)
    path = game.definition.suites / f"{game.id}_2p.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'{json.dumps(header)[:-1]}, "positions": [\n{lines}\n]}}\n')
    print(f"{path}: {len(suite):,} positions")


def main() -> None:
    provers = {"loyal_captain_v0": loyal_captain, "madagascar_v0": madagascar}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=provers)
    game = kiddfly.load_game(parser.parse_args().game)
    write(game, balanced(provers[game.id](game)))


if __name__ == "__main__":
    main()
