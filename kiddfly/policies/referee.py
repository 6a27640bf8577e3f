"""The one loop in which policies play games: as opponents, in rollouts, the arena and training."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.core.decisions import Decisions, unchecked_decisions
from kiddfly.core.episodes import Episodes, Indices
from kiddfly.core.game import Pool
from kiddfly.engine.rules import TERMINAL
from kiddfly.engine.streams import OPPONENT_DRAW, next_seed, seeds_for
from kiddfly.errors import IllegalActionError, IllegalInBatchError, InputError
from kiddfly.policies.bot import RANDOM
from kiddfly.policies.interface import BasePolicy, Policy
from kiddfly.policies.names import name_of, portable, resolve
from kiddfly.support.arrays import byte_rows
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.pickling import Pickled

Numbers = NDArray[np.int64]
CALLER, AT_RANDOM = -1, -2
"""Who decides, where no policy does. A random action comes from the episode's own stream."""

_FINGERPRINT_FACTOR = np.uint64(0x100000001B3)  # FNV's


class IllegalAnswerError(IllegalActionError):
    """A policy's answer in a `slot`, as opposed to what it may have tried in its own search."""

    def __init__(self, message: str, slot: int = 0, complaint: str = "") -> None:
        super().__init__(message)
        self.slot, self.complaint = slot, complaint


class Referee:
    """It asks policies for the decisions of some `episodes`, checks their answers and plays them.

    `choosers` is given slots in which a player is to move. For each it gives the number of one of
    the `policies`, or CALLER, or AT_RANDOM. Messages call the policies by their `titles`.
    """

    def __init__(
        self,
        episodes: Episodes,
        policies: Sequence[BasePolicy],
        titles: Sequence[str],
        choosers: Callable[[Indices], Numbers],
    ) -> None:
        self.episodes, self.policies = episodes, policies
        self._titles, self._choosers = titles, choosers
        self.game_index = episodes.everyone
        """What `Decisions` call each slot's game."""

    def rounds(self) -> Iterator[tuple[Indices, Numbers]]:
        """Play until every game is over or waits for the caller.

        A round is one decision in each of the others. It yields those slots and their actions.
        """
        episodes, live = self.episodes, self.episodes.everyone
        while True:
            checkpoint()
            live = live[episodes.report.players[live] != TERMINAL]
            choosers = self._choosers(live)
            if CALLER in (numbers := set(choosers.tolist())):
                live, choosers = live[choosers != CALLER], choosers[choosers != CALLER]
            if not live.size:
                return
            actions = np.empty(len(live), np.int64)
            for number in sorted(numbers - {CALLER}):
                rows = choosers == number
                actions[rows] = self.ask(number, live[rows])
            episodes.play(live, actions)
            yield live, actions

    def play(self) -> None:
        for _ in self.rounds():
            pass

    def ask(self, number: int, slots: Indices) -> Numbers:
        """That chooser's legal action in each of these slots."""
        if number == AT_RANDOM:
            return self.episodes.random_actions(slots)
        episodes, title = self.episodes, self._titles[number]
        states, players = episodes.states(slots), episodes.report.players[slots]
        decisions = unchecked_decisions(states, players, self.seeds(slots), self.game_index[slots])
        answers = self._call(self.policies[number], slots, decisions)
        try:
            return episodes.checked(slots, answers)
        except IllegalInBatchError as error:
            raise IllegalAnswerError(f"{title}: {error}", error.index, error.complaint) from None
        except IllegalActionError as error:
            raise IllegalAnswerError(f"{title}: {error}", int(slots[0]), str(error)) from None

    def _call(self, policy: BasePolicy, slots: Indices, decisions: Decisions) -> Any:
        return policy(decisions)

    def seeds(self, slots: Indices) -> NDArray[np.uint64]:
        """They are those that a bot gets inside the compiled step."""
        streams = self.episodes.games.slots["opponents"]
        seeds, streams[slots] = next_seed(streams[slots])
        return np.asarray(seeds)


