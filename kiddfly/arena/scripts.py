"""Finished games in brief, and the rows of a dataset that they unfold into.

A game's length is known only once it is over, and its rows are far larger than its actions. So play
keeps just the actions, and a kernel then plays them again, writing each row where it belongs.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kiddfly.core.episodes import Indices
from kiddfly.core.game import Pool
from kiddfly.dataset import Dataset, blank_dataset, require_room, row_bytes
from kiddfly.engine import play
from kiddfly.engine.kernels import Flags, FloatRows, Integers, Masks, Seeds, States, Tables, Views
from kiddfly.engine.rules import rules
from kiddfly.support.arrays import take_records

_PIECE_BYTES = 2_000_000  # so that rows are still in the processor's cache as they are compressed


class Scripts(NamedTuple):
    """Some games. Each array but `actions` has a row for each."""

    starts: States
    chance: Seeds
    choices: Seeds
    game_index: Integers
    pool_index: Integers
    lengths: Integers
    returns: FloatRows
    truncated: Flags
    first_actions: Integers
    """Where each game's begin in `actions`."""
    actions: Integers
    """If there are none, they are drawn at random from the streams of `choices`."""

    def take(self, games: Indices) -> "Scripts":
        columns = [column[games] for column in self[1:-1]]
        return Scripts._make([take_records(self.starts, games), *columns, self.actions])


class _Rows(NamedTuple):
    views: Views
    masks: Masks
    actions: Integers
    players: Integers
    rewards: FloatRows


def _replay(games: Scripts, tables: Tables, paid: FloatRows, out: _Rows) -> None:
    """It plays on in the `starts`."""
    row = 0
    for game in range(len(games.starts)):
        state, table = games.starts[game], tables[games.pool_index[game]]
        chance, choices = play.resolve_chance(state, table, games.chance[game]), games.choices[game]
        play.write_returns(state, table, paid[game])
        for step in range(games.lengths[game]):
            out.players[row] = player = rules.current_player(state)
            rules.observe(state, table, max(player, 0), out.views[row])
            play.write_mask(state, table, out.masks[row])
            if len(games.actions):
                out.actions[row] = games.actions[games.first_actions[game] + step]
            else:
                out.actions[row], choices = play.random_action(state, table, choices)
            rules.apply_action(state, table, out.actions[row])
            chance = play.resolve_chance(state, table, chance)
            play.pay_rewards(state, table, paid[game], out.rewards[row])
            row += 1


def replay_kernel(pool: Pool) -> Any:
    return pool.kernel(_replay, threads=True)


def actions_in(rounds: Iterable[tuple[Indices, Integers]], pool: Pool, share: float) -> Integers:
    """Those of a referee's `rounds`, game after game, if they fit a `share` of a whole dataset."""
    slots, actions, count = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], 0
    size = row_bytes(pool)
    for live, played in rounds:
        slots.append(live.copy())
        actions.append(played.copy())
        require_room(size * (count := count + len(live)), share)
    return np.concatenate(actions)[np.argsort(np.concatenate(slots), kind="stable")]


def _pieces(pool: Pool, games: Scripts) -> Iterator[Scripts]:
    """Copies of a few games at a time, less those in which nothing was decided."""
    played = np.flatnonzero(games.lengths)
    pieces = games.lengths[played].cumsum() * row_bytes(pool) // _PIECE_BYTES
    return map(games.take, np.split(played, np.flatnonzero(np.diff(pieces)) + 1))


def _unfold(pool: Pool, games: Scripts, into: Dataset) -> None:
    views = into.observation.reshape(-1).view(pool.rules.view_dtype)
    masks = into.action_mask.reshape(-1).view(pool.rules.mask_dtype)
    rows = _Rows(views, masks, into.action, into.player, into.rewards)
    replay_kernel(pool)(games, pool.tables, np.empty_like(games.returns), rows)
    for name in ("game_index", "pool_index", "returns"):
        getattr(into, name)[:] = getattr(games, name).repeat(games.lengths, axis=0)
    lasts = games.lengths.cumsum() - 1
    into.terminated[:] = into.truncated[:] = False
    into.terminated[lasts], into.truncated[lasts] = ~games.truncated, games.truncated


def in_pieces(pool: Pool, games: Scripts) -> Iterator[Dataset]:
    """Their rows, a few games at a time."""
    for piece in _pieces(pool, games):
        _unfold(pool, piece, rows := blank_dataset(pool, piece.lengths.sum()))
        yield rows


def as_dataset(pool: Pool, parts: Sequence[Scripts]) -> Dataset:
    data, end = blank_dataset(pool, sum(part.lengths.sum() for part in parts)), 0
    for piece in itertools.chain.from_iterable(_pieces(pool, part) for part in parts):
        rows = slice(end, end := end + piece.lengths.sum())
        _unfold(pool, piece, Dataset._make(column[rows] for column in data))
    return data
