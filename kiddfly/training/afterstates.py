"""An actor's work for TD learning: games in which the entity model chooses. It needs no torch.

The model learns the values of the results that it chose, which are called afterstates. Each kind
of reward that the game can pay is learnt from the same games, whichever they are played for.
"""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.memory import copy_into
from kiddfly.compiler.specialise import compiled
from kiddfly.compiler.vectors import LANES
from kiddfly.core.episodes import first_episodes
from kiddfly.core.game import Pool, StateBatch
from kiddfly.core.loading import paying_in
from kiddfly.engine import play
from kiddfly.engine.kernels import ByteRows, Floats, Integers, Seeds, States, Tables, kernel
from kiddfly.engine.lookahead import NONE, next_candidate
from kiddfly.engine.rules import TERMINAL, Record, rules
from kiddfly.engine.streams import Stream, draw_gumbel
from kiddfly.errors import InputError
from kiddfly.models import entity, pooling
from kiddfly.models.entity import EntityModel
from kiddfly.policies.referee import Opponents
from kiddfly.support.arrays import rotated
from kiddfly.support.parallel import SplitCall
from kiddfly.training.collector import estimated_rewards
from kiddfly.training.rollout import Columns, Experience, joined

_MAX_DEALS = 100
_ALL_NOISE = 1e6  # in typical returns
_BEST, _PLAYED = range(2)


class _Choices(NamedTuple):
    action: Integers
    results: Annotated[Any, "state_dtype", 2]
    """With `outputs`, for the best action and then the one that is played."""
    outputs: Annotated[Any, np.float32, 3]
    counts: Integers
    """The entities of the played action's result, or NONE if the model did not judge that."""
    entities: ByteRows
    groups: Annotated[Any, np.int16, 1]


@compiled
def _explore(state: Record, table: Record, returns: Any, noise: float, stream: Stream) -> int:
    """Gumbel noise on the values makes this a draw from their softmax."""
    seat, highest = rules.current_player(state), -np.inf
    action = chosen = next_candidate(state, table, NONE)
    while action != NONE:
        number, stream = draw_gumbel(stream)
        merit = returns[action, seat] + noise * number
        if merit > highest:
            chosen, highest = action, merit
        action = next_candidate(state, table, action)
    return chosen


def _choose_all(
    states: States,
    tables: Tables,
    places: Integers,
    noise: Floats,
    seeds: Seeds,
    work: entity.Workspace,
    found: _Choices,
) -> int:
    """Returns the number of entities that it wrote."""
    written, groups, members = 0, work.blocks.groups, work.scratch.members
    for row in range(len(states)):
        state, table, seat = states[row], tables[places[row]], rules.current_player(states[row])
        best = entity.look_ahead(state, table, places[row], work)
        played = found.action[row] = _explore(state, table, work.returns, noise[row], seeds[row])
        for which, action in enumerate((best, played)):
            is_begun = entity.is_mid_move(work.results[action], table, seat)
            result = work.sequels[action] if is_begun else work.results[action]
            copy_into(found.results[row, which], result)
            copy_into(found.outputs[row, which], work.outputs[action])
        result, found.counts[row] = work.results[played], NONE
        if rules.current_player(result) == TERMINAL or entity.is_mid_move(result, table, seat):
            continue
        play.write_description(result, table, seat, work.descriptions[0])
        before = written
        for group in range(len(groups)):
            count = pooling.find_members(work.rows, groups[group, 1], groups[group, 2], members)
            for member in range(count):
                copy_into(found.entities[written], work.rows[members[member]])
                found.groups[written] = group
                written += 1
        found.counts[row] = written - before
    return written


class _Step(NamedTuple):
    """One decision in each game. Returns are `[games, heads, players]`, with seat 0 first."""

    samples: Columns
    is_sample: NDArray[np.bool_]
    player: NDArray[np.int64]
    banked: NDArray[np.float64]
    """The returns so far, at the played action's result."""
    shaping: NDArray[np.float64]
    """What is paid there in place of the part that the discount takes."""
    best: NDArray[np.float64]
    played: NDArray[np.float64]
    """The final returns that the model expects from each of those actions."""
    has_ended: NDArray[np.bool_]
    final: NDArray[np.float64]


