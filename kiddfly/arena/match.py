"""Play one batch of an arena's games."""

import threading
import time
import traceback
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.arena.schedule import Fixture, Played, Setup
from kiddfly.engine.slots import CARRY_ON
from kiddfly.engine.streams import branch
from kiddfly.envs.batch import BatchEnv
from kiddfly.envs.logbook import Log
from kiddfly.errors import IllegalActionError, IllegalInBatchError
from kiddfly.policies import Decisions, Policy, load_policy
from kiddfly.policies.bot import Bot
from kiddfly.records import GameRecord
from kiddfly.support.parallel import Stop

# A user's policy may not be safe on two threads, so only one is ever inside any of them.
_PYTHON_POLICIES = threading.RLock()


class _BadAnswer(IllegalInBatchError):
    """Told apart from an illegal action that a policy tried in its own search."""


class Match(NamedTuple):
    setup: Setup
    policies: Mapping[int, str | Policy]
    fixtures: list[Fixture]
    wants_records: bool
    stop: Stop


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


def play_match(match: Match) -> MatchReport:
    return _Table(match).play()


class _Table:
    def __init__(self, match: Match) -> None:
        self._match, self._setup = match, match.setup
        game, count = match.setup.game, len(match.fixtures)
        self._policies = {n: load_policy(policy, game) for n, policy in match.policies.items()}
        self._seatings = np.array([fixture.seating for fixture in match.fixtures])
        self._indices = np.array([match.setup.game_index(fixture) for fixture in match.fixtures])
        self._batch = BatchEnv(game, count, match.setup.seed, copy=False)
        self._batch._slots["game_index"] = [fixture.deal for fixture in match.fixtures]
        self._step = self._batch.reset()
        self._streams = branch(self._batch._slots["opponents"].copy(), self._indices)
        self._history: list[NDArray[np.int64]] = []
        self._returns, self._seconds = np.zeros((2, count, game.num_players))
        self._decisions = np.zeros((count, game.num_players), np.int64)
        self._report = MatchReport()
        self._warm_up()

    def _warm_up(self) -> None:
        """So that compiling is not counted as a policy's thinking."""
        nothing = self._batch._states.take([])
        for policy in self._policies.values():
            if isinstance(policy, Bot):
                policy(Decisions(nothing))
            else:
                nothing.observe()
                nothing.legal_actions_mask()

    def play(self) -> MatchReport:
        live = np.ones(len(self._seatings), np.bool_)
        while live.any() and not self._match.stop.is_set():
            if len(self._history) < self._setup.random_opening:
                commands = np.where(live, self._batch.random_actions(), CARRY_ON)
            else:
                commands = np.full(len(live), CARRY_ON, np.int64)
                to_move = self._seatings[np.arange(len(live)), self._step.player]
                for number in self._policies:
                    rows = np.flatnonzero(live & (to_move == number))
                    if rows.size and not self._decide(number, rows, commands):
                        return self._report
            self._history.append(commands)
            self._step = self._batch._advance(commands)
            self._returns += self._step.rewards
            for row in np.flatnonzero(self._step.terminated | self._step.truncated).tolist():
                live[row] = False
                self._finish(row)
        return self._report

    def _ask(self, number: int, rows: NDArray[np.int64]) -> tuple[NDArray[np.int64], float]:
        policy, states = self._policies[number], self._batch._states
        seeds = branch(self._streams[rows], np.full(len(rows), len(self._history)))
        decisions = Decisions(states.take(rows), seeds, self._indices[rows])
        with nullcontext() if isinstance(policy, Bot) else _PYTHON_POLICIES:
            began = time.perf_counter()
            answers = policy(decisions)
            seconds = time.perf_counter() - began
        try:
            return states._legal(answers, rows), seconds
        except IllegalInBatchError as error:
            raise _BadAnswer(error.index, error.complaint) from None
        except IllegalActionError as error:
            raise _BadAnswer(int(rows[0]), str(error)) from None

    def _decide(self, number: int, rows: NDArray[np.int64], commands: NDArray[np.int64]) -> bool:
        try:
            commands[rows], seconds = self._ask(number, rows)
        except (Exception, SystemExit) as error:
            self._blame(number, rows, error)
            return False
        seats = self._step.player[rows]
        self._decisions[rows, seats] += 1
        self._seconds[rows, seats] += seconds / len(rows)
        return True

    def _blame(self, number: int, rows: NDArray[np.int64], error: BaseException) -> None:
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
        record = self._record(culprit, f"Here {name} {complaint}.")
        self._report.mishap = Mishap(name, complaint, trace, record)

    def _finish(self, row: int) -> None:
        fixture = self._match.fixtures[row]
        by_seat = (self._returns[row], self._decisions[row], self._seconds[row])
        returns, decisions, seconds = (tuple(values.tolist()) for values in by_seat)
        truncated = bool(self._step.truncated[row])
        self._report.played.append(Played(*fixture, truncated, returns, decisions, seconds))
        if self._match.wants_records:
            self._report.records[fixture] = self._record(row)

    def _record(self, row: int, remark: str = "") -> GameRecord:
        deal, seating = self._match.fixtures[row]
        seats = ", ".join(self._setup.policies[number] for number in seating)
        actions = tuple(int(commands[row]) for commands in self._history)
        log = Log(self._setup.seed, deal, 0, None, actions)
        return log.to_record(self._setup.game, f"Seats: {seats}. {remark}".strip())
