"""A dataset to imitate, once it is known to be of the games that are trained on."""

import hashlib
from typing import Any

import msgspec
import numpy as np

from kiddfly.core.game import Pool
from kiddfly.core.records import in_brief, options_digest
from kiddfly.dataset import read_dataset, rewards_to_come
from kiddfly.errors import InputError, blaming
from kiddfly.storage.migrations import fly_v0
from kiddfly.storage.stored import parsed
from kiddfly.training.rollout import Columns


class _About(msgspec.Struct):
    """What a file's header says of its games."""

    game: str
    options: dict[str, Any] = {}
    pool: dict[str, Any] = {}
    options_digest: str | None = None


class Lessons:
    def __init__(self, path: str) -> None:
        self.name, (data, about) = path, read_dataset(path)
        with blaming(path):
            self._data, self._about = data, parsed(about, _About)
            if (games := len(np.unique(data.game_index))) < 2:
                raise InputError(f"it needs two games or more, to hold one out, and has {games}")

    @property
    def options(self) -> dict[str, Any]:
        return self._about.options

    def __len__(self) -> int:
        return len(self._data.action)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for column in self._data:
            digest.update(np.ascontiguousarray(column).data)
        return f"sha256:{digest.hexdigest()}"

    def columns(self, pool: Pool) -> Columns:
        data, game = self._data, pool[0]
        with blaming(self.name):
            self._require_games(pool)
            if not np.isin(data.pool_index, np.arange(len(pool))).all():
                raise InputError(f"its pool_index names a game that is not in {pool}")
            seen = fly_v0.narrowed(data.observation, pool, data.pool_index)
            found = seen.shape[1], data.action_mask.shape[1], data.rewards.shape[1]
            if found != (
                wanted := (*game.observation_shape, game.num_distinct_actions(), game.num_players)
            ):
                raise InputError(
                    f"its observations, actions and players number {found}, not {wanted}"
                )
            names = "action_mask", "action", "pool_index", "game_index"
            targets = {
                "observation": seen,
                "value_target": rewards_to_come(data).astype(np.float32),
            }
            return {name: getattr(data, name) for name in names} | targets

    def _require_games(self, pool: Pool) -> None:
        """A model reads each row's deck or components from the pool, so they must be the row's."""
        about, advice = self._about, "give the same game, -o and --pool as to `kiddfly rollout`"
        brief, count = in_brief(pool), about.pool.get("games", 1)
        theirs = {"game": fly_v0.current_id(about.game), "number of games": count, **about.options}
        ours = {"game": brief["game"], "number of games": len(pool), **brief["options"]}
        for name, value in (theirs | {name: theirs.get(name) for name in ours}).items():
            if value != ours.get(name):
                raise InputError(f"its {name} is {value}, not {ours.get(name)}; {advice}")
        if (about.options_digest or about.pool.get("digest")) not in (None, options_digest(pool)):
            raise InputError(f"the contents of its decks or components differ; {advice}")
