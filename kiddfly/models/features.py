"""Observations as a network's inputs."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.core.episodes import first_episodes
from kiddfly.core.game import Game, Pool
from kiddfly.core.loading import GameOrPool, as_pool
from kiddfly.errors import InputError
from kiddfly.models.standardise import pieces_of, standardised
from kiddfly.storage.migrations import fly_v0
from kiddfly.support.arrays import byte_rows, chosen_indices, finite_floats, off_device
from kiddfly.support.checks import one_of, whole_number
from kiddfly.support.pickling import Pickled

FEATURE_ARRAYS = ("entries", "mean", "scale")
"""In the order in which `Features` takes them, after the observation's size."""

# Users' models depend on what `of` gives, so these never change.
_SAMPLE_GAMES, _SAMPLE_STEPS, _SAMPLE_SEED = 256, 500, 0
_LEAST_SPREAD = 0.5  # or a rare flag would be scaled up enormously
_COUNT_HIGH, _LEAST_COUNT_SPREAD = 127, 16
_UNIFORM_SPREAD = 12**-0.5  # of the range, for an entry that is kept but was not seen to vary


@dataclass(frozen=True, eq=False)
class Features(Pickled):
    """A Features object selects and standardises the entries of an observation for a network.

    Calling it returns `(observation[entries] - mean) * scale` as float32. Get one from
    `Features.of`.

    Attributes:
        observation_size: The length of the observations that it takes.
        entries: `[inputs]`, the indices of the observation's entries that are kept.
        mean: `[inputs]`, the value that is subtracted from each kept entry.
        scale: `[inputs]`, the factor by which each is then multiplied.
    """

    observation_size: int
    entries: NDArray[np.int64]
    mean: NDArray[np.float32]
    scale: NDArray[np.float32]
    _setup: str = field(default="", kw_only=True)
    _game: Game | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        size = whole_number("observation_size", self.observation_size, 1)
        entries = chosen_indices("entries", self.entries, size, distinct=True)
        if not entries.size:
            raise InputError("features need at least one entry of the observation")
        mean = finite_floats("mean", self.mean, entries.shape)
        scale = finite_floats("scale", self.scale, entries.shape)
        entries.flags.writeable = mean.flags.writeable = scale.flags.writeable = False
        vars(self).update(entries=entries, mean=mean, scale=scale)

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        """Compiled code trusts the arrays, which a pickle has made writable again."""
        super()._from_pickle(contents)
        self.__post_init__()

    @classmethod
    def of(
        cls, game: GameOrPool, ignore: Iterable[str] = (), keep: Iterable[str] = ()
    ) -> "Features":
        """Return features that keep and standardise the entries that vary in random play.

        The means and scales come from a fixed sample of play, so the result is reproducible.
        Entries that are constant in the sample are dropped, except for large counts. The deck or
        components and the options are therefore dropped too, unless `game` is a pool in which they
        differ.

        Args:
            game: A Game, a game's id, or a pool of games.
            ignore: The names of parts of the observation to drop. `Game.observation_parts` has the
                names.
            keep: The names of parts to keep whole, even if they are constant.
        """
        pool = as_pool(game)
        game = pool[0]
        ignored = _entries(game, "an ignored part", ignore)
        kept = _entries(game, "a kept part", keep)
        if (ignored & kept).any():
            raise InputError("a part cannot be both kept and ignored")
        if len(pool) > 1:  # the sample may miss a game of a large pool
            kept |= _differing_at_the_start(pool)
        sample = first_episodes(pool, _SAMPLE_SEED, np.arange(_SAMPLE_GAMES), restarts=True)
        seen, (size,) = byte_rows(sample.report.views), game.observation_shape
        sums, squares = np.zeros((2, size), np.int64)
        for _ in range(_SAMPLE_STEPS):
            sums += seen.sum(axis=0, dtype=np.int32)
            squares += np.square(seen, dtype=np.int16).sum(axis=0, dtype=np.int32)
            sample.play(sample.everyone, sample.random_actions(sample.everyone))
        count = _SAMPLE_GAMES * _SAMPLE_STEPS
        spread = np.sqrt(count * squares - sums**2) / count
        # Good players go on for longer than random ones, so counts are kept whatever was seen.
        highs = game.internal.observation_highs()
        is_count = highs == _COUNT_HIGH
        spread[is_count] = np.maximum(spread[is_count], _LEAST_COUNT_SPREAD)
        unseen = kept & (spread == 0)
        spread[unseen] = np.maximum(highs[unseen] * _UNIFORM_SPREAD, _LEAST_SPREAD)
        spread[ignored] = 0
        entries = np.flatnonzero(spread)
        scale = 1 / np.maximum(spread[entries], _LEAST_SPREAD)
        mean = sums[entries] / count
        return cls(size, entries, mean.astype("f4"), scale.astype("f4"), _setup=setup_of(game))

    def __repr__(self) -> str:
        return f"<Features: {len(self):,} of {self.observation_size:,} entries>"

    def __len__(self) -> int:
        """Return the number of inputs."""
        return len(self.entries)

    @property
    def reads_constants_of(self) -> Game | None:
        """Return the game whose constants complete an observation, if stored features need any."""
        return self._game

    def checked(
        self, observation: ArrayLike, pool: Pool | None = None, places: Any = None
    ) -> NDArray[Any]:
        """Return an `observation` as the array that `entries` index.

        The rows of a `pool` are for the games at their `places` in it.
        """
        if isinstance(observation, dict):
            raise InputError('features take an array: give the dict\'s entry "observation"')
        array = np.asarray(off_device(observation))
        if self._game is not None and array.shape[-1:] == self._game.observation_shape:
            array = fly_v0.widened(array, pool or Pool([self._game]), places)
        if array.shape[-1:] != (self.observation_size,):
            raise InputError(
                f"observations must have {self.observation_size} entries, not shape {array.shape}"
            )
        return array

    def __call__(self, observation: ArrayLike) -> NDArray[np.float32]:
        """Return the `[..., inputs]` float32 inputs for an `observation` of `[..., size]`."""
        seen = self.checked(observation)
        if seen.dtype == np.int8:
            rows = seen.reshape(-1, self.observation_size)
            inputs = standardised(rows, self._pieces, self.mean, self.scale)
            return inputs.reshape(*seen.shape[:-1], len(self.mean))
        inputs = seen.take(self.entries, axis=-1).astype(np.float32)
        inputs -= self.mean
        inputs *= self.scale
        return inputs

    @cached_property
    def _pieces(self) -> NDArray[np.int64]:
        return pieces_of(self.entries)

    def for_game(self, game: Game) -> "Features":
        """Return the features as the observations of a `game` need them, or raise InputError.

        Environments and networks call this themselves.
        """
        (size,), own = game.observation_shape, self.observation_size
        if self._setup not in ("", setup_of(game)):
            raise InputError(f"the features are for {self._setup}, not {setup_of(game)}")
        if own == size:
            return self
        if own == fly_v0.observation_size(game):
            return replace(self, _game=game)
        raise InputError(
            f"the features take observations of {own} entries, but {game.id} has {size}"
        )


def _entries(game: Game, role: str, names: Iterable[str]) -> NDArray[np.bool_]:
    parts, is_named = game.observation_parts, np.zeros(game.observation_shape, np.bool_)
    for name in [names] if isinstance(names, str) else names or ():
        is_named[parts[one_of(role, name, parts)]] = True
    return is_named


def _differing_at_the_start(pool: Pool) -> NDArray[np.bool_]:
    differs = np.zeros(pool[0].observation_shape, np.bool_)
    for first, second in pairwise(game.new_initial_state().observation(0) for game in pool):
        differs |= first != second
    return differs


def setup_of(game: Game) -> str:
    """What fixes the meaning of each entry of an observation."""
    return f"{game.id} with {game.num_players} players"


def checked_features(features: Features | None, game: Game) -> Features:
    """None stands for the raw observation."""
    (size,) = game.observation_shape
    if features is None:
        return Features(size, np.arange(size), np.zeros(size, "f4"), np.ones(size, "f4"))
    if not isinstance(features, Features):
        raise InputError(f"features must be a Features or None, not {type(features).__name__}")
    return features.for_game(game)
