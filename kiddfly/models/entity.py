"""The model for any box. It values the result of each action, from the game's description of it.

It has no policy of its own: an action's logit is in proportion to the value of its result. A result
is seen from the seat that chose it, and before any chance that follows.
"""

import sys
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.bits import scale
from kiddfly.compiler.memory import copy_into
from kiddfly.compiler.specialise import compiled, compiled_once
from kiddfly.compiler.vectors import LANES
from kiddfly.core.decisions import Decisions
from kiddfly.core.game import Game, Pool
from kiddfly.engine import play
from kiddfly.engine.kernels import (
    ByteRows,
    Descriptions,
    Integers,
    Seeds,
    SingleRows,
    States,
    Tables,
    kernel,
)
from kiddfly.engine.lookahead import NONE, next_candidate
from kiddfly.engine.rules import TERMINAL, Record, record_dtype, rules
from kiddfly.engine.streams import Stream, branch, scramble
from kiddfly.errors import InputError
from kiddfly.models import pooling
from kiddfly.models.dense import Layer
from kiddfly.models.interface import UNJUDGED, Model, finite_outputs
from kiddfly.support.arrays import aligned_records
from kiddfly.support.interrupts import checkpoint

_SHARPNESS = 20.0  # logits for each typical return
_ROWS_PER_CALL = _MEMO_ENTRIES = 4096
_SALT = np.uint64(0xD1B54A32D192ED03)  # any odd number with well-mixed bits


class Head(NamedTuple):
    """The values that count one kind of reward."""

    unit: dict[str, Any]
    """The options that ask for it."""
    typical: float
    """The size of a typical return."""
    bound: float
    """No value is further from 0. It may be infinite."""


def head_for(heads: Sequence[Head], game: Game) -> int:
    for number, head in enumerate(heads):
        if all(game.options.get(name) == value for name, value in head.unit.items()):
            return number
    raise InputError(f"the network has no values for the rewards of {game}; train one for them")


REWARDS = record_dtype(
    ("head", np.int64), ("sharpness", np.float64), ("bound", np.float64), ("is_zero_sum", np.bool_)
)


class Memo(NamedTuple):
    """The latest outputs, by a 64-bit hash. A search meets many positions again."""

    keys: Seeds
    outputs: SingleRows
    words: Seeds
    """Room for one position."""


class Workspace(NamedTuple):
    memo: Memo
    blocks: pooling.Blocks
    scratch: pooling.Scratch
    rewards: Annotated[Any, REWARDS, 1]
    """What is played for, in each game of the pool."""
    descriptions: Descriptions
    rows: ByteRows
    """The bytes of the one description."""
    results: States
    """One for each action, and a spare."""
    sequels: States
    """For each result that is in mid-move, where its best action leads."""
    returns: Annotated[Any, np.float64, 2]
    """The final returns that each result is likely to bring, by seat."""
    outputs: SingleRows
    """The last layer's for each result, unless it ends the game."""


@compiled
def bounded(output: Any, bound: Any) -> Any:
    """It is nearly the `output` while that is small. Torch and NumPy use it too."""
    return output / (1 + (output / bound) ** 2) ** 0.5


@compiled
def _key_of(state: Record, viewpoint: int, words: Seeds) -> Stream:
    copy_into(words, state)
    key = branch(np.uint64(0), viewpoint)
    for index in range(len(words)):
        key += scramble(words[index] + np.uint64(index + 1) * _SALT)
    return key


@compiled_once
def judge(state: Record, table: Record, seat: int, place: int, work: Workspace, index: int) -> None:
    """Write row `index` of the `returns` and `outputs`, for a position that `seat` has chosen."""
    returns, outputs, rewards = work.returns[index], work.outputs[index], work.rewards[place]
    play.write_returns(state, table, returns)
    if rules.current_player(state) == TERMINAL:
        return
    key = _key_of(state, len(returns) * place + seat, work.memo.words)
    entry = scale(key, len(work.memo.keys))
    last = work.memo.outputs[entry]
    if work.memo.keys[entry] != key:
        play.write_description(state, table, seat, work.descriptions[0])
        copy_into(last, work.scratch.units[pooling.forward(work.blocks, work.rows, work.scratch)])
        work.memo.keys[entry] = key
    copy_into(outputs, last)
    players, total = len(returns), 0.0
    for offset in range(players):
        value = bounded(last[rewards.head * players + offset], rewards.bound)
        returns[seat + offset - players * (seat + offset >= players)] += value
        total += value
    for other in range(players * rewards.is_zero_sum):
        returns[other] -= total / players


@compiled
def is_mid_move(result: Record, table: Record, seat: int) -> bool:
    return rules.current_player(result) == seat and rules.is_mid_move(result, table)


