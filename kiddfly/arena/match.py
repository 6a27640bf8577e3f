"""Play one batch of an arena's games."""

import traceback
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.arena.played import Played
from kiddfly.arena.results import ArenaResult
from kiddfly.arena.schedule import Fixture, Setup
from kiddfly.core.episodes import Indices, first_episodes
from kiddfly.core.game import StateBatch
from kiddfly.core.loading import paying_for_wins
from kiddfly.core.records import GameRecord
from kiddfly.engine.rules import TERMINAL
from kiddfly.engine.streams import branch
from kiddfly.policies import Policy
from kiddfly.policies.names import resolve
from kiddfly.policies.referee import IllegalAnswerError, WholeGames
from kiddfly.support.sharing import without_folders
from kiddfly.support.user_code import is_of_code


class Match(NamedTuple):
    """It holds no game, since a worker is given the setup once for all its matches."""

    policies: Mapping[int, str | Policy]
    fixtures: list[Fixture]
    starts: NDArray[Any] | None
    """A state's record for each fixture, or None for the game's own start."""
    wants_records: bool


class PolicyError(RuntimeError):
    """A policy raised an exception or chose an illegal action during `arena` or `compare`.

    It is a subclass of RuntimeError, and not of InputError.

    Attributes:
        policy: The name of the policy that failed.
        record: The `GameRecord` of the game, up to the decision at which the policy failed.
        result: An `ArenaResult` with the games that were finished.
    """

    policy: str
    record: GameRecord
    result: ArenaResult


def _policy_error(policy: str, complaint: str, record: GameRecord) -> PolicyError:
    """The league adds its result."""
    error = PolicyError(f"the policy {policy} {complaint}")
    error.policy, error.record = policy, record
    return error


class MatchReport(NamedTuple):
    played: list[Played]
    records: dict[Fixture, GameRecord]
    error: PolicyError | None


def play_match(setup: Setup, match: Match) -> MatchReport:
    return _MatchReferee(setup, match).report()


def report_death(setup: Setup, match: Match, cause: str) -> MatchReport:
    """A dead worker cannot say which game or policy killed it, but built-in ones do not crash."""
    names = [setup.policies[number] for number in match.policies]
    name = " or ".join([name for name in names if is_of_code(setup.digests.get(name))] or names)
    first, last = (setup.game_index(match.fixtures[row]) for row in (0, -1))
    complaint = f"was playing games {first} to {last} when {cause}"
    game = setup.game_of(match.fixtures[0].deal)
    record = GameRecord(game, (), note=without_folders(f"The policy {name} {complaint}."))
    return MatchReport([], {}, _policy_error(name, complaint, record))


class _PolicyFailed(Exception):
    """It has the policy's number and the slots that it was asked about, and its error as cause."""


class _MatchReferee(WholeGames):
    def __init__(self, setup: Setup, match: Match) -> None:
        self._match, self._setup = match, setup
        pool, fixtures, numbers = setup.pool, match.fixtures, list(match.policies)
        self._places = setup.places(deals := [deal for deal, _ in fixtures])
        starts = None if match.starts is None else StateBatch(pool, match.starts, self._places)
        episodes = first_episodes(pool, setup.seed, deals, starts, record=True)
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
        error = None
        try:
            self.play()
        except _PolicyFailed as failure:
            number, slots = failure.args
            error = self._blame(number, slots, failure.__cause__)
        over = np.flatnonzero(self.episodes.report.players == TERMINAL).tolist()
        wanted = over if self._match.wants_records else []
        records = {self._match.fixtures[slot]: self._record(slot) for slot in wanted}
        return MatchReport(self._played(over), records, error)

    def _blame(self, number: int, slots: Indices, error: Any) -> PolicyError:
        """An exception does not say which game caused it, so ask about each one alone."""
        culprit = error.slot if isinstance(error, IllegalAnswerError) else None
        for slot in slots.tolist() if culprit is None else []:
            try:
                self.ask(number, np.array([slot], np.int64))
            except _PolicyFailed as alone:
                culprit, error = slot, alone.__cause__
                break
        is_illegal = isinstance(error, IllegalAnswerError)
        complaint = f"played illegally: {error.complaint}" if is_illegal else f"raised {error!r}"
        if culprit is None:
            culprit, complaint = int(slots[0]), f"{complaint} (on a batch, but on no game alone)"
        name = self._names[number]
        remark = f"Here {self._setup.labels[name]} {without_folders(complaint)}."
        failure = _policy_error(name, complaint, self._record(culprit, remark))
        if not is_illegal:
            failure.add_note("".join(traceback.format_exception(error)))
        return failure

    def _played(self, over: list[int]) -> list[Played]:
        pool, games, report = self._setup.pool, self.episodes.games, self.episodes.report
        fingerprints, outcomes = self.fingerprints(), None
        if (for_wins := paying_for_wins(pool)) is not pool:
            outcomes = StateBatch(for_wins, games.states, self._places).returns()
        return [
            Played(
                *self._match.fixtures[slot],
                truncated=bool(report.truncated[slot]),
                returns=tuple(games.paid[slot].tolist()),
                decisions=tuple(self.decisions[slot].tolist()),
                seconds=tuple(self.seconds[slot].tolist()),
                scores=tuple(report.scores[slot].tolist()),
                fingerprint=f"{fingerprints[slot]:016x}",
                outcomes=None if outcomes is None else tuple(outcomes[slot].tolist()),
            )
            for slot in over
        ]

    def _record(self, slot: int, remark: str = "") -> GameRecord:
        note = self._setup.note_of(self._match.fixtures[slot].seating)
        return self.episodes.record(slot).with_note(f"{note} {remark}".strip())