class AfterstatePlay:
    """The `seed` decides the games and all that it draws."""

    def __init__(self, setup: Any, seed: Sequence[int], threads: int) -> None:
        self.pool, self.settings, self._opening = Pool(setup.games), setup.settings, setup.opening
        self._rng, self._threads = np.random.default_rng(seed), SplitCall(threads)
        count = self.settings.num_envs
        self._games = first_episodes(self.pool, int(self._rng.integers(2**63)), np.arange(count))
        self._opponents = Opponents(self.pool, count, setup.opponent)
        self._seats, self._random_left = np.zeros((2, count), np.int64)
        self._steps: list[_Step] = []
        self._paying: list[Pool] = []
        self._deal(self._games.everyone)

    def _play_others(self) -> NDArray[np.int64]:
        """Play until each game waits for the model or is over, and list those that are over."""
        if self._opponents.has_anyone or self._random_left.any():
            referee = self._opponents.referee(self._games, self._seats, self._random_left)
            for moved, _ in referee.rounds():
                self._random_left[moved] -= self._random_left[moved] > 0
        return np.flatnonzero(self._games.report.players == TERMINAL)

    def _deal(self, slots: NDArray[np.int64]) -> None:
        """Each deal that the model misses halves the next one's opening."""
        for missed in range(_MAX_DEALS):
            if not slots.size:
                return
            self._games.start(slots)
            self._seats[slots] = self._rng.integers(self.pool[0].num_players, size=len(slots))
            self._random_left[slots] = (
                self._rng.integers(1 + self._opening, size=len(slots)) >> missed
            )
            slots = self._play_others()
        raise InputError(f"{_MAX_DEALS} games in a row ended before the learner's move")

    def _returns(self, records: Any, places: Any) -> NDArray[np.float64]:
        return np.stack([StateBatch(each, records, places).returns() for each in self._paying], 1)

    def _shaping(self, states: StateBatch) -> NDArray[np.float64]:
        if not (weight := self.settings.heuristic * (1 - self.settings.gamma)):
            return np.zeros((len(states), 1, 1))
        paying = [StateBatch(each, states.records, states.pool_index) for each in self._paying]
        return np.stack([weight * estimated_rewards(each) for each in paying], 1)

    def _choose(self, model: EntityModel, states: StateBatch) -> _Choices:
        count, places, pool = len(states), states.pool_index, self.pool
        typical = np.array([head.typical for head in model.heads])[model.rewards_in(pool)["head"]]
        is_random = self._rng.random(count) < self.settings.epsilon
        noise = typical[places] * np.where(is_random, _ALL_NOISE, self.settings.exploration)
        seeds = self._rng.integers(2**63, size=count).view(np.uint64)
        action, counts = np.empty((2, count), np.int64)
        results = pool.blank_states(2 * count).reshape(count, 2)
        outputs = np.empty((count, 2, len(model.heads) * pool[0].num_players), np.float32)
        run = kernel(pool.rules, _choose_all, threads=True)

        def choose_rows(rows: slice) -> tuple[Any, Any]:
            work = model.workspace(pool)
            most = len(places[rows]) * len(work.rows)
            entities, groups = np.empty((most, LANES), np.int8), np.empty(most, np.int16)
            own = action[rows], results[rows], outputs[rows], counts[rows]
            given = states.records[rows], pool.tables, places[rows], noise[rows], seeds[rows]
            written = run(*given, work, _Choices(*own, entities, groups))
            return entities[:written], groups[:written]

        parts = zip(*self._threads.run(choose_rows, count), strict=True)
        return _Choices(action, results, outputs, counts, *map(np.concatenate, parts))

    def _step(self, model: EntityModel) -> _Step:
        games = self._games
        states, players = games.states(games.everyone), games.report.players.copy()
        found, places = self._choose(model, states), states.pool_index
        results = StateBatch(self.pool, found.results.ravel(), places.repeat(2))
        banked = self._returns(results.records, results.pool_index)
        bounds = np.array([head.bound for head in model.heads])[:, None]
        values = entity.bounded(found.outputs.reshape(banked.shape), bounds)
        values[results.is_terminal()] = 0
        likely = banked + _turned(values, -players.repeat(2))

        games.play(games.everyone, found.action)
        ended = self._play_others()
        has_ended, final = np.zeros(len(places), np.bool_), np.zeros_like(banked[_PLAYED::2])
        has_ended[ended] = True
        final[ended] = self._returns(games.states(ended).records, places[ended])
        self._deal(ended)
        is_sample = found.counts != NONE
        samples = {
            "entities": found.entities,
            "groups": found.groups,
            "counts": found.counts[is_sample],
        }
        returns = (
            banked[_PLAYED::2],
            self._shaping(results)[_PLAYED::2],
            likely[_BEST::2],
            likely[_PLAYED::2],
        )
        return _Step(samples, is_sample, players, *returns, has_ended, final)

    def play(self, model: EntityModel) -> Experience:
        """The last step only gives the others a value to end on, and waits for the next call."""
        if not self._steps:
            self._paying = [paying_in(head.unit, self.pool) for head in model.heads]
            self._steps = [self._step(model)]
        *steps, last = self._steps + [self._step(model) for _ in range(self.settings.steps)]
        self._steps, following, pieces = [last], last.best, []
        for step in reversed(steps):
            is_sample = step.is_sample[:, None, None]
            to_come = np.where(step.has_ended[:, None, None], step.final, following) - step.banked
            to_come = np.where(is_sample, self.settings.gamma * to_come + step.shaping, to_come)
            # What followed corrects the best action's value, so exploring biases no target.
            surprise = step.banked + to_come - step.played
            following = step.best + np.where(is_sample, self.settings.td_lambda, 1) * surprise
            targets, expected = (
                _turned(each, step.player)[step.is_sample].astype(np.float32)
                for each in (to_come, step.played - step.banked)
            )
            pieces.append({**step.samples, "value_target": targets, "value": expected})
        return Experience(joined(pieces), len(steps) * self.settings.num_envs)


def _turned(by_seat: NDArray[Any], first: NDArray[np.int64]) -> NDArray[Any]:
    """Each head's values, counted from each game's `first` seat."""
    flat = by_seat.reshape(-1, by_seat.shape[-1])
    return rotated(flat, first.repeat(by_seat.shape[1])).reshape(by_seat.shape)