@compiled
def _finish_move(table: Record, seat: int, place: int, work: Workspace, index: int) -> None:
    """Give a result that is in mid-move the returns and the outputs of its best sequel."""
    begun, sequel, spare = work.results[index], work.results[rules.num_actions], rules.num_actions
    action = first = next_candidate(begun, table, NONE)
    while action != NONE:
        copy_into(sequel, begun)
        rules.apply_action(sequel, table, action)
        judge(sequel, table, seat, place, work, spare)
        if action == first or work.returns[spare, seat] > work.returns[index, seat]:
            copy_into(work.returns[index], work.returns[spare])
            copy_into(work.outputs[index], work.outputs[spare])
            copy_into(work.sequels[index], sequel)
        action = next_candidate(begun, table, action)


@compiled_once
def look_ahead(state: Record, table: Record, place: int, work: Workspace) -> int:
    """Judge the result of each action that is worth a try, and return the best of those."""
    seat = rules.current_player(state)
    action = best = next_candidate(state, table, NONE)
    while action != NONE:
        result = work.results[action]
        copy_into(result, state)
        rules.apply_action(result, table, action)
        if is_mid_move(result, table, seat):
            _finish_move(table, seat, place, work, action)
        else:
            judge(result, table, seat, place, work, action)
        best = action if work.returns[action, seat] > work.returns[best, seat] else best
        action = next_candidate(state, table, action)
    return best


@compiled_once
def evaluate(state: Record, table: Record, place: int, work: Workspace, outputs: Any) -> bool:
    seat, best = rules.current_player(state), look_ahead(state, table, place, work)
    for action in range(rules.num_actions):
        outputs[action] = UNJUDGED
    action = next_candidate(state, table, NONE)
    while action != NONE:
        loss = work.returns[action, seat] - work.returns[best, seat]
        outputs[action] = loss * work.rewards[place].sharpness
        action = next_candidate(state, table, action)
    so_far = work.returns[rules.num_actions]
    play.write_returns(state, table, so_far)
    for offset in range(len(so_far)):
        other = seat + offset - len(so_far) * (seat + offset >= len(so_far))
        outputs[rules.num_actions + offset] = work.returns[best, other] - so_far[other]
    return True


def _evaluate_all(
    states: States, tables: Tables, places: Integers, work: Workspace, outputs: SingleRows
) -> None:
    for row in range(len(states)):
        evaluate(states[row], tables[places[row]], places[row], work, outputs[row])


class EntityModel(Model):
    """The last of the `layers` gives each head's values, counted from the seat that chose."""

    is_compiled = cannot_fail = True

    def __init__(
        self,
        game: Game,
        encoders: Mapping[str, NDArray[Any]],
        layers: Sequence[Layer],
        heads: Sequence[Head],
    ) -> None:
        self.heads, self._kinds, self._players = heads, game.rules.description, game.num_players
        self._blocks = pooling.blocks_of(self._kinds, encoders, layers)
        self._latest: tuple[Pool | None, NDArray[Any]] = None, np.zeros(0, REWARDS)

    def rewards_in(self, pool: Pool) -> NDArray[Any]:
        # Compiled code trusts these, and a game may have been defined anew under the same id.
        if ([*pool.rules.description], pool[0].num_players) != ([*self._kinds], self._players):
            raise InputError(f"the network reads another description than that of {pool}")
        known, rewards = self._latest
        if known is not pool:
            rewards = np.zeros(len(pool), REWARDS)
            for place, game in enumerate(pool):
                _, typical, bound = self.heads[head := head_for(self.heads, game)]
                rewards[place] = head, _SHARPNESS / typical, bound, game.return_spec.zero_sum
            self._latest = pool, rewards
        return rewards

    def workspace(self, pool: Pool, searches: bool = False) -> Workspace:
        descriptions = aligned_records(1, pool.rules.description_dtype)
        results = pool.rules.num_actions + 1
        entries, width = _MEMO_ENTRIES if searches else 1, len(self.heads) * self._players
        words = np.zeros(-(-pool.rules.state_dtype.itemsize // 8), np.uint64)
        return Workspace(
            memo=Memo(np.zeros(entries, np.uint64), np.zeros((entries, width), np.float32), words),
            blocks=self._blocks,
            scratch=pooling.scratch_for(self._blocks),
            rewards=self.rewards_in(pool),
            descriptions=descriptions,
            rows=descriptions.view(np.int8).reshape(-1, LANES),
            results=pool.blank_states(results),
            sequels=pool.blank_states(results),
            returns=np.zeros((results, self._players)),
            outputs=np.zeros((results, width), np.float32),
        )

    def plug_in(self, pool: Pool) -> tuple[ModuleType, Any]:
        return sys.modules[__name__], self.workspace(pool, searches=True)

    def predict(self, decisions: Decisions) -> NDArray[np.float32]:
        pool, places, actions = (
            decisions.pool,
            decisions.pool_index,
            decisions.pool.rules.num_actions,
        )
        run, work = kernel(pool.rules, _evaluate_all, threads=True), self.workspace(pool)
        outputs = np.empty((len(decisions), actions + self._players), np.float32)
        for first in range(0, len(decisions), _ROWS_PER_CALL):
            checkpoint()
            rows = slice(first, first + _ROWS_PER_CALL)
            run(decisions.records[rows], pool.tables, places[rows], work, outputs[rows])
        return finite_outputs(outputs, actions)
