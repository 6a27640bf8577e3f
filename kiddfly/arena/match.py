"""Play one batch of an arena's games."""

import time
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.arena.schedule import Fixture, Played, Setup
from kiddfly.engine.rules import TERMINAL
from kiddfly.engine.streams import branch
from kiddfly.errors import IllegalActionError, IllegalInBatchError
from kiddfly.game import paying_for_wins
from kiddfly.policies import Decisions, Policy, load_policy
from kiddfly.policies.bot import is_compiled, turn_to_run
from kiddfly.policies.decisions import ask
from kiddfly.records import GameRecord
from kiddfly.running.episodes import Episodes, Indices
from kiddfly.running.fingerprints import extended
from kiddfly.state_batch import StateBatch
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.sharing import without_folders
from kiddfly.support.tuples import with_extras
from kiddfly.support.user_code import is_of_code


class _BadAnswer(IllegalInBatchError):
    """Told apart from an illegal action that a policy tried in its own search."""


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
    return _Referee(setup, match).play()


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


class _Referee:
    def __init__(self, setup: Setup, match: Match) -> None:
        self._match, self._setup = match, setup
        game, pool, count = setup.game, setup.pool, len(match.fixtures)
        self._policies = {n: load_policy(policy, pool) for n, policy in match.policies.items()}
        self._seatings = np.array([fixture.seating for fixture in match.fixtures])
        self._indices = np.array([setup.game_index(fixture) for fixture in match.fixtures])
        self._episodes = episodes = Episodes(pool, count, record=True)
        self._places = setup.places(deals := [deal for deal, _ in match.fixtures])
        starts = None if match.starts is None else StateBatch(pool, match.starts, self._places)
        episodes.deal(episodes.everyone, setup.seed, deals)
        episodes.start(episodes.everyone, positions=starts)
        self._for_wins = paying_for_wins(pool)
        self._players, self._steps = episodes.report.players, 0
        labels = np.array([setup.seed_label(fixture) for fixture in match.fixtures])
        self._streams = branch(episodes.games.slots["opponents"].copy(), labels)
        self._fingerprints = np.zeros(count, np.uint64)
        self._seconds = np.zeros((count, game.num_players))
        self._decisions = np.zeros((count, game.num_players), np.int64)
        self._report = MatchReport()
        self._warm_up()

    def _warm_up(self) -> None:
        """So that compiling is not counted as a policy's thinking."""
        nothing = self._episodes.states(self._episodes.everyone[:0])
        for policy in self._policies.values():
            if is_compiled(policy):
                policy(Decisions(nothing))
            else:
                nothing.observe()
                nothing.legal_actions_mask()

    def play(self) -> MatchReport:
        live, actions = self._episodes.everyone, np.empty(len(self._players), np.int64)
        while True:
            checkpoint()
            # How a random opening came to its position makes no difference to the game.
            so_far = self._fingerprints[live] * (self._steps > self._setup.random_opening)
            self._fingerprints[live] = extended(so_far, self._episodes.games.states, live)
            is_over = self._players[live] == TERMINAL
            for row in live[is_over].tolist():
                self._finish(row)
            if not (live := live[~is_over]).size:
                return self._report
            if self._steps < self._setup.random_opening:
                actions[live] = self._episodes.random_actions(live)
            else:
                to_move = self._seatings[live, self._players[live]]
                for number in self._policies:
                    rows = live[to_move == number]
                    if rows.size and not self._decide(number, rows, actions):
                        return self._report
            self._episodes.play(live, actions[live])
            self._steps += 1

    def _ask(self, number: int, rows: Indices) -> tuple[NDArray[np.int64], float]:
        policy = self._policies[number]
        seeds = branch(self._streams[rows], np.full(len(rows), self._steps))
        decisions = Decisions(self._episodes.states(rows), seeds, self._indices[rows])
        with turn_to_run(policy):
            began = time.perf_counter()
            answers = ask(policy, decisions)
            seconds = time.perf_counter() - began
        try:
            return self._episodes.checked(rows, answers), seconds
        except IllegalInBatchError as error:
            raise _BadAnswer(error.index, error.complaint) from None
        except IllegalActionError as error:
            raise _BadAnswer(int(rows[0]), str(error)) from None

    def _decide(self, number: int, rows: Indices, actions: NDArray[np.int64]) -> bool:
        try:
            actions[rows], seconds = self._ask(number, rows)
        except (Exception, SystemExit) as error:
            self._blame(number, rows, error)
            return False
        seats = self._players[rows]
        self._decisions[rows, seats] += 1
        self._seconds[rows, seats] += seconds / len(rows)
        return True

    def _blame(self, number: int, rows: Indices, error: BaseException) -> None:
        """An exception does not say which game caused it, so ask about each one alone."""
        culprit = error.index if isinstance(error, _BadAnswer) else None
        for row in rows.tolist() if culprit is None else []:
            try:
                self._ask(number, np.array([row], np.int64))
            except (Exception, SystemExit) as alone:
                culprit, error = row, alone
                break
        if isinstance(error, _BadAnswer):
            complaint, trace = f"played illegally: {error.complaint}", ""
        else:
            complaint, trace = f"raised {error!r}", "".join(traceback.format_exception(error))
        if culprit is None:
            culprit, complaint = int(rows[0]), f"{complaint} (on a batch, but on no game alone)"
        name = self._setup.policies[number]
        record = self._record(
            culprit, f"Here {self._setup.labels[name]} {without_folders(complaint)}."
        )
        self._report.mishap = Mishap(name, complaint, trace, record)

    def _finish(self, row: int) -> None:
        fixture = self._match.fixtures[row]
        by_seat = (self._episodes.games.paid[row], self._decisions[row], self._seconds[row])
        returns, decisions, seconds = (tuple(values.tolist()) for values in by_seat)
        truncated = bool(self._episodes.report.truncated[row])
        played = Played(*fixture, truncated, returns, decisions, seconds)
        scores = tuple(self._episodes.report.scores[row].tolist())
        # The same moves in another game of the pool are not a repeat.
        place = int(self._setup.pool.first_places[self._places[row]])
        fingerprint = f"{int(self._fingerprints[row]) ^ place:016x}"
        if self._for_wins is not self._setup.pool:
            final = self._episodes.games.states[row : row + 1], self._places[row : row + 1]
            outcomes = StateBatch(self._for_wins, *final).returns()[0]
            played = with_extras(played, outcomes=tuple(outcomes.tolist()))
        self._report.played.append(with_extras(played, scores=scores, fingerprint=fingerprint))
        if self._match.wants_records:
            self._report.records[fixture] = self._record(row)

    def _record(self, row: int, remark: str = "") -> GameRecord:
        note = self._setup.note_of(self._match.fixtures[row].seating)
        return self._episodes.record(row).with_note(f"{note} {remark}".strip())