class WholeGames(Referee):
    """It plays each of the `episodes` to its end, and may run beside others on threads.

    `seating` has the chooser of each seat of each game. First come `opening` random decisions.

    Attributes:
        decisions: `[n, players]`, how many each seat has made since the opening.
        seconds: `[n, players]`, how long those took.
    """

    def __init__(
        self,
        episodes: Episodes,
        policies: Sequence[BasePolicy],
        titles: Sequence[str],
        seating: ArrayLike,
        opening: ArrayLike = 0,
    ) -> None:
        shape = episodes.games.paid.shape
        super().__init__(episodes, policies, titles, self._seated)
        self._seating = np.broadcast_to(seating, shape)
        self.decisions, self.seconds = np.zeros(shape, np.int64), np.zeros(shape)
        episodes.play_at_random(opening)
        self._weights = seeds_for(0, np.arange(episodes.games.states.itemsize))
        self._paths = self._hashes(episodes.everyone)
        nothing = episodes.everyone[:0]
        for policy in policies:  # so that compiling is not counted as thinking
            policy.warm_up(Decisions(episodes.states(nothing)))

    def fingerprints(self) -> NDArray[np.uint64]:
        """`[n]`, a hash of the positions since the opening, to know a repeated game by.

        The same moves in another game of the pool are not a repeat.
        """
        episodes = self.episodes
        games = episodes.pool.first_places[episodes.places(episodes.everyone)]
        return self._paths ^ games.view(np.uint64)

    def _seated(self, slots: Indices) -> Numbers:
        choosers: Numbers = self._seating[slots, self.episodes.report.players[slots]]
        return choosers

    def _hashes(self, slots: Indices) -> NDArray[np.uint64]:
        positions = byte_rows(self.episodes.games.states)[slots].view(np.uint8)
        return positions @ self._weights

    def rounds(self) -> Iterator[tuple[Indices, Numbers]]:
        players = self.episodes.report.players
        movers = players.copy()
        for slots, actions in super().rounds():
            self.decisions[slots, movers[slots]] += 1
            movers[:], old = players, self._paths[slots]
            mixed = (old ^ old >> np.uint64(32)) * _FINGERPRINT_FACTOR
            self._paths[slots] = mixed + self._hashes(slots)
            yield slots, actions

    def _call(self, policy: BasePolicy, slots: Indices, decisions: Decisions) -> Any:
        seats = self.episodes.report.players[slots]
        with policy.lock():
            began = time.perf_counter()
            answers = policy(decisions)
            self.seconds[slots, seats] += (time.perf_counter() - began) / len(slots)
        return answers


Opponent: TypeAlias = str | Policy | None
OneOrMore: TypeAlias = Opponent | Sequence[Opponent]


class _Entry(NamedTuple):
    name: str | None
    given: Opponent
    """As it is pickled."""
    policy: BasePolicy | None


def is_list(opponent: OneOrMore) -> bool:
    """A policy may be a NamedTuple."""
    return isinstance(opponent, list | tuple) and not callable(opponent)


def as_list(opponent: Any) -> list[Opponent]:
    if not is_list(opponent):
        return [opponent]
    if not opponent:
        raise InputError("a list of opponents needs at least one")
    return list(opponent)


def _entry_of(given: Opponent, pool: Pool) -> _Entry:
    if given is None:
        return _Entry(None, None, None)
    policy = resolve(given, pool)
    return _Entry(name_of(given), portable(given, policy), policy)


class Opponents(Pickled):
    """Who is drawn for new episodes, and who plays in each of `count` slots. None is nobody."""

    def __init__(self, pool: Pool, count: int, opponent: OneOrMore) -> None:
        self._pool = pool
        self._entries = [_entry_of(given, pool) for given in as_list(opponent)]
        self._drawable = len(self._entries)
        """So many come first. The others have been replaced, and only finish their episodes."""
        self.playing = np.zeros(count, np.int64)

    def replace(self, opponent: OneOrMore) -> None:
        fresh = [_entry_of(given, self._pool) for given in as_list(opponent)]
        busy, places = np.unique(self.playing, return_inverse=True)
        self._entries = [*fresh, *[self._entries[place] for place in busy]]
        self._drawable, self.playing = len(fresh), len(fresh) + places

    @property
    def has_anyone(self) -> bool:
        return any(entry.policy is not None for entry in self._entries)

    @property
    def policies(self) -> list[BasePolicy]:
        """What `playing` counts. Nobody is never asked, and `random` stands in."""
        return [RANDOM if entry.policy is None else entry.policy for entry in self._entries]

    def drawable_names(self) -> list[str | None]:
        return [entry.name for entry in self._entries[: self._drawable]]

    def names(self) -> list[str | None]:
        return [self._entries[place].name for place in self.playing.tolist()]

    def draw(self, episodes: Episodes, chosen: Indices, ahead: int = 0) -> None:
        """For the episodes that have just begun in these slots, or those so many `ahead`."""
        count = self._drawable
        self.playing[chosen] = count > 1 and episodes.draws(chosen, OPPONENT_DRAW, count, ahead)

    def referee(
        self, episodes: Episodes, seats: Numbers, random_left: Numbers | None = None
    ) -> Referee:
        """It plays all but the learner's `seats`, and at random in games that have `random_left`.

        Those two, and the draws, may change between its rounds.
        """
        is_present = np.array([entry.policy is not None for entry in self._entries])

        def choosers(slots: Indices) -> Numbers:
            playing = self.playing[slots]
            is_theirs = is_present[playing] & (episodes.report.players[slots] != seats[slots])
            found = np.where(is_theirs, playing, CALLER)
            return found if random_left is None else np.where(random_left[slots], AT_RANDOM, found)

        titles = [f"the opponent {entry.name}" for entry in self._entries]
        return Referee(episodes, self.policies, titles, choosers)

    def _to_pickle(self) -> dict[str, Any]:
        entries = [(entry.name, entry.given) for entry in self._entries]
        drawn = {"drawable": self._drawable, "playing": self.playing.tolist()}
        return {"pool": self._pool, "entries": entries, **drawn}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        self._pool, self._drawable = Pool(contents["pool"]), contents["drawable"]
        self.playing = np.array(contents["playing"], np.int64)
        self._entries = [
            _entry_of(given, self._pool)._replace(name=name) for name, given in contents["entries"]
        ]
