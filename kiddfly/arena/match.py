"""Play one batch of an arena's games."""

import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.arena.schedule import Fixture, Played, Setup
from kiddfly.core.episodes import Episodes, Indices
from kiddfly.core.game import StateBatch
from kiddfly.core.loading import paying_for_wins
from kiddfly.core.records import GameRecord
from kiddfly.engine.rules import TERMINAL
from kiddfly.engine.streams import branch
from kiddfly.policies import Policy
from kiddfly.policies.names import resolve
from kiddfly.policies.referee import IllegalAnswerError, WholeGames
from kiddfly.support.sharing import without_folders
from kiddfly.support.tuples import with_extras
from kiddfly.support.user_code import is_of_code


class Match(NamedTuple):
    """It holds no game, since a worker is given the setup once for all its matches."""

    policies: Mapping[int, str | Policy]
    fixtures: list[Fixture]
    starts: NDArray[Any] | None
    """A state's record for each fixture, or None for the game's own start."""
    wants_records: bool


class Mishap(NamedTuple):
    policy: str
    complaint: str
    traceback: str
    record: GameRecord


@dataclass
class MatchReport:
    played: list[Played] = field(default_factory=list)
    records: dict[Fixture, GameRecord] = field(default_factory=dict)
    mishap: Mishap | None = None


def play_match(setup: Setup, match: Match) -> MatchReport:
    return _MatchReferee(setup, match).report()


def report_death(setup: Setup, match: Match, cause: str) -> MatchReport:
    """A dead worker cannot say which game or policy killed it, but built-in ones do not crash."""
    names = [setup.policies[number] for number in match.policies]
    digests = dict(setup.digests)
    name = " or ".join([name for name in names if is_of_code(digests.get(name))] or names)
    first, last = (setup.game_index(match.fixtures[row]) for row in (0, -1))
    complaint = f"was playing games {first} to {last} when {cause}"
    game = setup.game_of(match.fixtures[0].deal)
    record = GameRecord(game, (), note=without_folders(f"The policy {name} {complaint}."))
    return MatchReport(mishap=Mishap(name, complaint, "", record))


class _PolicyFailed(Exception):
    """It has the policy's number and the slots that it was asked about, and its error as cause."""


class _MatchReferee(WholeGames):
    def __init__(self, setup: Setup, match: Match) -> None:
        self._match, self._setup = match, setup
        pool, fixtures, numbers = setup.pool, match.fixtures, list(match.policies)
        episodes = Episodes(pool, len(fixtures), record=True)
        self._places = setup.places(deals := [deal for deal, _ in fixtures])
        starts = None if match.starts is None else StateBatch(pool, match.starts, self._places)
        episodes.deal(episodes.everyone, setup.seed, deals)
        episodes.start(episodes.everyone, positions=starts)
        policies = [resolve(policy, pool) for policy in match.policies.values()]
        seating = [list(map(numbers.index, fixture.seating)) for fixture in fixtures]
        self._names = [setup.policies[number] for number in numbers]
        super().__init__(episodes, policies, self._names, seating, setup.random_opening)
        self.game_index = np.array([setup.game_index(fixture) for fixture in fixtures])
        labels = np.array([setup.seed_label(fixture) for fixture in fixtures])
        self._streams = branch(episodes.games.slots["opponents"].copy(), labels)

    def seeds(self, slots: Indices) -> NDArray[np.uint64]:
        """The seatings of a deal share its dice, but not these. Asking again gives the same."""
        steps = self._setup.random_opening + self.decisions[slots].sum(axis=1)
        seeds: NDArray[np.uint64] = branch(self._streams[slots], steps)
        return seeds

    def ask(self, number: int, slots: Indices) -> NDArray[np.int64]:
        try:
            return super().ask(number, slots)
        except (Exception, SystemExit) as error:
            raise _PolicyFailed(number, slots) from error

    def report(self) -> MatchReport:
        mishap = None
        try:
            self.play()
        except _PolicyFailed as failure:
            number, slots = failure.args
            mishap = self._blame(number, slots, failure.__cause__)
        over = np.flatnonzero(self.episodes.report.players == TERMINAL).tolist()
        wanted = over if self._match.wants_records else []
        records = {self._match.fixtures[slot]: self._record(slot) for slot in wanted}
        return MatchReport(self._played(over), records, mishap)

    def _blame(self, number: int, slots: Indices, error: Any) -> Mishap:
        """An exception does not say which game caused it, so ask about each one alone."""
        culprit = error.slot if isinstance(error, IllegalAnswerError) else None
        for slot in slots.tolist() if culprit is None else []:
            try:
                self.ask(number, np.array([slot], np.int64))
            except _PolicyFailed as alone:
                culprit, error = slot, alone.__cause__
                break
        if isinstance(error, IllegalAnswerError):
            complaint, trace = f"played illegally: {error.complaint}", ""
        else:
            complaint, trace = f"raised {error!r}", "".join(traceback.format_exception(error))
        if culprit is None:
            culprit, complaint = int(slots[0]), f"{complaint} (on a batch, but on no game alone)"
        name = self._names[number]
        remark = f"Here {self._setup.labels[name]} {without_folders(complaint)}."
        return Mishap(name, complaint, trace, self._record(culprit, remark))

    def _played(self, over: list[int]) -> list[Played]:
        pool, games, report = self._setup.pool, self.episodes.games, self.episodes.report
        for_wins = paying_for_wins(pool)
        outcomes = StateBatch(for_wins, games.states, self._places).returns()
        # The same moves in another game of the pool are not a repeat.
        fingerprints = self.fingerprints ^ pool.first_places[self._places].view(np.uint64)

        def of(slot: int) -> Played:
            by_seat = [
                tuple(each[slot].tolist()) for each in (games.paid, self.decisions, self.seconds)
            ]
            return with_extras(
                Played(*self._match.fixtures[slot], bool(report.truncated[slot]), *by_seat),
                scores=tuple(report.scores[slot].tolist()),
                fingerprint=f"{fingerprints[slot]:016x}",
                outcomes=None if for_wins is pool else tuple(outcomes[slot].tolist()),
            )

        return list(map(of, over))

    def _record(self, slot: int, remark: str = "") -> GameRecord:
        note = self._setup.note_of(self._match.fixtures[slot].seating)
        return self.episodes.record(slot).with_note(f"{note} {remark}".strip())
